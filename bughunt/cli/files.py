"""Files that the command line names."""

import os
from argparse import Namespace

from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.snapshots.snapshot import decoded


def located(arguments: Namespace, name: str) -> str:
    """A file to read. A relative name starts from the folder given to -C, as with git, or else from the shell's."""
    location = os.path.join(arguments.folder, name)
    return name if os.path.exists(name) and not os.path.exists(location) else location


def read_named(arguments: Namespace, name: str) -> str:
    return read_file(located(arguments, name), name)


def read_file(location: str, name: str) -> str:
    try:
        with open(location, "rb") as file:
            return text_from(name, file.read())
    except OSError as error:
        raise CouldNotCheck(f"cannot read {name}: {error.strerror}.") from None


def text_from(name: str, content: bytes) -> str:
    try:
        return decoded(content)
    except Unreadable as problem:
        raise CouldNotCheck(f"{name} is {problem}. Save it as UTF-8.") from None

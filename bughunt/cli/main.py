"""Reads the command's name, loads that command alone, and turns failures into exit code 2."""

from __future__ import annotations

import argparse
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from bughunt import __version__
from bughunt.core.errors import CouldNotCheck
from bughunt.reports.terminal import printable

COULD_NOT_CHECK = 2
INTERRUPTED = 130
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Each is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "diff": "report the bugs that a change brings in",
    "scan": "report the bugs in whole files, new or not",
    "seams": "show which seams each changed file touches, and why",
    "fix": "print a patch for the findings whose remedy is mechanical",
    "plan": "red-team an implementation plan before the code exists",
    "baseline": "print the present findings as a baseline, to be committed",
    "pre-commit": "check what a git hook or the pre-commit framework is asking about",
    "action": "check the change that a GitHub Actions event names",
    "test": "run rules against their fixtures",
    "schema": "print the database schema that the repository defines",
    "routes": "print the routes, each with its guards",
    "investigate": "find the cause of a failure, from a log or a command",
    "rca": "find why a failure's cause got through",
    "rules": "list the rules",
    "explain": "show one rule's documentation",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CouldNotCheck(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str]) -> int:
    try:
        code = _dispatch(list(argv))
        sys.stdout.flush()
        return code
    except CouldNotCheck as error:
        complain(str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        pass
    except Exception as error:
        if os.environ.get("BUGHUNT_DEBUG"):
            raise
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            complain(f"cannot write {error.filename or 'the output'}: {error.strerror}.")
        else:
            complain(f"internal error: {type(error).__name__}: {error}. Set BUGHUNT_DEBUG=1 for a traceback to report.")
    return COULD_NOT_CHECK


def complain(message: str) -> None:
    print(f"bughunt: {printable(message)}", file=sys.stderr)


def _dispatch(argv: list[str]) -> int:
    divide = argv.index("--") if "--" in argv else len(argv)
    parser = _Parser(
        prog="bughunt",
        description="Reads a git diff and reports the real bugs it brings in.",
        epilog="commands:\n" + "\n".join(f"  {name:13}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bughunt {__version__}")
    parser.add_argument("-C", dest="folder", metavar="DIR", default=".", help="run as if started in DIR")
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help="one of the commands below")
    parser.add_argument(
        "rest", metavar="...", nargs=argparse.REMAINDER, help="see `bughunt COMMAND --help`"
    ).required = False
    chosen = parser.parse_args(argv[:divide])
    command = import_module(f"bughunt.cli.{chosen.command.replace('-', '_')}")
    own_parser = _Parser(prog=f"bughunt {chosen.command}", description=COMMANDS[chosen.command], allow_abbrev=False)
    command.add_arguments(own_parser)
    # pre-commit appends file names with no `--` before them, and a name may start with a dash.
    odd = [word for word in chosen.rest if chosen.command == "pre-commit" and _is_dashed_file(word)]
    shared = argparse.Namespace(folder=chosen.folder, after_dashes=odd + argv[divide + 1 :])
    return int(command.run(own_parser.parse_intermixed_args([w for w in chosen.rest if w not in odd], shared)))


def _is_dashed_file(word: str) -> bool:
    return word.startswith("-") and ("." in word or "/" in word) and os.path.isfile(word)


def run() -> NoReturn:
    """The program's entry. Nearly all that a run allocates lives to its end, so collecting and freeing are skipped."""
    gc.disable()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller, as with `>&-`.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = main(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        code = COULD_NOT_CHECK
    os._exit(code)

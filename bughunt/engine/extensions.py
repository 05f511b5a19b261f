"""Users' own rules. They load from an installed entry point or a folder that the user names, and from nowhere else."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType

from bughunt.api.declarations import Rule
from bughunt.core.cache import digest
from bughunt.core.errors import CouldNotCheck
from bughunt.engine.catalogue import built_in_rules, rules_in

ENTRY_POINT_GROUP = "bughunt.rules"


def all_rules(folders: Sequence[str], under_review: str | None = None) -> list[Rule]:
    """The built-in rules, the installed ones, and those in `folders`."""
    named: dict[str, Rule] = {}
    for rule in (*built_in_rules(), *_installed(under_review), *(r for each in folders for r in rules_from(each))):
        if named.setdefault(rule.name, rule) is not rule:
            raise CouldNotCheck(f"two rules are named `{rule.name}`. Rename the function of one.")
    return list(named.values())


def rules_from(folder: str) -> list[Rule]:
    """The folder is imported as a package, so that its rules can share code through relative imports."""
    if not os.path.isdir(folder):
        raise CouldNotCheck(f"--rules {folder}: there is no such folder.")
    name = f"bughunt_rules_{digest(os.path.realpath(folder))}"
    package = sys.modules.setdefault(name, ModuleType(name))
    package.__path__ = [os.path.realpath(folder)]
    with _loading(folder):
        rules = _rules_of(package)
    if not rules:
        raise CouldNotCheck(f"--rules {folder}: no .py file directly in it declares a rule with `@rule`.")
    return rules


def _rules_of(module: ModuleType) -> list[Rule]:
    names = sorted(name for folder in getattr(module, "__path__", ()) for name in os.listdir(folder))
    own = [name[:-3] for name in names if name.endswith(".py") and not name.startswith(("_", ".", "test_", "conftest"))]
    return [
        rule for each in (module, *(import_module(f"{module.__name__}.{n}") for n in own)) for rule in rules_in(each)
    ]


def _installed(under_review: str | None) -> Iterator[Rule]:
    for record in _records_with_rules(under_review):
        from importlib.metadata import Distribution

        for entry in Distribution.at(record).entry_points.select(group=ENTRY_POINT_GROUP):
            with _loading(f"the entry point {entry.name} ({entry.value})"):
                loaded = entry.load()
                rules = [loaded] if isinstance(loaded, Rule) else _rules_of(loaded)
            yield from rules


def _records_with_rules(under_review: str | None) -> Iterator[str]:
    """Looks at the files itself, because importing `importlib.metadata` costs a fifth of a typical run."""
    for folder in dict.fromkeys(map(os.path.realpath, sys.path)):
        is_reviewed = under_review is not None and f"{folder}{os.sep}".startswith(os.path.join(under_review, ""))
        if not os.path.isdir(folder) or (is_reviewed and os.path.basename(folder) != "site-packages"):
            continue
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".dist-info")):
            with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                if f"[{ENTRY_POINT_GROUP}]".encode() in file.read():
                    yield os.path.join(folder, name)


@contextmanager
def _loading(source: str) -> Iterator[None]:
    """Writes no bytecode, since the rules may lie in the work tree."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    except (Exception, SystemExit) as error:
        if os.environ.get("BUGHUNT_DEBUG"):
            raise
        problem = f"{type(error).__name__}: {error}"
        raise CouldNotCheck(f"cannot load rules from {source}: {problem}. BUGHUNT_DEBUG=1 shows where.") from None
    finally:
        sys.dont_write_bytecode = before

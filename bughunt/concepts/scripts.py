"""Code that somebody runs once or by hand, where a hang or a failure harms no user."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir

_SCRIPT_PATH = Pattern(
    r"(^|/)((_|dev-)?scripts?[\w-]*|bin|tools|extras?|contrib|dev|docs|example\w*|samples?|cdk|cli|management|fixes|\.\w+)/"
    r"|(^|/)(testing|e2e|\w+[-_]tests|test[-_]\w+)/"
    r"|\.conf\.js$|(^|/)(commands(/.*)?\.py$|setup\.py$|(cli|manage)\.\w+$|test([-_]|utils?\.)|g(runt|ulp)file\.)"
    r"|(?<!re)seed|backfill|populate|(random|fake|sample|demo)_?data"
)
_BUILD_PATH = Pattern(
    r"(^|/)(ci|install|command-line|docker|benchmarks?|devtools|migrations?)/|(^|/)((nox|fab)file|build\w*|.*\.config)\.\w+$"
)
"""Less certain than `_SCRIPT_PATH`: a service can have a `docker` folder or a `builder` of its own."""
_SIDE_PATH = Pattern(r"(^|/)(cmd|[\w-]+[-_]cli|docker[-_]\w+|build|release|packaging)/")
_READS_ARGUMENTS = (b"argparse", b"@click.", b"typer.", b"sys.argv", b"docopt")
_SERVES = (b".route(", b"@app.", b"uvicorn", b"serve_forever", b"while True")
_SAMPLE_PATH = Pattern(
    r"(^|/)(docs?|examples?\w*|samples?|demos?|cookbooks?|cookiecutter|testing|e2e|\w*tests|legacy)/"
)
_SHELVED_PATH = Pattern(r"(^|[-_/.])(old|bak|orig|unused)(/|\.\w+$)|\.backup\.\w+$|(^|/)deprecated/| copy\b")


def is_sample(module: ir.Module) -> bool:
    """Code that is kept to be read or for the record, and is often left to go stale."""
    return bool(_SAMPLE_PATH.search(module.path) or MIGRATION_PATH.search(module.path)) or is_shelved(module.path)


def is_shelved(path: str) -> bool:
    """Named as a copy or an earlier version of another file."""
    return bool(_SHELVED_PATH.search(path))


def is_script(module: ir.Module) -> bool:
    """Whether somebody runs the file by hand, and sees it hang or crash."""
    is_task_file = module.path.endswith("tasks.py") and module.holds(b"from invoke import")
    return is_task_file or bool(_SCRIPT_PATH.search(module.path))


def is_tooling(module: ir.Module) -> bool:
    """A script that a developer runs by hand or in a build."""
    return is_script(module) or bool(_BUILD_PATH.search(module.path)) or module.source.startswith(b"#!")


def is_beside_the_service(module: ir.Module) -> bool:
    """Likely a command-line, build or release file, or a backup copy. A `#!` line is no sign: services have one too."""
    if _BUILD_PATH.search(module.path) or _SIDE_PATH.search(module.path) or is_shelved(module.path):
        return True
    if module.is_python:
        return module.holds(b"__main__") and module.holds(*_READS_ARGUMENTS) and not module.holds(*_SERVES)
    return b"process.argv[" in module.source and b"export" not in module.source and b".listen(" not in module.source


def is_run_by_hand(path: str) -> bool:
    """A script, or the actions of an admin site."""
    return bool(_SCRIPT_PATH.search(path)) or path.rpartition("/")[2] == "admin.py"


def is_one_off(path: str) -> bool:
    return is_run_by_hand(path) or bool(MIGRATION_PATH.search(path))

"""`bughunt routes`."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from bughunt.cli.configuration import settings_of
from bughunt.concepts.routes.finder import served_routes
from bughunt.concepts.routes.route import Route
from bughunt.concepts.sockets.events import CLIENT, side_of
from bughunt.core.errors import Unreadable
from bughunt.core.naming import counted
from bughunt.facts.routes.effective import guards_in_force, is_open_by_design, proves_sender
from bughunt.facts.routes.paths import addresses_of
from bughunt.reports.terminal import printable
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.workspace import Workspace

_WIDEST_COLUMN = 60


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders or globs; by default the current folder"
    )
    parser.add_argument("--rev", help="read this revision, not the files on disk")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="by default text")


def run(arguments: Namespace) -> int:
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    snapshot = workspace.tree(arguments.rev)
    repo = Repo(snapshot, settings_of(workspace, snapshot))
    limits = PathLimits(workspace.relative_paths([*arguments.paths, *arguments.after_dashes] or ["."]))
    limits.require_matches(workspace.root, snapshot.files)
    paths = sorted(path for path in (*repo.paths(Language.PYTHON), *repo.paths(Language.JAVASCRIPT)) if path in limits)
    snapshot.preload(paths)
    table, skipped = [], []
    for path in paths:
        module = repo.load(path)
        if not isinstance(module, Unreadable):
            served = (
                each for each in served_routes(repo, module) if not each.is_socket or side_of(repo, module) != CLIENT
            )
            table += [_entry(repo, route, *address) for route in served for address in addresses_of(repo, route)]
        if reason := str(module) if isinstance(module, Unreadable) else module.problem:
            skipped.append({"path": path, "reason": reason})
    if arguments.format == "json":
        print(json.dumps({"version": 1, "routes": table, "skipped": skipped}, indent=2))
    else:
        notes = [f"{each['path']} — skipped: {each['reason']}" for each in skipped]
        print("\n".join(map(printable, [*_as_lines(table), counted(len(table), "route") + ".", *notes])))
    return 0


def _entry(repo: Repo, route: Route, method: str, path: str) -> dict[str, Any]:
    guards = {guard.name: guard for guard in guards_in_force(repo, route) if not proves_sender(repo, route, guard)}
    return {
        "method": method,
        "route": path,
        "framework": route.framework,
        "path": route.node.module.path,
        "line": route.node.line,
        "is_public": not guards and is_open_by_design(repo, route),
        "guards": [
            {"name": name, "level": each.level.name.lower(), "path": each.node.module.path, "line": each.node.line}
            for name, each in guards.items()
        ],
    }


def _as_lines(table: list[dict[str, Any]]) -> list[str]:
    rows = [(each["method"], each["route"], f"{each['path']}:{each['line']}", _guards_text(each)) for each in table]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _guards_text(entry: dict[str, Any]) -> str:
    names = ", ".join(f"{guard['name']} ({guard['level']})" for guard in entry["guards"])
    return names or ("public" if entry["is_public"] else "no guard found")

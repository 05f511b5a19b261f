"""`bughunt schema`."""

import json
from argparse import ArgumentParser, Namespace
from itertools import chain
from typing import Any

from bughunt.cli.configuration import settings_of
from bughunt.concepts.migrations.folders import migration_folders
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Table
from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.core.naming import did_you_mean
from bughunt.facts.schema.catalogue import all_tables
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.schema.lookup import soft_delete_column
from bughunt.reports.terminal import printable
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language
from bughunt.snapshots.workspace import Workspace
from bughunt.syntax.ir import Node

_NULLABILITY = {True: "null", False: "not null", None: "null?"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", nargs="?", metavar="TABLE", help="a table's or a model's name; by default all")
    parser.add_argument("--rev", help="read this revision, not the files on disk")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="by default text")


def run(arguments: Namespace) -> int:
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    tree = workspace.tree(arguments.rev)
    repo = Repo(tree, settings_of(workspace, tree))
    tables = all_tables(repo, arguments.table)
    skipped = _unreadable_sources(repo)
    notes = [printable(f"{each['path']} — skipped: {each['reason']}") for each in skipped]
    if arguments.table and not tables:
        nearest = did_you_mean(arguments.table, (table.name for table in all_tables(repo)))
        unread = f" {notes[0]}." if notes else ""
        raise CouldNotCheck(f"no migration, schema dump or model defines `{arguments.table}`.{nearest}{unread}")
    if arguments.format == "json":
        described = [_as_json(repo, table) for table in tables]
        print(json.dumps({"version": 1, "tables": described, "skipped": skipped}, indent=2))
    else:
        print("\n\n".join(_as_text(repo, table) for table in tables) or "No tables found.", *notes, sep="\n")
    return 0


def _unreadable_sources(repo: Repo) -> list[dict[str, str]]:
    """The migrations and SQL files whose tables are missing from the answer."""
    paths = sorted({*repo.paths(Language.SQL), *chain.from_iterable(migration_folders(repo).values())})
    repo.snapshot.preload(paths)
    problems = ((path, repo.load(path)) for path in paths if not repo.text(path))
    return [{"path": path, "reason": str(problem)} for path, problem in problems if isinstance(problem, Unreadable)]


def _place(node: Node) -> str:
    return f"{node.module.path}:{node.line}"


def _as_text(repo: Repo, table: Table) -> str:
    model = table.model and f"{table.library} model {table.model}"
    about = [model, dialect_of(repo, table.node.module.path), "" if table.is_complete else "only partly known"]
    rows = [(_column_text(column), column.node) for column in table.columns.values()]
    rows += [(_index_text(index), index.node) for index in table.indexes]
    rows += [(_key_text(key), key.node) for key in table.foreign_keys]
    rows += [
        (f"relation {each.name}: {'many' if each.is_many else 'one'} {each.target}", each.node)
        for each in table.relations.values()
    ]
    if table.ordering and table.ordering_node:
        order = ", ".join((name or "…") + " desc" * is_descending for name, is_descending in table.ordering)
        rows.append((f"ordered by {order}", table.ordering_node))
    if mark := soft_delete_column(table):
        rows.append((f"soft-deleted by {mark.name}", mark.node))
    width = min(max((len(text) for text, _ in rows), default=0), 60)
    heading = "  ".join(filter(None, (table.name, *(f"[{each}]" for each in about if each), _place(table.node))))
    return "\n".join(map(printable, [heading, *(f"  {text:{width}}  {_place(node)}" for text, node in rows)]))


def _column_text(column: Column) -> str:
    return " ".join(
        filter(None, (column.name, column.type, _NULLABILITY[column.is_nullable], "default" * column.has_default))
    )


def _index_text(index: Index) -> str:
    kind = "primary key" if index.is_primary else "unique" if index.is_unique else "index"
    return f"{'partial ' * index.is_partial}{kind} ({', '.join(name or '…' for name in index.columns)})"


def _key_text(key: ForeignKey) -> str:
    target = f"{key.target or '?'} ({', '.join(key.target_columns)})".removesuffix(" ()")
    return f"foreign key ({', '.join(key.columns)}) to {target}{key.on_delete and ' on delete ' + key.on_delete}"


def _as_json(repo: Repo, table: Table) -> dict[str, Any]:
    def entries(parts: Any) -> list[dict[str, Any]]:
        plain = [{key: value for key, value in part._asdict().items() if "node" not in key} for part in parts]
        return [fields | _located(part.node) for fields, part in zip(plain, parts, strict=True)]

    mark = soft_delete_column(table)
    return {
        "name": table.name,
        "model": table.model or None,
        "library": table.library or None,
        "dialect": dialect_of(repo, table.node.module.path),
        "is_complete": table.is_complete,
        **_located(table.node),
        "columns": entries(table.columns.values()),
        "indexes": entries(table.indexes),
        "foreign_keys": entries(table.foreign_keys),
        "relations": entries(table.relations.values()),
        "ordering": [{"attribute": name, "is_descending": descends} for name, descends in table.ordering],
        "soft_delete": mark.name if mark else None,
    }


def _located(node: Node) -> dict[str, Any]:
    return {"path": node.module.path, "line": node.line}

"""Django's operations, which name models and fields rather than tables and columns."""

from __future__ import annotations

import re

from bughunt.concepts.migrations.definitions import Arguments, names_in
from bughunt.concepts.migrations.django_fields import column_of
from bughunt.concepts.migrations.folders import home_of, python_texts
from bughunt.concepts.migrations.operations import Operation, Steps
from bughunt.concepts.migrations.parents import app_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import items_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import KeySpec

_OWN_TABLE = Pattern(
    r"""CreateModel\(\s*name=["'](\w+)(?:(?!migrations\.).)*?["']db_table["']:\s*["']([^"']+)"""
    r"""|AlterModelTable\(\s*name=["'](\w+)["'],\s*table=["']([^"']+)""",
    re.DOTALL,
)
_RENAMED_MODEL = Pattern(r"""RenameModel\(\s*(?:old_name=)?["'](\w+)["'],\s*(?:new_name=)?["'](\w+)""", re.NOFLAG)


def setting_of(module: ir.Module, name: str) -> Node | None:
    """An attribute of the file's Migration class."""
    for definition in module.find(ir.Class):
        for each in definition.body.statements if definition.name == "Migration" else ():
            if isinstance(each, ir.Assign) and each.target.text == name:
                return each.value
    return None


@memoised
def own_tables(repo: Repo, home: str) -> dict[str, str]:
    """The models, in lower case, that choose their table's name. The last choice stands for all time."""
    texts = python_texts(repo, home).values()
    choosing = (text for text in texts if "db_table" in text or "AlterModelTable" in text)
    matches = (each for text in choosing for each in _OWN_TABLE.regex.finditer(text))
    tables = {(each[1] or each[3]).lower(): each[2] or each[4] for each in matches}
    for old, new in (each for text in texts if tables for each in _RENAMED_MODEL.regex.findall(text)):
        if old.lower() in tables:
            tables.setdefault(new.lower(), tables[old.lower()])
    return tables


def table_of_model(repo: Repo, home: str, model: str) -> str:
    return own_tables(repo, home).get(model.lower(), f"{app_of(home)}_{model.lower()}")


def _is_djangos_own(definition: Node, field_class: str) -> bool:
    return bool(re.search(rf"(?<![\w.])(models|django\.[\w.]+)\.{re.escape(field_class)}\(", definition.text))


class DjangoOperation(Operation):
    @property
    def home(self) -> str:
        return home_of(self.call.module.path)

    def table_named(self, name: str) -> str:
        app, _, model = name.lower().rpartition(".")
        if app not in ("", app_of(self.home)):
            return f"{app}_{model}"
        return model and table_of_model(self.arguments.repo, self.home, model)

    def column_named(self, name: str) -> str:
        return self._column_of(name)[0]

    def _column_of(self, field: str) -> tuple[str, bool]:
        return column_of(self.arguments.repo, self.call, self.arguments.string("table"), field)

    def renamed_column(self, old_name: str) -> str:
        return self.arguments.string("new_name") + self.column_named(old_name).removeprefix(old_name)

    def resolved(self, key: KeySpec) -> KeySpec:
        columns = tuple(name if name.endswith("_id") else self.column_named(name) for name in key.columns)
        return key._replace(columns=columns, references=self.table_named(key.references))

    def column_steps(self, name: str, spec: Arguments, node: Node) -> Steps:
        is_link = spec.type.endswith(("ForeignKey", "OneToOneField"))
        is_own_many_to_many = spec.string("to") and not is_link and "on_delete" not in node.text
        if spec.type.endswith("ManyToManyField") or is_own_many_to_many:
            yield self.step("other", node)
            return
        stored = spec.string("column") or (f"{name}_id" if is_link else name)
        is_unique = spec.type.endswith("OneToOneField") and not spec.flag("primary")
        for step in super().column_steps(stored, spec, node):
            if step.column:
                # Django gives the existing rows of a text field that may be blank an empty string.
                is_text = (
                    step.column.type.startswith(("varchar", "text")) or spec.type not in spec.runner.facts["types"]
                )
                is_blank = bool(spec.flag("blank")) and is_text and not (is_link or step.column.is_nullable)
                fills_rows = step.column.fills_rows or is_blank
                # A field class of the project's own may set `null` itself.
                is_stated = spec.type in spec.runner.facts["types"] or is_link or spec.nullability() is not None
                is_nullable = step.column.is_nullable if is_stated or _is_djangos_own(node, spec.type) else None
                step = step._replace(column=step.column._replace(fills_rows=fills_rows, is_nullable=is_nullable))
            yield step._replace(key=step.key._replace(columns=(stored,))) if step.key else step
        if is_unique:
            yield self.step("add_key", node, key=KeySpec("unique", (stored,))).having("inline")

    def members(self) -> Steps:
        yield from super().members()
        yield from self._unique_groups()

    def _lowered(self) -> Steps:
        if self.kind == "unique_groups":
            yield from (step.having("restated") for step in self._unique_groups())
        elif self.kind in ("concurrent index", "unchecked constraint"):
            step = self.key_step(self.arguments, self.call, "index" if self.kind == "concurrent index" else "check")
            yield step.having("concurrent" if self.kind == "concurrent index" else "not_valid")
        elif self._renames_only_in_python():
            yield self.step("other")
        elif self.kind == "concurrent drop":
            yield self.step("drop_key", name=self.arguments.string("name")).having("index", "concurrent")
        else:
            yield from super()._lowered()

    def _renames_only_in_python(self) -> bool:
        """`db_table` and `db_column` keep the database's own names."""
        if self.kind == "rename_table":
            return self.table == self.table_named(self.arguments.string("new_name")) != ""
        return self.kind == "rename_column" and self._column_of(self.arguments.string("name"))[1]

    def _unique_groups(self) -> Steps:
        repo, listed = self.arguments.repo, self.arguments.nodes.get("unique_together")
        listed = listed.argument(0) if isinstance(listed, ir.Call) else listed
        for group in items_of(repo, listed) or ():
            if fields := items_of(repo, group):
                yield self.step("add_key", key=self.resolved(KeySpec("unique", names_in(repo, fields))))

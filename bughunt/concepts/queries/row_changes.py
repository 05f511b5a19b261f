"""What becomes of a row after one of its fields is set."""

from __future__ import annotations

from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, next_call, string_of


def partial_save_after(change: ir.Assign, field: ir.Member) -> ir.Call | None:
    """The one later use of the row, if that is a save of other fields."""
    if not change.module.holds(b"update_fields"):
        return None
    row = dotted(field.base)
    mentions = (*change.scope.find(ir.Name), *change.scope.find(ir.Member))
    later = [each for each in mentions if each.start > change.end and dotted(each) == row]
    if any(map(_is_saved_with_a_file, later)):
        return None
    calls = [call for each in later if (call := next_call(each))]
    saves = [call for call in calls if call.name in ("save", "asave")]
    names = saves[0].argument(None, "update_fields") if len(saves) == 1 else None
    if not isinstance(names, ir.List) or not (block := saves[0].statement.parent) or not block.contains(change):
        return None
    spelled = {(string_of(each) or field.name).removesuffix("_id") for each in names.items}
    is_handed_on = any(each.end < saves[0].start and not isinstance(each.parent, ir.Member) for each in later)
    is_first_call = min(calls, key=lambda call: call.start) is saves[0]
    return saves[0] if is_first_call and not is_handed_on and field.name.removesuffix("_id") not in spelled else None


def _is_saved_with_a_file(row: ir.Node) -> bool:
    """Django's `row.file.save(name, content)` saves the whole row too, unless it is told not to."""
    call = next_call(row.parent) if isinstance(row.parent, ir.Member) else None
    if call is None or call.name != "save" or call.argument(1, "content") is None:
        return False
    saves_row = call.argument(2, "save")
    return saves_row is None or saves_row.text != "False"


def is_left_alone(row: ir.Name, field: str) -> bool:
    """Whether nothing holds the row but this variable, and nothing but other fields is read once this one is set."""
    variable = variable_of(row)
    if variable is None or variable.scope is not row.scope:
        return False
    sites = [each.site for each in variable.own]
    if any(isinstance(each, ir.Param) or (isinstance(each, ir.Loop) and _is_kept(each.source)) for each in sites):
        return False
    members = [use.parent for use in variable.uses if isinstance(use.parent, ir.Member)]
    changes = [each for each in members if isinstance(each.parent, ir.Assign) and each.parent.target is each]
    first = next((each.statement for each in changes if each.name == field), row.statement)
    for use in variable.uses:
        is_earlier = use.start < first.end and use.scope is row.scope
        if not isinstance(use.parent, ir.Member):
            if not (is_earlier and isinstance(use.parent, ir.If | ir.Op)):
                return False
        elif use.parent not in changes:
            is_read_back = not is_earlier and use.parent.name.removesuffix("_id") == field.removesuffix("_id")
            may_save = next_call(use) or _is_saved_with_a_file(use)
            if is_read_back or (may_save and (not is_earlier or row.enclosing(ir.Loop))):
                return False
    return True


def _is_kept(rows: ir.Node | None) -> bool:
    """Rows in a variable that has another use may be saved together."""
    variable = variable_of(rows) if rows else None
    return variable is not None and len(variable.uses) > 1

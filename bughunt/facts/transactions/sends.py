"""Whether the receiver of a job goes straight to the database for what its transaction has not yet committed."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.effects.outside import TOPIC
from bughunt.concepts.processes.tasks import Enqueue, enqueue_of, task_decorator, task_of
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.regions import Transaction
from bughunt.concepts.transactions.writes import is_same_table, write_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import Effect, calls_run_by, effects_in, effects_of
from bughunt.facts.transactions.contents import calls_in
from bughunt.facts.transactions.reads import is_not_found
from bughunt.facts.transactions.signals import receiver_of
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, origin_of, resolve
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, unawaited

_KEYS = frozenset({"id", "ids", "pk", "pks", "uid", "uuid"})
_RETRIES_ON_ABSENCE = Pattern(r"autoretry_for[^)\]]*(\bException|DoesNotExist)")
_SAVED_ROW = Pattern(r"""\w+(\[|\.(get|pop)\()["']instance["'][^.]*$""")
_ADDS_ROW = ("insert", "upsert")
_ALIAS_STEPS = 3
_ONLY_RECORDS = Pattern(r"^(track|audit)\b|^(record|log) (event|activity|action|metric)|\b(analytics|telemetry)\b")


def is_read_back(repo: Repo, send: Effect[str], transaction: Transaction) -> bool:
    """A job that a worker may take at once, and that needs a row or a value which the transaction still holds."""
    first, keys = send.calls[0], _keys_in(send.call) or _keys_in(send.calls[0])
    if send.what != "job" or not keys or _is_postponed(repo, send.call):
        return False
    if any(_ONLY_RECORDS.search(" ".join(words(call.name))) for call in send.calls):
        return False  # It notes the key, and does not look the row up.
    job = enqueue_of(repo, send.call) if send.call.is_python else None
    target = definition_of(repo, job.target) if job else None
    task = target if isinstance(target, ir.Function) else None
    if job and task and (_is_on_unknown_queue(repo, job, task) or _tries_again(repo, task)):
        return False
    if transaction.form == "signal":
        return task is None or _reads_sender(repo, task, first)
    earlier, carried = _before(first, calls_in(repo, transaction)), keys if send.is_direct else _values_in(first)
    if (not send.is_direct and made_beside(repo, send.call)) or any(_is_made_by(repo, c, earlier) for c in carried):
        return True
    return task is not None and _reads_what_is_written(repo, task, carried, earlier)


def _reads_sender(repo: Repo, task: ir.Function, send: ir.Call) -> bool:
    """Whether the task of a signal's receiver selects from the saved row's table, where that table is known."""
    tables, receiver = _tables_read_by(repo, task), receiver_of(repo, send.function) if send.function else None
    if receiver is None or receiver.hears_deletes or not receiver.senders:
        return bool(tables)
    return any(is_same_table(table, sender) for table in tables for sender in receiver.senders)


def made_beside(repo: Repo, send: ir.Call) -> bool:
    """Whether the call carries the key of a row that its own function has just inserted."""
    return any(_is_made_by(repo, key, _before(send, list(calls_run_by(send.scope)))) for key in _keys_in(send))


def is_about_saved_row(repo: Repo, send: ir.Call) -> bool:
    """Whether a signal receiver's job carries the key of the row.

    A receiver that hears deletes as well keeps something in step with the rows, so there their parent's key will do.
    """
    receiver = receiver_of(repo, send.function) if send.function else None
    keys = _keys_in(send)
    return bool(receiver and receiver.hears_deletes and keys) or any(_is_handed(repo, each) for each in keys)


def _is_handed(repo: Repo, value: Node, steps: int = _ALIAS_STEPS) -> bool:
    """Whether the value is a row that the function is given, by name or among its keywords, or that row's key."""
    row = _row_of(value)
    for binding in reaching(row) if isinstance(row, ir.Name) and steps else ():
        source = source_of(binding)
        if isinstance(binding.site, ir.Param) or (source and _SAVED_ROW.match(source.text)):
            return True
        if source and any(_is_handed(repo, each, steps - 1) for each in _stands_for(repo, source)):
            return True
    return False


def _before(send: ir.Call, calls: list[ir.Call]) -> list[ir.Call]:
    return [each for each in calls if each.end <= send.start and can_follow(each, send)]


def _values_in(call: ir.Call) -> list[Node]:
    """The names and attribute chains that a call is given, with the object that it is made on."""
    given = (*call.args, *call.keywords, *filter(None, [call.receiver]))
    parts = (part for each in given for part in (*each.find(ir.Name), *each.find(ir.Member)))
    return [each for each in parts if not isinstance(each.parent, ir.Member)]


def _keys_in(call: ir.Call) -> list[Node]:
    values = (each for each in _values_in(call) if each is not call.receiver)
    return [each for each in values if words(dotted(each))[-1:] and words(dotted(each))[-1] in _KEYS]


def _row_of(value: Node) -> Node:
    """`order` for `order.pk`. `order.user_id` is the key of another row, and so stands for itself."""
    return value.base if isinstance(value, ir.Member) and value.name in _KEYS else value


def _is_made_by(repo: Repo, value: Node, calls: list[ir.Call], steps: int = _ALIAS_STEPS) -> bool:
    """Whether the value is a row that one of the calls inserts, or its key."""
    row = _row_of(value)
    saves = (write_of(repo, each) for each in calls)
    if any(write and write.made and dotted(write.row) == dotted(row) for write in saves):
        return True
    bindings = reaching(row) if isinstance(row, ir.Name) and steps else []
    for source in (unawaited(source) for each in bindings if (source := source_of(each))):
        if source in calls and isinstance(source, ir.Call) and _inserts(repo, source):
            return True
        if any(_is_made_by(repo, each, calls, steps - 1) for each in _stands_for(repo, source)):
            return True
    return False


def _stands_for(repo: Repo, source: Node) -> list[Node]:
    """The value of an alias, or the key by which a query reads a row again."""
    if isinstance(source, ir.Name | ir.Member):
        return [source]
    query = query_of(repo, source) if isinstance(source, ir.Call) else None
    return [each.value for each in query.filters if each.column in _KEYS and each.value] if query else []


def _inserts(repo: Repo, call: ir.Call) -> bool:
    """A form's or serializer's `save` may as well update, unless its function is named for creating."""
    if call.name == "save" and call.is_python:
        return call.function is not None and "create" in words(call.function.name) and bool(write_of(repo, call))
    return any(each.what.kind in _ADDS_ROW for each in effects_of(repo, call, write_of, 1))


def _reads_what_is_written(repo: Repo, task: ir.Function, carried: list[Node], earlier: list[ir.Call]) -> bool:
    """Whether the task selects from a table that a query has just written, or reads an attribute that was saved."""
    writes = [write for each in earlier if (write := write_of(repo, each))]
    selected = _tables_read_by(repo, task)
    bulk = (each.what for call in earlier for each in effects_of(repo, call, write_of, 1))
    if any((each.made or not each.row) and is_same_table(each.table, table) for each in bulk for table in selected):
        return True
    rows = {dotted(_row_of(each)) for each in carried} & {dotted(each.row) for each in writes if each.row}
    targets = (each.target for each in earlier[0].scope.find(ir.Assign)) if rows else ()
    changed = {each.name for each in targets if isinstance(each, ir.Member) and dotted(each.base) in rows}
    return not changed.isdisjoint(_attributes_read_by(repo, task))


def _tables_read_by(repo: Repo, task: ir.Function) -> list[str | None]:
    return [each.what.table for each in effects_in(repo, task, query_of) if each.what.kind == "select"]


def _attributes_read_by(repo: Repo, task: ir.Function) -> Iterator[str]:
    for function in (task, *filter(None, (callee_of(repo, call) for call in task.find(ir.Call)))):
        members = function.find(ir.Member)
        yield from (
            each.name for each in members if not (isinstance(each.parent, ir.Assign) and each.parent.target is each)
        )


def _is_postponed(repo: Repo, call: ir.Call) -> bool:
    model = model_of(repo, call, TOPIC)
    options = [
        *call.keywords,
        *(field for each in call.args[1:] if isinstance(each, ir.Record) for field in each.fields),
    ]
    said = {call.name, *(field.key for field in options)}
    return model is not None and not said.isdisjoint(model.library.data.get("postponed_by", ()))


def _is_on_unknown_queue(repo: Repo, job: Enqueue, task: ir.Function) -> bool:
    """A task that no known library declares may be queued as a row, which commits with the rest."""
    if any(origin_of(repo, each).partition(".")[0] in job.model.library.packages for each in task.decorators):
        return False
    decorator = task_decorator(repo, task)
    declarer = decorator.callee if isinstance(decorator, ir.Call) else decorator
    is_home_made = declarer is not None and isinstance(resolve(repo, declarer), ir.Function | ir.Class)
    return is_home_made or not task_of(repo, job)


def _tries_again(repo: Repo, task: ir.Function) -> bool:
    """Whether a row that is not there yet makes the task run again."""
    handlers = [each for each in task.find(ir.Catch) if any(map(is_not_found, each.types))]
    if handlers:
        return any(call.name == "retry" for each in handlers for call in each.find(ir.Call))
    return any(_RETRIES_ON_ABSENCE.search(definition_of(repo, each).text) for each in task.decorators)

"""Error handlers in all their spellings, and what each does with the error."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.failures.success import is_success
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, unawaited

_BROAD = Pattern(
    r"(.*\.)?((Base)?Exception|(Database|SQLAlchemy|DBAPI|Operational|Postgres|DB)Error|RequestException)"
    r"|(psycopg2?|sqlite3|pymysql|mysql\.connector)\.Error"
)
_LOGGING = frozenset(
    {"stdout", "stderr", "log", "logger", "logging", "console", "print", "debug", "warn", "warning", "traceback"}
)
_TIDYING = frozenset({"rollback", "close", "release", "end"})
_WORDS_OF_A_REASON = 4
_ONE_CLASS = Pattern(r"instanceof (?!Error\b)|isinstance\((?!\w+, Exception\))|\.(code|errno|status)\b")
_CONFESSION = Pattern(r"\b(bug|swallow|todo|fixme|oops|silent|lost|hid|nobody|never know)")
_COMMENT = Pattern(r"(?:^|\s)(?:#|//|/\*)(?! ?(?:expect:|noqa|pylint|nosec|eslint|type:|pragma))(.*?)(?:\*/|$)")


class Handler(NamedTuple):
    """An `except` or `catch`, a promise's `.catch(…)`, or `with suppress(…)`, around the `guarded` code."""

    node: Node
    guarded: Node
    statements: list[Node]
    types: list[Node]
    error: str

    @property
    def is_broad(self) -> bool:
        return is_broad(self.types)

    @property
    def gives_default_for_one_library(self) -> bool:
        """Whether it takes only one client's or driver's errors, and answers them with a value, such as `[]`."""
        is_named = bool(self.types) and not any(dotted(each) in ("Exception", "BaseException") for each in self.types)
        return is_named and any(isinstance(each, ir.Return) and each.value for each in self.statements)

    @property
    def is_on_promise(self) -> bool:
        return isinstance(self.node, ir.Call) and self.node.name == "catch"

    @property
    def whole(self) -> Node:
        return self.node.statement

    @property
    def comments(self) -> str:
        """The comments in the statement and on the two lines above it."""
        return comments_in(self.whole, lines_above=2)

    @property
    def is_explained(self) -> bool:
        """Whether a comment in the handler gives a reason, as opposed to owning up to a fault."""
        comments = comments_in(self.node)
        return len(comments.split()) >= _WORDS_OF_A_REASON and not _CONFESSION.search(comments)

    @property
    def is_in_finally(self) -> bool:
        return stands_in_finally(self.node)

    @property
    def has_fallback(self) -> bool:
        """Whether success returns from the function, and failure goes on to another way of doing the job."""
        holder = self.whole.parent
        later = (
            [each for each in holder.statements if each.start >= self.whole.end] if isinstance(holder, ir.Block) else []
        )
        goes_on = any(each.find(ir.Call) or each.find(ir.Raise) for each in later) or self.whole.enclosing(ir.Loop)
        return bool(goes_on and (self.guarded.find(ir.Return) or self.guarded.find(ir.Jump)))

    @property
    def resumes_at(self) -> Node:
        """Where control is once the error has been caught."""
        if isinstance(self.node, ir.Catch):
            return self.node.body
        return (
            self.guarded.statements[-1] if isinstance(self.guarded, ir.Block) and self.guarded.statements else self.node
        )

    @property
    def reaction(self) -> str:
        """One of "nothing", "partial" (nothing, but for one kind of error), "logs" or "handles"."""
        steps = [step for step in self.statements if not _is_silent(step)]
        if not steps:
            return "nothing"
        if all(map(is_logging, steps)):
            return "logs"
        return "partial" if all(_singles_out(step, self.error) for step in steps) else "handles"


@memoised
def handlers(repo: Repo, module: ir.Module) -> list[Handler]:
    found = []
    for each in module.find(ir.Catch, deep=True):
        assert isinstance(each.parent, ir.Try)
        found.append(Handler(each, each.parent.body, each.body.statements, each.types, dotted(each.target)))
    for block in module.find(ir.With, deep=True):
        if isinstance(block.value, ir.Call) and block.value.name == "suppress" and block.value.args:
            found.append(Handler(block.value, block.body, [], block.value.args, "?"))
    calls = module.find(ir.Call, deep=True) if module.holds(b".catch(") else ()
    return [*found, *filter(None, map(promise_handler, calls))]


def promise_handler(call: ir.Call) -> Handler | None:
    callback = call.argument(0)
    if call.name != "catch" or call.receiver is None or not isinstance(callback, ir.Function):
        return None
    steps = [each.value if isinstance(each, ir.Return) and each.value else each for each in callback.body.statements]
    return Handler(call, call.receiver, steps, [], callback.params[0].name if callback.params else "?")


def stands_in_finally(node: Node) -> bool:
    return any(isinstance(each, ir.Try) and each.final and each.final.contains(node) for each in node.ancestors())


def is_broad(types: list[Node]) -> bool:
    """Whether a handler of these types takes failures that nobody singled out: everything, or all of one driver's."""
    return not types or any(_BROAD.fullmatch(dotted(caught)) for caught in types)


def comments_in(node: Node, lines_above: int = 0) -> str:
    lines = map(node.module.line_text, range(max(node.line - lines_above, 1), node.end_line + 1))
    return " ".join(found[1] for line in lines if (found := _COMMENT.search(line)))


def is_logging(statement: Node) -> bool:
    call = unawaited(statement)
    return isinstance(call, ir.Call) and not _LOGGING.isdisjoint(words(dotted(call.callee)))


def is_tidying(statement: Node) -> bool:
    call = unawaited(statement)
    if not isinstance(call, ir.Call):
        return False
    return call.name in _TIDYING or any(each.text.upper().strip("'\"`;") == "ROLLBACK" for each in call.args[:1])


def _is_silent(statement: Node) -> bool:
    if isinstance(statement, ir.Return):
        value = statement.value
        is_empty = (isinstance(value, ir.List) and not value.items) or (
            isinstance(value, ir.Record) and not value.fields
        )
        return value is None or is_null(value) or is_empty or is_success(value)
    is_filler = isinstance(statement, ir.Literal | ir.Jump) or statement.text == "..."
    return is_filler or is_tidying(statement)


def _singles_out(statement: Node, error: str) -> bool:
    """`if (error.code === …) { … }` with no branch for the errors that do not match."""
    if not isinstance(statement, ir.If) or not any(name.id == error for name in statement.test.find(ir.Name)):
        return False
    is_match = not any(op.operator in ("not", "!=", "not in") for op in statement.test.find(ir.Op))
    is_narrow = statement.test.find(ir.Literal) or _ONE_CLASS.search(statement.test.text)
    rest = statement.otherwise.statements if statement.otherwise else []
    is_chosen = any(isinstance(first, ir.Raise) for first in statement.then.statements[:1])
    return is_match and bool(is_narrow) and not is_chosen and all(_singles_out(each, error) for each in rest)

"""Uses of a local variable that some path reaches before any assignment gives it a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import is_broad
from bughunt.concepts.failures.throwing import always_throws
from bughunt.concepts.forms import listed_or_alone
from bughunt.concepts.outside.calls import outside_call
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import Binding, Variable, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, string_of

_MAX_VARIABLES = 200
_NO_CONTACT = Pattern(r"connect|timeout|urlerror|oserror|ioerror|filenotfound")
_CANNOT_FAIL = frozenset(
    {"time", "monotonic", "now", "set", "dict", "list", "str", "getLogger", "perf_counter", "socket"}
    | {"BytesIO", "StringIO", "Path", "len", "getcwd", "getcwdu", "cwd", "getpid"}
    | {"join", "dirname", "basename", "abspath", "deque", "defaultdict"}
)


class Unset(NamedTuple):
    """`cause` is the Call that fails before `binding` is made, or the If that goes round it (by `then`, if `holds`)."""

    use: ir.Name
    binding: Binding
    cause: ir.Call | ir.If
    holds: bool
    is_null: bool


def unset_uses(repo: Repo, module: ir.Module) -> Iterator[Unset]:
    """The first such use of each variable. One that starts as null counts only where it is dereferenced."""
    causes = set()
    for function in module.find(ir.Function, deep=True):
        guarded = (a for a in function.find(ir.Assign) if a.parent is not function.body)
        targets = (name for assign in guarded for name in listed_or_alone(assign.target))
        for variable in list(dict.fromkeys(map(variable_of, targets)))[:_MAX_VARIABLES]:
            if variable and variable.scope is function and (found := _first_unset(repo, variable)):
                fault = found.use.enclosing(ir.Catch) or found.cause  # A run stops at its first such use.
                if fault not in causes:
                    causes.add(fault)
                    yield found


def _first_unset(repo: Repo, variable: Variable) -> Unset | None:
    first, is_python = variable.own[0], variable.scope.is_python
    starts_null = is_null(first.value) or (first.is_bare_declaration and not is_python)
    values = [each for each in variable.own[starts_null:] if not each.is_bare_declaration]
    if not values or not (starts_null or is_python) or not isinstance(values[0].site, ir.Assign):
        return None
    if values[0].site.parent is variable.scope.body or variable.foreign:
        return None
    uses = [use for use in variable.uses if use.scope is variable.scope]
    if starts_null:
        uses = [use for use in _before_any_check(uses) if is_dereferenced(use)]
    paths = _Paths(repo, values, variable.uses)
    for use in uses:
        if gap := paths.gap_before(use):
            return Unset(use, values[0], *gap, starts_null)
    return None


def is_dereferenced(use: Node) -> bool:
    parent = use.parent
    return isinstance(parent, ir.Member | ir.Index) and parent.base is use and not parent.is_optional


def _before_any_check(uses: list[ir.Name]) -> Iterator[ir.Name]:
    """Leaves out each use that a test of the same variable stands over."""
    for use in uses:
        tests = (condition.test for condition in conditions_at(use))
        if not any(name.id == use.id for test in tests for name in test.find(ir.Name)):
            yield use


Gap = tuple[ir.Call | ir.If, bool]


class _Paths:
    def __init__(self, repo: Repo, bindings: list[Binding], uses: list[ir.Name]) -> None:
        self.repo = repo
        self.targets = [binding.target for binding in bindings]
        self.checks = {use.statement for use in uses if isinstance(use.statement, ir.If)}

    def binds(self, node: Node | None) -> bool:
        return node is not None and any(node.contains(target) for target in self.targets)

    def settles(self, node: Node | None) -> bool:
        """Whether no path leaves the statement's end with the variable unset. A loop is taken to run."""
        match node:
            case None:
                return False
            case ir.Block():
                ends = always_exits(node) or any(map(self.settles, node.statements))
                return ends or any(always_throws(self.repo, last) for last in node.statements[-1:])
            case ir.If():
                return (
                    node in self.checks
                    or self.binds(node.test)
                    or (self.settles(node.then) and self.settles(node.otherwise))
                )
            case ir.Try():
                succeeds = self.settles(node.body) or self.settles(node.otherwise)
                return self.settles(node.final) or (succeeds and all(self.settles(h.body) for h in node.handlers))
            case ir.With():
                return self.binds(node.target) or self.settles(node.body)
        return self.binds(node)

    def gap_before(self, use: ir.Name) -> Gap | None:
        gaps: list[Gap | None] = []
        node: Node = use
        while (parent := node.parent) is not None and parent is not use.scope:
            if isinstance(parent, ir.Block):
                earlier = [each for each in parent.statements if each.end <= node.start and self.binds(each)]
                is_checked = any(each in self.checks and each.end <= node.start for each in parent.statements)
                if is_checked or any(map(self.settles, earlier)):
                    return None
                gaps += [self.gap_in(each, use) for each in earlier]
            elif isinstance(parent, ir.Try) and node is not parent.body and self.binds(parent):
                gaps.append(None if node is parent.otherwise else self.gap_on_failure(parent, node, use))
            elif isinstance(parent, ir.If) and node is not parent.test and not self.binds(parent.test):
                other = parent.otherwise if node is parent.then else parent.then
                if self.binds(other) and not self.binds(node) and not parent.enclosing(ir.Loop):
                    gaps.append((parent, node is parent.then))
            elif isinstance(parent, ir.Loop) and len(gaps) == 1 and gaps[0] and isinstance(gaps[0][0], ir.Call):
                if self.binds(parent.target) or self.binds(parent.test):
                    return None  # Otherwise the failure can come in the first pass.
            elif self.is_set_elsewhere_in(parent, node):
                return None
            node = parent
        return gaps[0] if len(gaps) == 1 else None  # Two partial assignments may complete each other.

    def is_set_elsewhere_in(self, parent: Node, node: Node) -> bool:
        """In a header, by a walrus, or in an earlier pass of a loop."""
        if isinstance(parent, ir.Assign | ir.Try | ir.Switch) or (isinstance(parent, ir.If) and node is parent.test):
            return False
        return any(parent.contains(t) and (not node.contains(t) or isinstance(parent, ir.Loop)) for t in self.targets)

    def gap_in(self, statement: Node, use: ir.Name) -> Gap | None:
        """How a statement that does not settle the variable leaves it unset, unless the use is safe from that."""
        if isinstance(statement, ir.Block | ir.With):
            inner = statement.body if isinstance(statement, ir.With) else statement
            gaps = [self.gap_in(each, use) for each in inner.statements if self.binds(each)]
            return gaps[0] if len(gaps) == 1 else None
        if _is_told_apart(statement, use):
            return None
        if isinstance(statement, ir.Try):
            falling = [handler for handler in statement.handlers if not self.settles(handler.body)]
            if falling and not self.binds(falling[0]):
                return self.gap_on_failure(statement, falling[0], use)
            return None if falling else self.gap_in(statement.body, use)
        if not isinstance(statement, ir.If):
            return None
        holds = not self.settles(statement.then)
        branch = statement.then if holds else statement.otherwise
        if branch is not None and self.binds(branch):
            is_open_chain = len(branch.statements) == 1 and not holds and _ends_without_else(statement)
            return (
                None
                if is_open_chain and not (_is_free_input(statement.test) or _leaves_a_range(statement))
                else self.gap_in(branch, use)
            )
        return statement, holds

    def gap_on_failure(self, attempt: ir.Try, part: Node, use: ir.Name) -> Gap | None:
        """The call that can throw before the assignment in the `try`, and so lead to `part`."""
        target = next((each for each in self.targets if attempt.body.contains(each)), None)
        if target is None or (self.binds(part) and part.contains(use)):
            return None
        if part.contains(use) and (_is_told_apart(attempt, use) or _is_caught_within(part, use)):
            return None
        end = target.statement.end
        calls = [call for call in attempt.body.find(ir.Call) if can_fail(call)]
        before = [call for call in calls if call.start < end]
        if not before:
            return None
        if isinstance(part, ir.Catch):
            is_first_contact = any(_NO_CONTACT.search(each.text) for each in part.types) and any(
                target.statement.contains(call) and (call.name in ("connect", "open") or outside_call(self.repo, call))
                for call in before
            )
            if not (is_broad(part.types) or is_first_contact) and _has_risky_steps_after(end, attempt):
                return None  # A narrow handler may be meant for a later step alone.
            if any(h.start < part.start for h in attempt.handlers) and attempt.body.statements[-1].end > end:
                return None
        elif attempt.handlers and all(self.binds(h) for h in attempt.handlers):
            return None
        return next((call for call in before if target.statement.contains(call)), before[0]), False


def _has_risky_steps_after(end: int, attempt: ir.Try) -> bool:
    """Anything but assignments that call nothing which can fail, and look nothing up."""
    return any(
        not isinstance(step, ir.Assign)
        or any(map(can_fail, step.find(ir.Call)))
        or (step.value is not None and bool(step.value.find(ir.Index) or step.value.find(ir.Member)))
        for step in attempt.body.statements
        if step.end > end
    )


def can_fail(call: ir.Call) -> bool:
    reads_a_key = call.name == "get" and (string_of(call.argument(0)) or "").replace(".", "").isidentifier()
    return call.name not in _CANNOT_FAIL and not (reads_a_key and not isinstance(call.parent, ir.Await))


def _is_caught_within(part: Node, use: ir.Name) -> bool:
    attempt = use.enclosing(ir.Try)
    return attempt is not None and part.contains(attempt) and bool(attempt.handlers)


def _ends_without_else(branch: ir.If) -> bool:
    rest = branch.otherwise.statements if branch.otherwise else []
    return _ends_without_else(rest[0]) if len(rest) == 1 and isinstance(rest[0], ir.If) else not rest


def _leaves_a_range(chain: ir.If) -> bool:
    """Whether a chain compares one parameter with numbers, all one way or as `< 0` and `> 0`, and so misses some."""
    tests = [each.test for each in chain.find(ir.If)]
    compared = [each for each in tests if isinstance(each, ir.Op) and isinstance(each.operands[-1], ir.Literal)]
    variable = variable_of(compared[0].operands[0]) if len(compared) == len(tests) else None
    if not (variable and isinstance(variable.own[0].site, ir.Param) and len(variable.uses) == len(tests)):
        return False
    operators, bounds = {each.operator for each in compared}, {each.operands[-1].text for each in compared}
    return operators <= {">", ">="} or operators <= {"<", "<="} or (operators == {"<", ">"} and len(bounds) == 1)


def _is_free_input(test: Node) -> bool:
    """Whether the test compares a plain parameter with a literal. Over anything else, a chain may be exhaustive."""
    if not (isinstance(test, ir.Op) and test.operator == "==" and isinstance(test.operands[1], ir.Literal)):
        return False
    variable = variable_of(test.operands[0])
    site = variable.own[0].site if variable and variable.uses[0] is test.operands[0] else None
    if test.function and any(test.operands[1].text in each.text for each in test.function.decorators):
        return False  # A decorator lists the choices.
    return isinstance(site, ir.Param) and (site.annotation is None or site.annotation.name in ("str", "int"))


def _is_told_apart(statement: Node, use: ir.Name) -> bool:
    """Whether a test over the use, or an exit before it, may depend on which way the statement went."""
    tests = [each.test for each in statement.find(ir.If)]
    known = {subject for test in tests for subject in _subjects(test)}
    since = [a for a in use.scope.find(ir.Assign) if statement.start <= a.start < use.start]
    known |= {dotted(n) for a in since for n in listed_or_alone(a.target)} - {use.id}
    known |= {dotted(each.target.base) for each in since if isinstance(each.target, ir.Index)}
    known |= {dotted(call.receiver) for call in statement.find(ir.Call) if isinstance(call.parent, ir.Block)}
    conditions = [c.test for c in conditions_at(use) if not c.test.contains(use)]
    later = [test for test in conditions if test.start >= statement.end or statement.contains(test)]
    loops = [n.source for n in use.ancestors() if isinstance(n, ir.Loop) and n.source and n.start >= statement.end]
    return any(subject in known for test in (*later, *loops) for subject in _subjects(test))


def _subjects(test: Node) -> Iterator[str]:
    if isinstance(test, ir.Op):
        yield from (subject for operand in test.operands for subject in _subjects(operand))
    elif isinstance(test, ir.Call):
        yield dotted(test.callee)
        yield from _subjects(test.receiver) if test.receiver else ()
        yield from _subjects(test.args[0]) if test.name in ("len", "any", "enumerate") and test.args else ()
    elif isinstance(test, ir.Member | ir.Index):
        yield dotted(test)
        yield from _subjects(test.base) if dotted(test.base) not in ("self", "this") else ()
    elif isinstance(test, ir.Assign):
        yield dotted(test.target)
    elif isinstance(test, ir.Name):
        yield test.id

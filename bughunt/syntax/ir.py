"""The IR: one structured tree for Python, TypeScript and JavaScript.

An expression used as a statement stands directly in its Block, so `isinstance(node.parent, Block)` means
that its value is discarded. Parentheses, casts and `!` assertions leave no node.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

from bughunt.snapshots.kinds import Language

N = TypeVar("N", bound="Node")
Children = Sequence["Node | None"]
_Index = dict[type, list[Any]]


class Node:
    """`start` and `end` are byte offsets into `module.source`. `scope` is the enclosing function or module."""

    __slots__ = ("end", "parent", "scope", "start")
    start: int
    end: int
    parent: Node | None
    scope: Scope

    def children(self) -> Children:
        return ()

    @property
    def module(self) -> Module:
        return self.scope.home

    @property
    def function(self) -> Function | None:
        return self.scope if isinstance(self.scope, Function) else None

    @property
    def is_python(self) -> bool:
        return self.scope.home._is_python

    @property
    def text(self) -> str:
        return self.scope.home.source[self.start : self.end].decode(errors="replace")

    @property
    def line(self) -> int:
        return self.module.line_at(self.start)

    @property
    def end_line(self) -> int:
        return self.module.line_at(max(self.start, self.end - 1))

    @property
    def statement(self) -> Node:
        """The statement that holds this node; the header of an `if` or a loop belongs to that statement."""
        node = self
        while node.parent is not None and not isinstance(node.parent, Block):
            node = node.parent
        return node

    def ancestors(self) -> Iterator[Node]:
        """Outwards, through enclosing functions, to the module."""
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def enclosing(self, kind: type[N], *, across_functions: bool = False) -> N | None:
        for node in self.ancestors():
            if isinstance(node, kind):
                return node
            if node is self.scope and not across_functions:
                break
        return None

    def contains(self, other: Node) -> bool:
        """Whether `other` is this node or lies within it. Both must be in one module."""
        return self.start <= other.start and other.end <= self.end

    def find(self, kind: type[N], *, deep: bool = False) -> Sequence[N]:
        """This node and those below it that are a `kind`, in source order. `deep` enters nested functions."""
        found: list[N] = []
        pending: list[Node | None] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, kind):
                found.append(node)
            if node is not None and (deep or not isinstance(node, Function)):
                pending += reversed(node.children())
        return found

    def spot(self, start: int, end: int) -> Node:
        """A bare location inside this node, such as one clause of a SQL string, for a finding to point at."""
        node = Node()
        node.start, node.end, node.parent, node.scope = start, end, self, self.scope
        return node

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.module.path}:{self.line} {self.text[:40]!r}>"


class Block(Node):
    __slots__ = ("statements",)

    def __init__(self, statements: list[Node]) -> None:
        self.statements = statements

    def children(self) -> Children:
        return self.statements


class Scope(Node):
    """A module or function. Its body is lowered on first use, and its own nodes are indexed by type."""

    home: Module
    _lower: Callable[[], Block] | None
    _all_indexes: list[_Index] | None = None

    @cached_property
    def body(self) -> Block:
        assert self._lower is not None
        body, self._lower = self._lower(), None
        self._index: _Index = {}
        self._deep_index: _Index = {}
        link([*self._leading(), body], self, self, self._index)
        return body

    def _leading(self) -> Children:
        return ()

    def find(self, kind: type[N], *, deep: bool = False) -> Sequence[N]:
        """The nodes inside that are exactly a `kind`, from the index. `deep` enters nested functions."""
        _ = self.body
        if not deep or Function not in self._index:
            return self._index.get(kind, ())
        if kind not in self._deep_index:
            found = [node for index in self._indexes() if kind in index for node in index[kind]]
            self._deep_index[kind] = sorted(found, key=attrgetter("start"))
        return self._deep_index[kind]

    def _indexes(self) -> list[_Index]:
        """Its own, then those of the functions within it."""
        if self._all_indexes is None:
            functions = self.find(Function)
            self._all_indexes = [self._index, *(index for each in functions for index in each._indexes())]
        return self._all_indexes


def link(roots: Children, parent: Node, scope: Scope, index: _Index) -> None:
    for node in roots:
        if node is not None:
            node.parent, node.scope = parent, scope
            kind = type(node)
            if kind in index:
                index[kind].append(node)
            else:
                index[kind] = [node]
            if type(node) is Function:
                node.home = scope.home
                link([*node.decorators, node.returns], node, scope, index)
            elif kind is not Name and (below := node.children()):
                link(below, node, scope, index)


class Module(Scope):
    """One file. The body of a SQL file is one string Literal per statement; a TEXT file's is empty."""

    def __init__(self, path: str, language: Language, source: bytes, lower: Callable[[Module], Block]) -> None:
        self.path = path
        self.language = language
        self._is_python = language is Language.PYTHON
        self.source = source
        self.problem: str | None = None  # Why part of the file could not be lowered.
        self.start, self.end, self.parent, self.scope, self.home = 0, len(source), None, self, self
        self._lower = lambda: lower(self)
        self._held: dict[tuple[bytes, ...], bool] = {}
        self._mentioned: dict[tuple[bytes, ...], bool] = {}

    def children(self) -> Children:
        return (self.body,)

    def holds(self, *fragments: bytes) -> bool:
        """Whether the source holds any of these. Remembered, so that asking at every node does not reread the file."""
        if fragments not in self._held:
            self._held[fragments] = any(map(self.source.__contains__, fragments))
        return self._held[fragments]

    def mentions(self, *fragments: bytes) -> bool:
        """Like `holds`, for lower-case fragments in any case. Far quicker than a regex."""
        if fragments not in self._mentioned:
            self._mentioned[fragments] = any(map(self._lowercase.__contains__, fragments))
        return self._mentioned[fragments]

    @cached_property
    def _lowercase(self) -> bytes:
        return self.source.lower()

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.source.split(b"\n"))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def line_text(self, line: int) -> str:
        return self.source[self.line_starts[line - 1] : self.line_starts[line] - 1].decode(errors="replace")

    def column_at(self, offset: int) -> int:
        """In code points, from 1."""
        return len(self.source[self.line_starts[self.line_at(offset) - 1] : offset].decode(errors="replace")) + 1


class Function(Scope):
    """A def, method, lambda or arrow. An expression body becomes an implicit Return.

    An anonymous function takes the name of the variable, field or key that holds it.
    """

    def __init__(self, name: str, params: list[Param], lower: Callable[[], Block]) -> None:
        self.name = name
        self._params = params
        self._lower = lower
        self.decorators: Sequence[Node] = ()
        self.returns: TypeRef | None = None
        self.modifiers: frozenset[str] = frozenset()  # "async", "static", "get", "set", "*"
        self.is_expression = False

    @property
    def params(self) -> list[Param]:
        _ = self.body  # Parameters are linked with the body, as they belong to the same scope.
        return self._params

    @property
    def is_async(self) -> bool:
        return "async" in self.modifiers

    @property
    def is_generator(self) -> bool:
        return "*" in self.modifiers or any(op.operator == "yield" for op in self.find(Op))

    @property
    def owner(self) -> Class | None:
        """The class of which this is a method, or a function-valued field."""
        holder = self.statement.parent
        is_member = self.statement is self or isinstance(self.parent, Assign)
        return holder.parent if is_member and holder and isinstance(holder.parent, Class) else None

    def _leading(self) -> Children:
        return self._params

    def children(self) -> Children:
        return (*self.decorators, *self.params, self.returns, self.body)


class Param(Node):
    """`kind` is "positional", "keyword" (only), "rest" or "keywords". `is_field`: `constructor(private db)`."""

    __slots__ = ("annotation", "decorators", "default", "is_field", "kind", "target")

    def __init__(self, target: Node, annotation: TypeRef | None, default: Node | None, kind: str) -> None:
        self.target = target
        self.annotation = annotation
        self.default = default
        self.kind = kind
        self.decorators: Sequence[Node] = ()
        self.is_field = False

    @property
    def name(self) -> str:
        return self.target.id if isinstance(self.target, Name) else ""

    def children(self) -> Children:
        return (*self.decorators, self.target, self.annotation, self.default)


class Class(Node):
    __slots__ = ("bases", "body", "decorators", "keywords", "name")

    def __init__(self, name: str, bases: list[Node], keywords: list[Field], body: Block) -> None:
        self.name = name
        self.bases = bases
        self.keywords = keywords
        self.body = body
        self.decorators: Sequence[Node] = ()

    def children(self) -> Children:
        return (*self.decorators, *self.bases, *self.keywords, self.body)


class Import(Node):
    """One binding. `member` is None for the module itself, and `local` is "*" when everything is taken.

    `import a.b` binds `a` to the source `a`. A re-export binds no local name: `local` is the exported one.
    """

    __slots__ = ("is_reexport", "local", "member", "source")

    def __init__(self, source: str, member: str | None, local: str, *, is_reexport: bool = False) -> None:
        self.source = source
        self.member = member
        self.local = local
        self.is_reexport = is_reexport


class Export(Node):
    """`export default value` or `export { value as name }`. An exported declaration is just the declaration."""

    __slots__ = ("name", "value")

    def __init__(self, name: str, value: Node) -> None:
        self.name = name
        self.value = value

    def children(self) -> Children:
        return (self.value,)


class TypeRef(Node):
    """An annotation. `name` is dotted, or "|" (union), "&", "Array", "=>" (args: the result), "typeof",
    "null", "undefined", "literal", "{}" (with `fields`), "()" (a call within `Annotated`, in `fields`)
    or "?" (not understood).
    """

    __slots__ = ("args", "fields", "name")

    def __init__(self, name: str, args: Sequence[TypeRef] = (), fields: Sequence[Field] = ()) -> None:
        self.name = name
        self.args = args
        self.fields = fields

    def children(self) -> Children:
        return (*self.args, *self.fields)


class TypeDef(Node):
    """A TypeScript interface or type alias."""

    __slots__ = ("name", "type")

    def __init__(self, name: str, type: TypeRef) -> None:
        self.name = name
        self.type = type

    def children(self) -> Children:
        return (self.type,)


class Assign(Node):
    """Also a declaration, a class field and an assignment expression. `declares` is "const", "let", "var" or "".

    A destructuring `target` is a List or Record of targets; a default within one is a nested Op "default".
    """

    __slots__ = ("annotation", "declares", "decorators", "operator", "target", "value")

    def __init__(self, target: Node, value: Node | None, operator: str = "=", declares: str = "") -> None:
        self.target = target
        self.value = value
        self.operator = operator
        self.declares = declares
        self.annotation: TypeRef | None = None
        self.decorators: Sequence[Node] = ()

    def children(self) -> Children:
        return (*self.decorators, self.target, self.annotation, self.value)


class If(Node):
    """`elif` is an If alone in `otherwise`. A conditional expression is the Op "?:"."""

    __slots__ = ("otherwise", "test", "then")

    def __init__(self, test: Node, then: Block, otherwise: Block | None) -> None:
        self.test = test
        self.then = then
        self.otherwise = otherwise

    def children(self) -> Children:
        return (self.test, self.then, self.otherwise)


class Case(Node):
    """`test` is None for the default. In JavaScript a body falls through to the next."""

    __slots__ = ("body", "test")

    def __init__(self, test: Node | None, body: Block) -> None:
        self.test = test
        self.body = body

    def children(self) -> Children:
        return (self.test, self.body)


class Switch(Node):
    __slots__ = ("cases", "subject")

    def __init__(self, subject: Node, cases: list[Case]) -> None:
        self.subject = subject
        self.cases = cases

    def children(self) -> Children:
        return (self.subject, *self.cases)


class Loop(Node):
    """`kind` is "each" or "keys" (with `target` and `source`), "while", "do", or "count" for `for (;;)`."""

    __slots__ = ("body", "is_async", "kind", "otherwise", "source", "start_up", "step", "target", "test")

    def __init__(self, kind: str, body: Block, target: Node | None = None, source: Node | None = None) -> None:
        self.kind = kind
        self.body = body
        self.target = target
        self.source = source
        self.start_up: Node | None = None
        self.test: Node | None = None
        self.step: Node | None = None
        self.otherwise: Block | None = None
        self.is_async = False

    def children(self) -> Children:
        return (self.start_up, self.target, self.source, self.test, self.step, self.body, self.otherwise)


class Comprehension(Node):
    """Nested Loops and Ifs around an Op "collect" of `element`. `kind`: "list", "set", "dict" or "generator"."""

    __slots__ = ("element", "kind", "loop")

    def __init__(self, kind: str, loop: Loop, element: Node) -> None:
        self.kind = kind
        self.loop = loop
        self.element = element

    def children(self) -> Children:
        return (self.loop,)


class Catch(Node):
    """`types` is empty for a bare `except` and for every JavaScript `catch`."""

    __slots__ = ("body", "target", "types")

    def __init__(self, types: list[Node], target: Node | None, body: Block) -> None:
        self.types = types
        self.target = target
        self.body = body

    def children(self) -> Children:
        return (*self.types, self.target, self.body)


class Try(Node):
    __slots__ = ("body", "final", "handlers", "otherwise")

    def __init__(self, body: Block, handlers: list[Catch], otherwise: Block | None, final: Block | None) -> None:
        self.body = body
        self.handlers = handlers
        self.otherwise = otherwise
        self.final = final

    def children(self) -> Children:
        return (self.body, *self.handlers, self.otherwise, self.final)


class With(Node):
    """One context manager; `with a, b:` is two nested nodes."""

    __slots__ = ("body", "is_async", "target", "value")

    def __init__(self, value: Node, target: Node | None, body: Block, *, is_async: bool) -> None:
        self.value = value
        self.target = target
        self.body = body
        self.is_async = is_async

    def children(self) -> Children:
        return (self.value, self.target, self.body)


class Return(Node):
    __slots__ = ("is_implicit", "value")

    def __init__(self, value: Node | None, *, is_implicit: bool = False) -> None:
        self.value = value
        self.is_implicit = is_implicit

    def children(self) -> Children:
        return (self.value,)


class Raise(Node):
    __slots__ = ("cause", "value")

    def __init__(self, value: Node | None, cause: Node | None = None) -> None:
        self.value = value
        self.cause = cause

    def children(self) -> Children:
        return (self.value, self.cause)


class Jump(Node):
    """`kind` is "break" or "continue"."""

    __slots__ = ("kind",)

    def __init__(self, kind: str) -> None:
        self.kind = kind


class Name(Node):
    """`this` and `super` are Names too."""

    __slots__ = ("id",)

    def __init__(self, id: str) -> None:
        self.id = id


class Member(Node):
    __slots__ = ("base", "is_optional", "name")

    def __init__(self, base: Node, name: str, is_optional: bool = False) -> None:
        self.base = base
        self.name = name
        self.is_optional = is_optional

    def children(self) -> Children:
        return (self.base,)


class Index(Node):
    """The key of a slice is an Op "slice" of start, stop and step, with null Literals for those left out."""

    __slots__ = ("base", "is_optional", "key")

    def __init__(self, base: Node, key: Node, is_optional: bool = False) -> None:
        self.base = base
        self.key = key
        self.is_optional = is_optional

    def children(self) -> Children:
        return (self.base, self.key)


class Field(Node):
    """A record's entry, a keyword argument or a JSX attribute. `key` is None when computed (`key_node`) or spread."""

    __slots__ = ("key", "key_node", "value")

    def __init__(self, key: str | None, value: Node, key_node: Node | None = None) -> None:
        self.key = key
        self.value = value
        self.key_node = key_node

    def children(self) -> Children:
        return (self.key_node, self.value)


class Call(Node):
    """A tagged template is a call whose only argument is the Template.

    `name` is the last name of the callee as written: "execute" for `db.cursor().execute(…)`.
    """

    __slots__ = ("args", "callee", "is_new", "is_optional", "is_tagged", "keywords", "name", "receiver", "type_args")

    def __init__(self, callee: Node, args: list[Node], keywords: Sequence[Field] = ()) -> None:
        self.aim_at(callee)
        self.args = args
        self.keywords = keywords
        self.type_args: Sequence[TypeRef] = ()
        self.is_new = self.is_tagged = self.is_optional = False

    def aim_at(self, callee: Node) -> None:
        self.callee = callee
        self.name: str = callee.name if type(callee) is Member else callee.id if type(callee) is Name else ""
        self.receiver: Node | None = callee.base if type(callee) is Member else None

    def argument(self, position: int | None, keyword: str = "") -> Node | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((field.value for field in self.keywords if field.key == keyword), None)

    def children(self) -> Children:
        return (self.callee, *self.type_args, *self.args, *self.keywords)


class Await(Node):
    __slots__ = ("value",)

    def __init__(self, value: Node) -> None:
        self.value = value

    def children(self) -> Children:
        return (self.value,)


class Spread(Node):
    __slots__ = ("value",)

    def __init__(self, value: Node) -> None:
        self.value = value

    def children(self) -> Children:
        return (self.value,)


class Literal(Node):
    """`value` is None for `None`, `null` and `undefined` alike; `is_undefined` tells the last apart."""

    __slots__ = ("value",)

    def __init__(self, value: str | int | float | bool | None) -> None:
        self.value = value

    @property
    def is_undefined(self) -> bool:
        return self.value is None and self.text == "undefined"


class Template(Node):
    """An f-string or template literal with holes, or the text of a tagged template."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[str | Node]) -> None:
        self.parts = parts

    def children(self) -> Children:
        return [part for part in self.parts if not isinstance(part, str)]


class Record(Node):
    __slots__ = ("fields",)

    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields

    def get(self, key: str) -> Node | None:
        return next((field.value for field in reversed(self.fields) if field.key == key), None)

    @property
    def is_complete(self) -> bool:
        """Whether every key is known: nothing is spread or computed."""
        return all(field.key is not None for field in self.fields)

    def children(self) -> Children:
        return self.fields


class List(Node):
    """`kind` is "list", "tuple" or "set"."""

    __slots__ = ("items", "kind")

    def __init__(self, items: list[Node], kind: str = "list") -> None:
        self.items = items
        self.kind = kind

    def children(self) -> Children:
        return self.items


class Op(Node):
    """An operator, spelled as in Python where both languages have it: "and", "or", "not", "==", "!=".

    `===` and `is` are "==". A run of one of "+", "and", "or" and "??" is one node with many operands.
    Also: "?:" (test, then, otherwise), "??", "not in", "neg", "typeof", "instanceof", "void", "delete",
    "yield", "assert", "global", "nonlocal", "slice", "collect", "default" and ",".
    """

    __slots__ = ("operands", "operator")

    def __init__(self, operator: str, operands: list[Node]) -> None:
        self.operator = operator
        self.operands = operands

    def children(self) -> Children:
        return self.operands


class Element(Node):
    """A JSX element. `tag` is None for a fragment."""

    __slots__ = ("content", "fields", "tag")

    def __init__(self, tag: Node | None, fields: list[Field], content: list[Node]) -> None:
        self.tag = tag
        self.fields = fields
        self.content = content

    def children(self) -> Children:
        return (self.tag, *self.fields, *self.content)


class Opaque(Node):
    """Syntax with no node of its own; `kind` is the grammar's name for it. It keeps what it holds."""

    __slots__ = ("items", "kind")

    def __init__(self, kind: str, items: list[Node]) -> None:
        self.kind = kind
        self.items = items

    def children(self) -> Children:
        return self.items

"""Lowers tree-sitter's Python tree to the IR."""

from __future__ import annotations

from tree_sitter import Node as Syntax

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.lowering import Lowering, canonical, name_after, named, placed, spanning, unescaped

_SEQUENCES = {"list": "list", "list_pattern": "list", "set": "set"}
_COMPREHENSIONS = {"list_comprehension": "list", "set_comprehension": "set", "dictionary_comprehension": "dict"}
_PARAMETER_KINDS = {"list_splat_pattern": "rest", "dictionary_splat_pattern": "keywords"}


class PythonLowering(Lowering):
    on_module = on_block = Lowering.sequence
    on_pass_statement = on_future_import_statement = Lowering.nothing
    on_integer = on_float = Lowering.number
    on_binary_operator = on_boolean_operator = Lowering.binary
    on_unary_operator = Lowering.unary
    on_as_pattern_target = on_type = Lowering.first

    def on_import_statement(self, syntax: Syntax) -> Node:
        imports: list[Node] = []
        for entry in syntax.children_by_field_name("name"):
            name, alias = self._aliased(entry)
            package = name.partition(".")[0]
            imports.append(placed(ir.Import(name if alias else package, None, alias or package), entry))
        return placed(ir.Block(imports), syntax)

    def on_import_from_statement(self, syntax: Syntax) -> Node:
        source = self.text_of(syntax, "module_name")
        imports: list[Node] = []
        for entry in syntax.children_by_field_name("name"):
            name, alias = self._aliased(entry)
            imports.append(placed(ir.Import(source, name, alias or name), entry))
        return placed(ir.Block(imports) if imports else ir.Import(source, None, "*"), syntax)

    def _aliased(self, entry: Syntax) -> tuple[str, str]:
        if entry.type == "aliased_import":
            return self.text_of(entry, "name"), self.text_of(entry, "alias")
        return self.text(entry), ""

    def on_decorated_definition(self, syntax: Syntax) -> Node:
        definition = self.field(syntax, "definition")
        if isinstance(definition, ir.Function | ir.Class):
            definition.decorators = self.each(child for child in named(syntax) if child.type == "decorator")
        return definition

    def on_function_definition(self, syntax: Syntax) -> Node:
        is_lambda = syntax.type == "lambda"
        params = self._parameters(syntax.child_by_field_name("parameters"))
        function = ir.Function(self.text_of(syntax, "name"), params, self.lazy_body(syntax, is_expression=is_lambda))
        function.is_expression = is_lambda
        function.returns = self._annotation(syntax.child_by_field_name("return_type"))
        if self._starts_async(syntax):
            function.modifiers = frozenset({"async"})
        return placed(function, syntax)

    on_lambda = on_function_definition

    def _starts_async(self, syntax: Syntax) -> bool:
        return self.source.startswith(b"async", syntax.start_byte)

    def _parameters(self, syntax: Syntax | None) -> list[ir.Param]:
        params, plain_kind = [], "positional"
        for entry in named(syntax):
            target = entry.child_by_field_name("name") or (
                named(entry)[0] if entry.type == "typed_parameter" else entry
            )
            kind = _PARAMETER_KINDS.get(target.type, plain_kind)
            if kind == "rest" or entry.type == "keyword_separator":
                plain_kind = "keyword"
            if not entry.type.endswith("_separator"):
                name = self.first(target) if target.type in _PARAMETER_KINDS else self.lower(target)
                annotation = self._annotation(entry.child_by_field_name("type"))
                params.append(placed(ir.Param(name, annotation, self.optional(entry, "value"), kind), entry))
        return params

    def _annotation(self, syntax: Syntax | None) -> ir.TypeRef | None:
        return None if syntax is None else _as_type(self.lower(syntax))

    def on_generic_type(self, syntax: Syntax) -> Node:
        arguments = named(syntax)[-1]
        return placed(ir.Index(self.first(syntax), placed(ir.List(self.each(named(arguments))), arguments)), syntax)

    def on_union_type(self, syntax: Syntax) -> Node:
        return placed(ir.Op("|", self.each(named(syntax))), syntax)

    def on_class_definition(self, syntax: Syntax) -> Node:
        bases, keywords = self._arguments(syntax.child_by_field_name("superclasses"))
        return placed(ir.Class(self.text_of(syntax, "name"), bases, keywords, self.body(syntax)), syntax)

    def on_expression_statement(self, syntax: Syntax) -> Node:
        items = self.each(named(syntax))
        return items[0] if len(items) == 1 else placed(ir.List(items, "tuple"), syntax)

    def on_assignment(self, syntax: Syntax) -> Node:
        target, value = self.field(syntax, "left"), self.optional(syntax, "right")
        assign = ir.Assign(target, value, self.text_of(syntax, "operator") or "=")
        assign.annotation = self._annotation(syntax.child_by_field_name("type"))
        if isinstance(target, ir.Name):
            name_after(target.id, value)
        return placed(assign, syntax)

    on_augmented_assignment = on_assignment

    def on_named_expression(self, syntax: Syntax) -> Node:
        return placed(ir.Assign(self.field(syntax, "name"), self.field(syntax, "value")), syntax)

    def on_if_statement(self, syntax: Syntax) -> Node:
        otherwise: ir.Block | None = None
        alternatives = syntax.children_by_field_name("alternative")
        for depth, clause in reversed(list(enumerate(alternatives, 1))):
            self.depth += depth  # Each `elif` nests one level in the IR.
            if clause.type == "else_clause":
                otherwise = self.body(clause)
            else:
                branch = placed(
                    ir.If(self.field(clause, "condition"), self.body(clause, "consequence"), otherwise), clause
                )
                branch.end = syntax.end_byte
                otherwise = spanning(ir.Block([branch]), branch)
            self.depth -= depth
        return placed(ir.If(self.field(syntax, "condition"), self.body(syntax, "consequence"), otherwise), syntax)

    def on_for_statement(self, syntax: Syntax) -> Node:
        kind = "each" if syntax.type == "for_statement" else "while"
        loop = ir.Loop(kind, self.body(syntax), self.optional(syntax, "left"), self.optional(syntax, "right"))
        loop.test = self.optional(syntax, "condition")
        loop.is_async = self._starts_async(syntax)
        if clause := syntax.child_by_field_name("alternative"):
            loop.otherwise = self.body(clause)
        return placed(loop, syntax)

    on_while_statement = on_for_statement

    def on_try_statement(self, syntax: Syntax) -> Node:
        clauses = named(syntax)
        handlers = [self._handler(clause) for clause in clauses if clause.type.startswith("except")]
        blocks = {
            clause.type: self.block(named(clause)[-1], clause)
            for clause in clauses
            if clause.type in ("else_clause", "finally_clause")
        }
        return placed(
            ir.Try(self.body(syntax), handlers, blocks.get("else_clause"), blocks.get("finally_clause")), syntax
        )

    def _handler(self, clause: Syntax) -> ir.Catch:
        types: list[Node] = []
        target: Node | None = None
        values = clause.children_by_field_name("value")
        if len(values) == 2 and isinstance(name := self.lower(values[1]), ir.Name) and name.id.islower():
            values, target = values[:1], name  # Python 2's `except E, e`. Python 3.14 lists classes in this way.
        for value in values:
            caught, alias = self._bound(value)
            target = alias or target
            types += caught.items if isinstance(caught, ir.List) else [caught]
        return placed(ir.Catch(types, target, self.block(named(clause)[-1], clause)), clause)

    def _bound(self, syntax: Syntax) -> tuple[Node, Node | None]:
        """Splits `value as target`."""
        while syntax.type == "parenthesized_expression" and named(syntax):
            syntax = named(syntax)[0]
        if syntax.type == "as_pattern":
            return self.first(syntax), self.optional(syntax, "alias")
        return self.lower(syntax), None

    def on_with_statement(self, syntax: Syntax) -> Node:
        body = self.body(syntax)
        for item in reversed(named(named(syntax)[0])):
            value, target = self._bound(item.child_by_field_name("value") or item)
            body = placed(
                ir.Block([placed(ir.With(value, target, body, is_async=self._starts_async(syntax)), syntax)]), syntax
            )
        return body

    def on_match_statement(self, syntax: Syntax) -> Node:
        cases = []
        for clause in named(syntax.child_by_field_name("body")):
            tests = self.each(named(clause)[:-1])
            test = (
                None
                if not tests
                else tests[0]
                if len(tests) == 1
                else spanning(ir.Opaque("case", tests), tests[0], tests[-1])
            )
            is_default = test is not None and self.source[test.start : test.end] == b"_"
            cases.append(placed(ir.Case(None if is_default else test, self.body(clause, "consequence")), clause))
        return placed(ir.Switch(self.field(syntax, "subject"), cases), syntax)

    on_case_pattern = Lowering.first

    def on_raise_statement(self, syntax: Syntax) -> Node:
        return placed(ir.Raise(self.first_or_none(syntax), self.optional(syntax, "cause")), syntax)

    def on_assert_statement(self, syntax: Syntax) -> Node:
        keyword = syntax.type.removesuffix("_statement")
        return placed(ir.Op(keyword, self.each(named(syntax))), syntax)

    on_delete_statement = on_global_statement = on_nonlocal_statement = on_yield = on_assert_statement

    def on_none(self, syntax: Syntax) -> Node:
        return placed(ir.Literal(None), syntax)

    def on_string(self, syntax: Syntax) -> Node:
        parts: list[str | Node] = []
        for piece in named(syntax) if syntax.type == "concatenated_string" else [syntax]:
            prefix = ""
            for child in piece.children:
                kind = child.type
                if kind == "string_start":
                    prefix = self.text(child).lower()
                elif kind == "interpolation":
                    parts.append(self.field(child, "expression"))
                elif kind == "string_content":
                    text = self.text(child) if "r" in prefix else unescaped(self.text(child))
                    parts.append(text.replace("{{", "{").replace("}}", "}") if "f" in prefix else text)
        texts = [part for part in parts if isinstance(part, str)]
        return placed(ir.Literal("".join(texts)) if len(texts) == len(parts) else ir.Template(parts), syntax)

    on_concatenated_string = on_string

    def on_attribute(self, syntax: Syntax) -> Node:
        return placed(ir.Member(self.field(syntax, "object"), self.text_of(syntax, "attribute")), syntax)

    def on_subscript(self, syntax: Syntax) -> Node:
        keys = self.each(syntax.children_by_field_name("subscript"))
        key = keys[0] if len(keys) == 1 else placed(ir.List(keys, "tuple"), syntax)
        return placed(ir.Index(self.field(syntax, "value"), key), syntax)

    def on_slice(self, syntax: Syntax) -> Node:
        bounds: list[Node] = [placed(ir.Literal(None), syntax) for _ in range(3)]
        position = 0
        for child in syntax.children:
            if child.type == ":":
                position = min(position + 1, 2)
            elif not child.is_extra:
                bounds[position] = self.lower(child)
        return placed(ir.Op("slice", bounds), syntax)

    def on_call(self, syntax: Syntax) -> Node:
        callee = self.field(syntax, "function")
        args, keywords = self._arguments(syntax.child_by_field_name("arguments"))
        return placed(ir.Call(callee, args, keywords), syntax)

    def _arguments(self, syntax: Syntax | None) -> tuple[list[Node], list[ir.Field]]:
        if syntax is not None and syntax.type == "generator_expression":
            return [self.lower(syntax)], []
        nodes = self.each(named(syntax))
        return [n for n in nodes if type(n) is not ir.Field], [n for n in nodes if type(n) is ir.Field]

    def on_keyword_argument(self, syntax: Syntax) -> Node:
        return placed(ir.Field(self.text_of(syntax, "name"), self.field(syntax, "value")), syntax)

    on_list_splat = on_list_splat_pattern = Lowering.spread

    def on_dictionary_splat(self, syntax: Syntax) -> Node:
        return placed(ir.Field(None, self.on_list_splat(syntax)), syntax)

    def on_dictionary(self, syntax: Syntax) -> Node:
        return placed(ir.Record([node for node in self.each(named(syntax)) if isinstance(node, ir.Field)]), syntax)

    def on_list(self, syntax: Syntax) -> Node:
        return placed(ir.List(self.each(named(syntax)), _SEQUENCES.get(syntax.type, "tuple")), syntax)

    on_tuple = on_set = on_expression_list = on_pattern_list = on_tuple_pattern = on_list_pattern = on_list

    def on_generator_expression(self, syntax: Syntax) -> Node:
        element = self.field(syntax, "body")
        inner: Node = spanning(ir.Op("collect", [element]), element)
        for clause in reversed(named(syntax)[1:]):
            body = spanning(ir.Block([inner]), element)
            if clause.type == "for_in_clause":
                inner = loop = ir.Loop("each", body, self.field(clause, "left"), self.field(clause, "right"))
                loop.is_async = self._starts_async(clause)
            else:
                inner = ir.If(self.first(clause), body, None)
            placed(inner, syntax)
        if not isinstance(inner, ir.Loop):
            return placed(ir.Opaque(syntax.type, [inner]), syntax)
        return placed(ir.Comprehension(_COMPREHENSIONS.get(syntax.type, "generator"), inner, element), syntax)

    on_list_comprehension = on_set_comprehension = on_dictionary_comprehension = on_generator_expression

    on_await = Lowering.awaited

    def on_not_operator(self, syntax: Syntax) -> Node:
        return placed(ir.Op("not", [self.field(syntax, "argument")]), syntax)

    def on_comparison_operator(self, syntax: Syntax) -> Node:
        operators = {canonical(operator.type) for operator in syntax.children_by_field_name("operators")}
        operands = self.each(named(syntax))
        is_single = len(operands) == 2 and len(operators) == 1
        return placed(ir.Op(operators.pop(), operands) if is_single else ir.Opaque("comparisons", operands), syntax)

    def on_conditional_expression(self, syntax: Syntax) -> Node:
        operands = self.each(named(syntax))
        if len(operands) != 3:
            return placed(ir.Opaque(syntax.type, operands), syntax)
        then, test, otherwise = operands
        return placed(ir.Op("?:", [test, then, otherwise]), syntax)


def _as_type(node: Node) -> ir.TypeRef:
    """Python writes annotations as expressions."""
    match node:
        case ir.Literal(value=None):
            found = ir.TypeRef("null")
        case ir.Literal(value=str(quoted)):
            found = ir.TypeRef(quoted if quoted.replace(".", "_").isidentifier() else "?")
        case ir.Op(operator="|"):
            found = ir.TypeRef("|", [_as_type(operand) for operand in node.operands])
        case ir.Index():
            name = _as_type(node.base).name
            keys = node.key.items if isinstance(node.key, ir.List) else [node.key]
            args = [_as_type(key) for key in keys]
            short = name.rpartition(".")[2]
            if short == "Optional":
                args.append(spanning(ir.TypeRef("null"), node))
            found = ir.TypeRef("|" if short in ("Optional", "Union") else name, args)
        case ir.Member():
            found = ir.TypeRef(f"{_as_type(node.base).name}.{node.name}")
        case ir.Call():
            found = ir.TypeRef("()", fields=[spanning(ir.Field(None, node), node)])
        case _:
            found = ir.TypeRef(node.id if isinstance(node, ir.Name) else "?")
    return spanning(found, node)

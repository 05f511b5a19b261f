"""Lowers tree-sitter's JavaScript, TypeScript and TSX trees to the IR."""

from __future__ import annotations

from tree_sitter import Node as Syntax

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.lowering import Lowering, name_after, named, placed, spanning, unescaped
from bughunt.syntax.typescript_types import TypeLowering

_MODIFIERS = frozenset({"async", "static", "get", "set", "*"})
_FIELD_MARKS = frozenset({"accessibility_modifier", "readonly"})
_DECLARATIONS = frozenset({"function_declaration", "generator_function_declaration", "method_definition"})


class JavaScriptLowering(TypeLowering):
    on_program = on_statement_block = Lowering.sequence
    on_empty_statement = on_hash_bang_line = on_ambient_declaration = on_function_signature = Lowering.nothing
    on_method_signature = on_abstract_method_signature = on_index_signature = Lowering.nothing
    on_expression_statement = on_else_clause = on_computed_property_name = on_class_static_block = Lowering.first
    on_as_expression = on_satisfies_expression = on_non_null_expression = on_instantiation_expression = Lowering.first
    on_this = on_super = on_import = on_shorthand_property_identifier = Lowering.on_identifier
    on_shorthand_property_identifier_pattern = Lowering.on_identifier
    on_number = Lowering.number
    on_binary_expression = Lowering.binary
    on_unary_expression = Lowering.unary

    def on_import_statement(self, syntax: Syntax) -> Node:
        clauses = named(syntax)
        if clauses and clauses[0].type == "import_require_clause":
            return placed(ir.Import(self._source(clauses[0]), None, self.text(named(clauses[0])[0])), syntax)
        source = self._source(syntax)
        imports: list[Node] = []
        for part in named(clauses[0]) if clauses and clauses[0].type == "import_clause" else []:
            if part.type == "named_imports":
                imports += [placed(ir.Import(source, *self._specifier(entry)), entry) for entry in named(part)]
            elif part.type == "namespace_import":
                imports.append(placed(ir.Import(source, None, self.text(named(part)[0])), part))
            else:
                imports.append(placed(ir.Import(source, "default", self.text(part)), part))
        return placed(ir.Block(imports) if imports else ir.Import(source, None, ""), syntax)

    def _source(self, syntax: Syntax) -> str:
        return self.text_of(syntax, "source")[1:-1]

    def _specifier(self, entry: Syntax) -> tuple[str, str]:
        name = self.text_of(entry, "name")
        return name, self.text_of(entry, "alias") or name

    def on_export_statement(self, syntax: Syntax) -> Node:
        source, parts = self._source(syntax), named(syntax)
        if declaration := self.optional(syntax, "declaration"):
            if isinstance(declaration, ir.Class):
                declaration.decorators = [*self._decorators(syntax), *declaration.decorators]
            if isinstance(declaration, ir.Class | ir.Function) and any(c.type == "default" for c in syntax.children):
                export = placed(ir.Export("default", placed(ir.Name(declaration.name), syntax)), syntax)
                export.start = export.value.start = export.end
                return placed(ir.Block([declaration, export]), syntax)
            return declaration
        if parts and parts[0].type == "export_clause":
            return placed(ir.Block([self._exported(entry, source) for entry in named(parts[0])]), syntax)
        if source:
            local = self.text(named(parts[0])[0]) if parts[0].type == "namespace_export" and named(parts[0]) else "*"
            return placed(ir.Import(source, None, local, is_reexport=True), syntax)
        return placed(ir.Export("default", self.optional(syntax, "value") or self.first(syntax)), syntax)

    def _exported(self, entry: Syntax, source: str) -> Node:
        name, alias = self._specifier(entry)
        if source:
            return placed(ir.Import(source, name, alias, is_reexport=True), entry)
        return placed(ir.Export(alias, placed(ir.Name(name), entry)), entry)

    def _decorators(self, syntax: Syntax) -> list[Node]:
        return self.each(syntax.children_by_field_name("decorator"))

    def on_function_declaration(self, syntax: Syntax) -> Node:
        single = syntax.child_by_field_name("parameter")
        entries = [single] if single else named(syntax.child_by_field_name("parameters"))
        params = [param for entry in entries if (param := self._parameter(entry)).name != "this"]
        body = syntax.child_by_field_name("body")
        lower = self.lazy_body(syntax, is_expression=body is not None and body.type != "statement_block")
        function = ir.Function(self.text_of(syntax, "name").strip("'\""), params, lower)
        function.modifiers = _MODIFIERS.intersection([child.type for child in syntax.children])
        function.is_expression = syntax.type not in _DECLARATIONS
        function.returns = self.annotation(syntax, "return_type")
        function.decorators = self._decorators(syntax)
        return placed(function, syntax)

    on_function_expression = on_arrow_function = on_method_definition = on_function_declaration
    on_generator_function = on_generator_function_declaration = on_function_declaration

    def _parameter(self, entry: Syntax) -> ir.Param:
        target, default = self.optional(entry, "pattern") or self.lower(entry), self.optional(entry, "value")
        if isinstance(target, ir.Op) and target.operator == "default":
            target, default = target.operands
        kind = "rest" if isinstance(target, ir.Spread) else "positional"
        param = ir.Param(
            target.value if isinstance(target, ir.Spread) else target, self.annotation(entry), default, kind
        )
        if entry.type == "optional_parameter":
            arms = [*filter(None, [param.annotation]), placed(ir.TypeRef("undefined"), entry)]
            param.annotation = placed(ir.TypeRef("|", arms), entry)
        if entry.start_byte != target.start:
            param.decorators = self._decorators(entry)
            param.is_field = any(child.type in _FIELD_MARKS for child in entry.children)
        return placed(param, entry)

    def on_class_declaration(self, syntax: Syntax) -> Node:
        bases = []
        for heritage in named(syntax):
            for clause in named(heritage) if heritage.type == "class_heritage" else []:
                if clause.type != "implements_clause":
                    bases.append(self.field(clause, "value") if clause.type == "extends_clause" else self.lower(clause))
        definition = ir.Class(self.text_of(syntax, "name"), bases, [], self.body(syntax))
        definition.decorators = self._decorators(syntax)
        return placed(definition, syntax)

    on_class = on_abstract_class_declaration = on_class_declaration

    def on_class_body(self, syntax: Syntax) -> Node:
        members: list[Node] = []
        decorators: list[Node] = []  # TypeScript's grammar puts a method's decorators beside it.
        for child in named(syntax):
            if child.type == "decorator":
                decorators.append(self.lower(child))
                continue
            lowered = self.statements([child])
            if decorators and lowered and isinstance(lowered[0], ir.Function):
                lowered[0].decorators = decorators
            members += lowered
            decorators = []
        return placed(ir.Block(members), syntax)

    def on_field_definition(self, syntax: Syntax) -> Node:
        name = syntax.child_by_field_name("name") or syntax.child_by_field_name("property") or syntax
        assign = self._declared(syntax, self.on_identifier(name), "")
        assign.decorators = self._decorators(syntax)
        return assign

    on_public_field_definition = on_field_definition

    def on_lexical_declaration(self, syntax: Syntax) -> Node:
        keyword = self.text(syntax.children[0])
        declared: list[Node] = [self._declared(entry, self.field(entry, "name"), keyword) for entry in named(syntax)]
        whole = placed(declared[0] if len(declared) == 1 else ir.Block(declared), syntax)
        # With no semicolon, the grammar takes a comment after the declaration for a part of it.
        whole.end = next(child for child in reversed(syntax.children) if child.type != "comment").end_byte
        return whole

    on_variable_declaration = on_using_declaration = on_lexical_declaration

    def _declared(self, syntax: Syntax, target: Node, keyword: str) -> ir.Assign:
        assign = ir.Assign(target, self.optional(syntax, "value"), declares=keyword)
        assign.annotation = self.annotation(syntax)
        if isinstance(target, ir.Name):
            name_after(target.id, assign.value)
        return placed(assign, syntax)

    def on_enum_declaration(self, syntax: Syntax) -> Node:
        fields = []
        for entry in named(syntax.child_by_field_name("body")):
            value = self.optional(entry, "value") or placed(ir.Opaque("enum_member", []), entry)
            fields.append(placed(ir.Field(self.text_of(entry, "name") or self.text(entry), value), entry))
        return placed(
            ir.Assign(self.field(syntax, "name"), placed(ir.Record(fields), syntax), declares="const"), syntax
        )

    def on_assignment_expression(self, syntax: Syntax) -> Node:
        target, value = self.field(syntax, "left"), self.field(syntax, "right")
        name_after(
            target.id if isinstance(target, ir.Name) else target.name if isinstance(target, ir.Member) else "", value
        )
        return placed(ir.Assign(target, value, self.text_of(syntax, "operator") or "="), syntax)

    on_augmented_assignment_expression = on_assignment_expression

    def on_update_expression(self, syntax: Syntax) -> Node:
        operator = self.text_of(syntax, "operator")[:1] + "="
        return placed(ir.Assign(self.field(syntax, "argument"), placed(ir.Literal(1), syntax), operator), syntax)

    def on_if_statement(self, syntax: Syntax) -> Node:
        clause = syntax.child_by_field_name("alternative")
        otherwise = self.block(clause, syntax) if clause else None
        return placed(ir.If(self.field(syntax, "condition"), self.body(syntax, "consequence"), otherwise), syntax)

    def on_switch_statement(self, syntax: Syntax) -> Node:
        cases = []
        for clause in named(syntax.child_by_field_name("body")):
            test = self.optional(clause, "value")
            body = placed(
                ir.Block(self.statements(c for c in clause.children_by_field_name("body") if not c.is_extra)), clause
            )
            body.start = test.end if test else body.start
            cases.append(placed(ir.Case(test, body), clause))
        return placed(ir.Switch(self.field(syntax, "value"), cases), syntax)

    def on_for_in_statement(self, syntax: Syntax) -> Node:
        kind = "each" if self.text_of(syntax, "operator") == "of" else "keys"
        loop = ir.Loop(kind, self.body(syntax), self.field(syntax, "left"), self.field(syntax, "right"))
        loop.is_async = syntax.children[1].type == "await"
        return placed(loop, syntax)

    def on_for_statement(self, syntax: Syntax) -> Node:
        loop = ir.Loop({"for_statement": "count", "do_statement": "do"}.get(syntax.type, "while"), self.body(syntax))
        loop.start_up = self.optional(syntax, "initializer")
        test = self.optional(syntax, "condition")
        loop.test = None if isinstance(test, ir.Block) else test
        loop.step = self.optional(syntax, "increment")
        return placed(loop, syntax)

    on_while_statement = on_do_statement = on_for_statement

    def on_try_statement(self, syntax: Syntax) -> Node:
        catch, final = syntax.child_by_field_name("handler"), syntax.child_by_field_name("finalizer")
        handlers = [placed(ir.Catch([], self.optional(catch, "parameter"), self.body(catch)), catch)] if catch else []
        return placed(ir.Try(self.body(syntax), handlers, None, self.body(final) if final else None), syntax)

    def on_throw_statement(self, syntax: Syntax) -> Node:
        return placed(ir.Raise(self.first_or_none(syntax)), syntax)

    def on_labeled_statement(self, syntax: Syntax) -> Node:
        return self.field(syntax, "body")

    on_internal_module = on_labeled_statement

    def on_null(self, syntax: Syntax) -> Node:
        return placed(ir.Literal(None), syntax)

    on_undefined = on_null

    def on_regex(self, syntax: Syntax) -> Node:
        return placed(ir.Opaque("regex", []), syntax)

    def on_string(self, syntax: Syntax) -> Node:
        return placed(ir.Literal(unescaped(self.text(syntax)[1:-1])), syntax)

    def on_property_identifier(self, syntax: Syntax) -> Node:
        return placed(ir.Literal(self.text(syntax)), syntax)

    def on_template_string(self, syntax: Syntax) -> Node:
        template = self._template(syntax)
        return template if template.children() else self.on_string(syntax)

    def _template(self, syntax: Syntax) -> ir.Template:
        parts: list[str | Node] = []
        start = syntax.start_byte + 1
        for hole in syntax.named_children:
            if hole.type == "template_substitution":
                parts += [unescaped(self.source[start : hole.start_byte].decode(errors="replace")), self.first(hole)]
                start = hole.end_byte
        parts.append(unescaped(self.source[start : syntax.end_byte - 1].decode(errors="replace")))
        return placed(ir.Template(parts), syntax)

    def on_member_expression(self, syntax: Syntax) -> Node:
        is_optional = syntax.child_by_field_name("optional_chain") is not None
        member = ir.Member(self.field(syntax, "object"), self.text_of(syntax, "property"), is_optional)
        return self._under_await(placed(member, syntax))

    def on_subscript_expression(self, syntax: Syntax) -> Node:
        is_optional = syntax.child_by_field_name("optional_chain") is not None
        index = ir.Index(self.field(syntax, "object"), self.field(syntax, "index"), is_optional)
        return self._under_await(placed(index, syntax))

    def on_call_expression(self, syntax: Syntax) -> Node:
        is_new = syntax.type == "new_expression"
        callee = self.field(syntax, "constructor" if is_new else "function")
        arguments = syntax.child_by_field_name("arguments")
        is_tagged = arguments is not None and arguments.type == "template_string"
        call = ir.Call(callee, [self._template(arguments)] if arguments and is_tagged else self.each(named(arguments)))
        if type(callee) is ir.Name and callee.id == "await" and len(call.args) == 1:
            return placed(ir.Await(call.args[0]), syntax)
        call.is_new, call.is_tagged = is_new, is_tagged
        call.is_optional = self.source.startswith(b"?.", callee.end)
        if type_arguments := syntax.child_by_field_name("type_arguments"):
            call.type_args = self.types(type_arguments)
        return self._under_await(placed(call, syntax))

    on_new_expression = on_call_expression

    def _under_await(self, link: ir.Call | ir.Member | ir.Index) -> Node:
        """The grammars bind `await` too tightly in `await f<T>(x).g()` and `await (x).g()`, so it is moved out."""
        inner = link.callee if isinstance(link, ir.Call) else link.base
        if type(inner) is not ir.Await or inner.start != link.start:
            return link
        if isinstance(link, ir.Call):
            link.aim_at(inner.value)
        else:
            link.base = inner.value
        link.start = inner.value.start - len(self.source[inner.start + len("await") : inner.value.start].lstrip())
        inner.value, inner.end = link, link.end
        return inner

    on_await_expression = Lowering.awaited

    def on_yield_expression(self, syntax: Syntax) -> Node:
        return placed(ir.Op("yield", self.each(named(syntax))), syntax)

    def on_sequence_expression(self, syntax: Syntax) -> Node:
        return placed(ir.Op(",", self.each(named(syntax))), syntax)

    def on_ternary_expression(self, syntax: Syntax) -> Node:
        operands = [self.field(syntax, field) for field in ("condition", "consequence", "alternative")]
        return placed(ir.Op("?:", operands), syntax)

    def on_type_assertion(self, syntax: Syntax) -> Node:
        return self.lower(named(syntax)[-1])

    on_spread_element = on_rest_pattern = Lowering.spread

    def on_assignment_pattern(self, syntax: Syntax) -> Node:
        return placed(ir.Op("default", [self.field(syntax, "left"), self.field(syntax, "right")]), syntax)

    on_object_assignment_pattern = on_assignment_pattern

    def on_array(self, syntax: Syntax) -> Node:
        return placed(ir.List(self.each(named(syntax))), syntax)

    def on_array_pattern(self, syntax: Syntax) -> Node:
        """Keeps positions: the gap in `[, second]` becomes an Opaque."""
        items: list[Node] = []
        previous = ""
        for child in syntax.children:
            if child.type == "," and previous in ("[", ","):
                items.append(placed(ir.Opaque("gap", []), child))
            elif child.is_named and not child.is_extra:
                items.append(self.lower(child))
            previous = child.type
        return placed(ir.List(items), syntax)

    on_pair_pattern = Lowering.on_pair

    def on_object(self, syntax: Syntax) -> Node:
        return placed(ir.Record([_as_field(node) for node in self.each(named(syntax))]), syntax)

    on_object_pattern = on_object

    def on_jsx_element(self, syntax: Syntax) -> Node:
        opening = syntax.child_by_field_name("open_tag") or syntax
        fields = [_as_field(node) for node in self.each(opening.children_by_field_name("attribute"))]
        inner = [] if opening is syntax else named(syntax)[1:-1]
        content = self.each(child for child in inner if child.type not in ("jsx_text", "html_character_reference"))
        return placed(ir.Element(self.optional(opening, "name"), fields, content), syntax)

    on_jsx_self_closing_element = on_jsx_element
    on_jsx_expression = Lowering.first

    def on_jsx_attribute(self, syntax: Syntax) -> Node:
        name, *value = named(syntax)
        return placed(ir.Field(self.text(name), self.lower(value[0]) if value else self.on_true(name)), syntax)


def _as_field(node: Node) -> ir.Field:
    """A shorthand, method or spread as the entry that it stands for."""
    if isinstance(node, ir.Field):
        return node
    holder = node.operands[0] if isinstance(node, ir.Op) and node.operator == "default" else node
    if isinstance(holder, ir.Function):
        holder.is_expression = True
    key = holder.id if isinstance(holder, ir.Name) else holder.name if isinstance(holder, ir.Function) else None
    return spanning(ir.Field(key, node), node)

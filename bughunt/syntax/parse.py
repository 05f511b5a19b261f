"""Text to Module, with the parser that the path calls for."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from bughunt.core.limits import MAX_SQL_NESTING
from bughunt.snapshots.kinds import PAGE_SUFFIXES, Language, language_of, suffix_of
from bughunt.syntax.grammar_gaps import mended, without_tag_types
from bughunt.syntax.ir import Block, Literal, Module, Node
from bughunt.syntax.pages import scripts_only
from bughunt.syntax.sql.nesting import is_nested_too_deeply
from bughunt.syntax.sql.statements import statement_spans

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax
    from tree_sitter import Parser

_GRAMMARS = {"py": "python", "ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "tsx"}
_TYPES_ONLY = frozenset({"interface_declaration", "type_alias_declaration", "type_annotation", "ambient_declaration"})


def parse(path: str, text: str, language: Language | None = None) -> Module:
    """Raises Unreadable if the top level is nested too deeply. Function bodies are lowered on first use."""
    module = Module(path, language or language_of(path), text.encode(errors="replace"), _lower)
    _ = module.body
    return module


def _lower(module: Module) -> Block:
    if module.language is Language.SQL:
        return _located(Block([_statement(module, *span) for span in statement_spans(module.source)]), module)
    if module.language is Language.TEXT:
        return _located(Block([]), module)
    if module.language is Language.PYTHON:
        from bughunt.syntax.python import PythonLowering

        return PythonLowering(module).sequence(_tree(module, "python", module.source))
    from bughunt.syntax.javascript import JavaScriptLowering

    if suffix_of(module.path) in PAGE_SUFFIXES:
        scripts = scripts_only(module.source)
        root = _parser("typescript").parse(scripts).root_node if scripts else None
        # A template's script may be JavaScript only once it is rendered, which is no fault of the file.
        is_readable = root is not None and not root.has_error
        return JavaScriptLowering(module).sequence(root) if root and is_readable else _located(Block([]), module)
    grammar = _GRAMMARS.get(suffix_of(module.path), "javascript")
    source = module.source if grammar == "javascript" else without_tag_types(module.source)
    return JavaScriptLowering(module).sequence(_tree(module, grammar, source))


def _tree(module: Module, grammar: str, source: bytes) -> Syntax:
    root = _parser(grammar).parse(source).root_node
    if root.has_error:
        # Flow's annotations need TypeScript's grammar.
        retried = (
            _parser("tsx" if grammar == "javascript" else grammar)
            .parse(mended(source, is_python=grammar == "python"))
            .root_node
        )
        root = root if retried.has_error else retried
    if root.has_error and (offset := _first_error(root)) is not None:
        module.problem = f"syntax error at line {module.line_at(offset)}"
    return root


def _first_error(root: Syntax) -> int | None:
    """An error inside a type declaration hides no behaviour, and is usually syntax newer than the grammar."""
    pending = [root]
    while pending:
        syntax = pending.pop()
        faulty = [child for child in syntax.children if child.has_error]
        if not faulty:
            return syntax.start_byte
        pending += [child for child in reversed(faulty) if child.type not in _TYPES_ONLY]
        if syntax.is_error and not pending:
            return syntax.start_byte
    return None


@cache
def _parser(grammar: str) -> Parser:
    import tree_sitter

    if grammar == "python":
        import tree_sitter_python

        language = tree_sitter_python.language()
    elif grammar == "javascript":
        import tree_sitter_javascript

        language = tree_sitter_javascript.language()
    else:
        import tree_sitter_typescript

        language = (
            tree_sitter_typescript.language_tsx() if grammar == "tsx" else tree_sitter_typescript.language_typescript()
        )
    return tree_sitter.Parser(tree_sitter.Language(language))


def _statement(module: Module, start: int, end: int) -> Node:
    literal = Literal(module.source[start:end].decode(errors="replace"))
    literal.start, literal.end = start, end
    if is_nested_too_deeply(str(literal.value)):
        module.problem = f"nested more than {MAX_SQL_NESTING} levels deep at line {module.line_at(start)}"
    return literal


def _located(block: Block, module: Module) -> Block:
    block.start, block.end = module.start, module.end
    return block

import pytest

from bughunt.syntax import ir
from bughunt.syntax.parse import parse


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.ts", 'export type * from "x"; run()'),
        ("a.ts", 'const m = actual<typeof import("x")>("x"); let y: import("a").B<C>[]; run()'),
        ("a.ts", "const using = 1, unique = 2; if (unique < 3) run(using ? 1 : 2)"),
        ("a.ts", "class B<in T> { static accessor y = run() }"),
        ("a.tsx", 'const A = styled(B)<{ $on?: boolean }>`x`; run(<a href="?a&b=1">Q & A</a>)'),
        ("a.js", "function typed(x: ?string): void {} run()"),
        ("a.py", "def f():\n    return 1, *(x for x in run())"),
    ],
)
def test_valid_code_that_the_grammars_reject(path, source):
    module = parse(path, source)
    assert module.problem is None
    assert "run" in [call.name for call in module.find(ir.Call, deep=True)]


def test_a_syntax_error_is_named_and_the_rest_is_kept():
    module = parse("a.py", "first()\nx = = 1\nlast()\n")
    assert module.problem == "syntax error at line 2"
    assert [call.name for call in module.find(ir.Call)] == ["first", "last"]


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
@pytest.mark.parametrize("operand", ["(jobs[name])(job)", "(load(id)).save()", "(a || b)[0].run()"])
def test_await_takes_the_whole_chain_after_a_parenthesis(path, operand):
    [awaited] = parse(path, f"async function f() {{ await {operand}; }}").find(ir.Await, deep=True)
    assert awaited.value.text == operand


def test_a_comment_after_a_declaration_with_no_semicolon_is_not_part_of_it():
    [declaration] = parse("a.js", "const Order = require('./order') // the model\n").body.statements
    assert declaration.text == "const Order = require('./order')"

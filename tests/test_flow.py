import pytest
from project import repo_of

from bughunt.api import always_before, conditions_at, ir, reach_after


def calls_in(path, source):
    return {call.name: call for call in repo_of({path: source}).module(path).find(ir.Call, deep=True)}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a(); b()", True),
        ("b(a())", True),
        ("b(); a()", False),
        ("if (x) a(); b()", False),
        ("if (a()) b()", True),
        ("x && a(); b()", False),
        ("for (const i of x) a(); b()", False),
        ("try { a() } catch { return } b()", True),
        ("try { a() } catch {} b()", False),
        ("try { a() } finally { b() }", False),
        ("a(); run(() => b())", True),
        ("run(() => a()); b()", False),
    ],
)
def test_always_before(source, expected):
    calls = calls_in("a.js", f"function f() {{ {source} }}")
    assert always_before(calls["a"], calls["b"]) is expected


def test_conditions_come_from_branches_and_early_exits():
    calls = calls_in(
        "a.py", "def f():\n  if not a or b:\n    return\n  if c:\n    pass\n  elif d and here():\n    pass"
    )
    found = {(test.text, holds) for test, holds in conditions_at(calls["here"])}
    assert found == {("a", True), ("b", False), ("c", False), ("d", True)}


@pytest.mark.parametrize(
    ("source", "exits"),
    [
        ("open(); close()", []),
        ("open(); if (x) return; close()", ["Return"]),
        ("open(); risky(); close()", ["Call"]),
        ("open(); try { risky(); return } finally { close() }", []),
        ("open(); try { risky(); close() } catch { log() }", ["Function"]),
        ("for (const x of y) { open(); if (x) continue; close() }", ["Function"]),
        ("open(); while (true) { if (x) break } close()", []),
        ("open(); switch (x) { case 1: close(); break; default: throw e }", ["Raise"]),
    ],
)
def test_exits_that_skip_a_step(source, exits):
    start = calls_in("a.js", f"function f() {{ {source} }}")["open"]
    reach = reach_after(start, until=lambda step: step.text == "close()", may_raise=lambda step: step.text == "risky()")
    assert [type(node).__name__ for node in reach.exits] == exits

"""Broken, huge and cyclic input ends quickly, and never crashes a rule."""

import resource
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from project import BUGHUNT, ROOT

from bughunt.core.limits import PYTHON_STACK
from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

SOURCES = [
    path for path in sorted((ROOT / "fixtures").rglob("*.*")) if path.suffix in (".py", ".ts", ".tsx", ".js", ".sql")
]
sys.setrecursionlimit(PYTHON_STACK)  # A hunt would raise it, which Hypothesis warns of.
MEMORY_CAP = 2 * 1024**3


@st.composite
def mangled_sources(draw):
    """A fixture with pieces cut out, doubled or replaced by punctuation."""
    path = draw(st.sampled_from(SOURCES))
    text = path.read_text()
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.integers(0, 30))
        text = text[:start] + draw(st.sampled_from(["", text[start:end] * 2, *"()[]{}'\"`,;:\\\n$%é"])) + text[end:]
    return path.relative_to(ROOT / "fixtures").parts[2:], text


@settings(max_examples=400)
@given(mangled_sources())
def test_mangled_source_crashes_nothing(source):
    parts, text = source
    assert Hunt(Change(None, Snapshot.of_texts({"/".join(parts): text})), built_in_rules()).run().crashes == []


def scan_under_a_memory_cap(project, files):
    project.write({"fine.py": "x = 1\n", **files})
    done = subprocess.run(
        [*BUGHUNT, "scan", "--fail-on", "never"],
        cwd=project.root,
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deep.py", "x = " + "[" * 5000 + "]" * 5000),
        ("deep.ts", "f(" * 5000 + ")" * 5000),
        ("chain.ts", "function f() { return a" + ".b()" * 5000 + " }"),
        ("arrows.ts", "const f = " + "() => " * 5000 + "1"),
        ("types.ts", "let x: " + "A<" * 3000 + "B" + ">" * 3000),
        ("deep.sql", "SELECT " + "(" * 5000 + "1" + ")" * 5000 + " FROM t WHERE a = NULL;"),
        ("branches.py", "def f(x):\n  if x: pass\n" + "  elif x: pass\n" * 5000),
    ],
    ids=lambda value: value[:12],
)
def test_deep_nesting_is_refused_by_name(project, name, text):
    assert f"{name} — nested more than" in scan_under_a_memory_cap(project, {name: text})


@pytest.mark.parametrize(
    "files",
    [
        {"big.py": "x = [" + "1, " * 100_000 + "]\ns = '" + "a" * 1_000_000 + "'"},
        {"sum.ts": "db.query('SELECT 1'" + " + x" * 20_000 + ")"},
        {"bomb.py": "a0 = 'SELECT 1 '\n" + "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(60)) + "db.execute(a60)"},
        {
            "aliases.py": "a0 = db\n"
            + "".join(f"a{n + 1} = a{n}.next()\n" for n in range(3000))
            + "a3000.execute(a3000)"
        },
        {"blob.sql": "INSERT INTO t VALUES ('" + "a b" * 500_000 + "');"},
        {"rows.sql": "INSERT INTO t VALUES " + "(1, 'a'), " * 50_000 + "(1, 'a');"},
        {
            f"m{n}.py": f"from m{(n + 1) % 50} import *\nfrom m{(n + 1) % 50} import f\nf().execute(q)"
            for n in range(50)
        },
        {
            f"m{n}.ts": f"export * from './m{(n + 1) % 50}'; export * from './m{(n + 2) % 50}'; import {{ g }} from './m{(n + 3) % 50}'; g()"
            for n in range(50)
        },
        {"classes.py": "class A(B): pass\nclass B(A): pass\ndef f(): return g()\ndef g(): return f()\nA().save(f().x)"},
        {"steps.ts": "let q = db.selectFrom('t');\n" + "if (a) run(() => { q = q.where('a', '=', 1) });\n" * 20},
    ],
    ids=[
        "literals",
        "concatenation",
        "doubling",
        "aliases",
        "sql-string",
        "sql-rows",
        "import-cycle",
        "barrel-cycle",
        "self-reference",
        "closures",
    ],
)
def test_huge_or_cyclic_input_ends(project, files):
    assert "Tree:" in scan_under_a_memory_cap(project, files)

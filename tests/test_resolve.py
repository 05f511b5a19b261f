import pytest
from project import repo_of

from bughunt.api import callee_of, callers_of, ir, options_of, origin_of, reaching, text_of, version_of


def probed(files):
    """The repository, and the argument of the call to `probe` in its last file."""
    repo = repo_of(files)
    [call] = [call for call in repo.module(list(files)[-1]).find(ir.Call, deep=True) if call.name == "probe"]
    return repo, call.args[0]


@pytest.mark.parametrize(
    ("files", "origin"),
    [
        (
            {"a.py": "import psycopg2 as pg\nwith pg.connect().cursor() as c:\n  probe(c)"},
            "psycopg2.connect().cursor()",
        ),
        (
            {"a.py": "import sqlite3\nconn = None\ntry:\n  conn = sqlite3.connect()\nfinally:\n  probe(conn)"},
            "sqlite3.connect()",
        ),
        (
            {"a.py": "from sqlalchemy.orm import Session\ndef f(s: 'Session'):\n  probe(s.add)"},
            "sqlalchemy.orm.Session().add",
        ),
        (
            {
                "a.py": "import redis\nclass A:\n  def __init__(self):\n    self.r = redis.Redis()\n  def f(self):\n    probe(self.r)"
            },
            "redis.Redis()",
        ),
        (
            {
                "app/__init__.py": "",
                "app/models.py": "from django.db import models\nclass U(models.Model): pass",
                "app/v.py": "from . import models\nprobe(models.U.objects)",
            },
            "django.db.models.Model.objects",
        ),
        (
            {
                "src/app/__init__.py": "from .db import *",
                "src/app/db.py": "import x\ndef get(): return x.Y()",
                "jobs/run.py": "import app\nprobe(app.get())",
            },
            "x.Y()",
        ),
        ({"a.py": "import x\nc = None\ndef init():\n  global c\n  c = x.C()\ndef f():\n  probe(c)"}, "x.C()"),
        (
            {
                "a.js": "const { Pool } = require('pg'); let p; function init() { p = new Pool() } function f() { probe(p) }"
            },
            "pg.Pool()",
        ),
        (
            {"db.js": "module.exports = require('knex')({})", "a.js": "const db = require('./db'); probe(db.raw)"},
            "knex().raw",
        ),
        (
            {
                "db.js": "const x = require('x'); module.exports = { y: x.y }",
                "a.js": "const { y } = require('./db'); probe(y)",
            },
            "x.y",
        ),
        (
            {
                "tsconfig.json": '{// c\n"compilerOptions": {"paths": {"@/*": ["./src/*"],}}}',
                "src/db/index.ts": "export * from './c.js'",
                "src/db/c.ts": "import P from 'p'; export const c = g.c ?? 1, d = new P()",
                "a.ts": "import { d } from '@/db'; probe(d)",
            },
            "p()",
        ),
        (
            {
                "p/package.json": '{"name": "@s/p", "main": "dist/index.js"}',
                "p/src/index.ts": "import {Q} from 'q'; export default new Q()",
                "a.ts": "import q from '@s/p'; probe(q)",
            },
            "q.Q()",
        ),
        (
            {
                "a.ts": "import {R} from 't'; class S { constructor(private r: R<U>) {} async f() { probe(await this.r.find<U>()) } }"
            },
            "t.R().find()",
        ),
        ({"a.ts": "import {C} from 'c'; interface X { db?: C }; function f({ db }: X) { probe(db) }"}, "c.C()"),
        ({"a.ts": "import x from 'x'; function f() { if (a) { const x = 1 } probe(x) }"}, "x"),
        ({"a.ts": "import k from 'k'; probe(await k<Row>('t').where(1).first())"}, "k().where().first()"),
        ({"b.py": "from a import x", "a.py": "from b import x\nprobe(x)"}, ""),
    ],
)
def test_origin(files, origin):
    assert origin_of(*probed(files)) == origin


@pytest.mark.parametrize(
    ("path", "source", "text", "is_certain"),
    [
        ("a.py", "T = 'users'\ndef f(x):\n  probe(f'a {T} ' 'b ' + x)", "a users b ?", True),
        ("a.py", "def f(x):\n  probe('a %s %%s %d' % (x, 3))", "a ? %s 3", True),
        ("a.py", "Q = 'a {} {n}'\ndef f(x):\n  probe(Q.format(x, n='b'))", "a ? b", True),
        ("a.py", "def f(x):\n  q = 'a'\n  if x:\n    q += ' b'\n  q = q + ' c'\n  probe(q)", "a b c", False),
        ("a.ts", "function f(x) { const p = ['a']; p.push(`b${x}`); probe(p.join(' ')) }", "a b?", False),
        ("a.ts", "function f(x) { probe(x + 1) }", "?", True),
    ],
)
def test_text(path, source, text, is_certain):
    built = text_of(*probed({path: source}))
    assert (built.filled(), built.is_certain) == (text, is_certain)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("x = 1\nx = 2\nprobe(x)", [2]),
        ("x = 1\nif c:\n  x = 2\nprobe(x)", [1, 3]),
        ("x = 1\nif c:\n  x = 2\nelse:\n  probe(x)", [1]),
        ("def f():\n  x = 1\n  if c:\n    x = 2\n    return\n  probe(x)", [2]),
        ("x = 1\nwhile c:\n  probe(x)\n  x = 2", [1, 4]),
        ("x = 1\n[probe(x)\n for x in y]", [3]),
    ],
)
def test_reaching_bindings(source, lines):
    assert [binding.target.line for binding in reaching(probed({"a.py": source})[1])] == lines


def test_options_follow_spreads_and_later_keys():
    options = options_of(*probed({"a.ts": "const a = {x: 1}; const b = {...a, ...(c && {y: 2})}; b.z = 3; probe(b)"}))
    assert (sorted(options.values), options.is_complete) == (["x", "y", "z"], True)
    assert not options_of(*probed({"a.ts": "function f(a) { probe({...a}) }"})).is_complete


def test_callers_and_callees_cross_files():
    repo, call = probed(
        {"s.py": "class S:\n  def go(self): pass", "a.py": "from s import S\nprobe(S().go())\nother.go()"}
    )
    assert callers_of(repo, callee_of(repo, call)) == [call]


def test_each_package_has_its_own_versions():
    repo = repo_of(
        {
            "package.json": '{"dependencies": {"express": "^5.1.0"}}',
            "old/package.json": '{"dependencies": {"express": "~4.18"}}',
            "pyproject.toml": 'dependencies = ["Django[bcrypt]>=4.2,<5", "celery"]\n[x]\nflask = { version = "^2.3" }',
        }
    )
    assert [version_of(repo, "express", path) for path in ("a.ts", "old/src/a.ts")] == [(5, 1, 0), (4, 18)]
    assert [version_of(repo, name, "a.py") for name in ("django", "celery", "flask", "rq")] == [
        (4, 2),
        (),
        (2, 3),
        None,
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"a.js": "exports.go = () => 1; probe(exports.go())"},
        {"a.ts": "class S { go() {} }\nconst s = globalThis.s ?? new S(); probe(s.go())"},
        {"a.ts": "import { Container } from 'typedi'\nclass S { go() {} }\nprobe(Container.get(S).go())"},
        {"a.ts": "class S { go() {} }\nfunction f(s: Pick<S, 'go'>) { probe(s.go()) }"},
        {"a.ts": "import { cache } from 'react'\nfunction go() {}\nconst once = cache(go); probe(once())"},
        {"web/src/lib/s.ts": "export function go() {}", "web/src/a.ts": "import { go } from '$lib/s'; probe(go())"},
        {
            "shared/package.json": '{"name": "@shop/shared", "main": "dist/index.js"}',
            "shared/lib/index.ts": "export function go() {}",
            "a.ts": "import { go } from '@shop/shared'; probe(go())",
        },
        {
            "api/__init__.py": "",
            "api/main.py": "",
            "api/core/s.py": "def go(): pass",
            "api/a.py": "from core.s import go\nprobe(go())",
        },
        {"a.js": "module.exports = { go() {} }; probe(module.exports.go())"},
        {"model/monitor.js": "class Monitor { go() {} }", "a.js": "for (const monitor of all) probe(monitor.go())"},
        {
            "a.py": "class S:\n  def go(self): pass\nclass D:\n  s: 'S'\n  def __init__(self, s):\n    self.s = s.made()\nprobe(D().s.go())"
        },
    ],
)
def test_callee(files):
    assert callee_of(*probed(files)).name == "go"

"""Shapes at the errors seam that are firm in a short example, and what they are in a grown project."""

import pytest

VIEW = """
import requests
from . import part0

@app.get("/search")
def search(partner=Depends(load_partner)):
    url = %s
    return requests.get(url).json()
"""
ROLLBACK = """
from sqlalchemy.ext.asyncio import AsyncSession
from . import part0

async def save(session: AsyncSession):
    try:
        await session.commit()
    except Exception:
        session.rollback()
        %s
"""
SILENT_IF = """
const router = require("express").Router();
router.get("/cart", async (req, res) => {
  try {
    const cart = await part.load();
    return res.json(cart);
  } catch (error) {
    if (%s) return;
    return res.sendStatus(500);
  }
});
"""
DROPPED = """
import "./part0";

export function check(form) {
  if (!form.name) new Error("no name");
}
"""
RETRY = """
import requests
from . import part0

@app.get("/rates")
def rates():
    while True:
        try:
            return requests.get(RATES, timeout=5).json()
        except requests.ConnectionError:
            %s
"""
CONSOLE = """
import os
from flask import request
from . import part0

@app.post("/run")
def run():
    os.system("cd work && " + request.form["%s"])
"""
GIVES_UP = """
import subprocess
from . import part0

%s
def draw():
    try:
        return subprocess.Popen(["draw-map"]).wait(timeout=5)
    except subprocess.TimeoutExpired:
        return None
"""
OUTSIDE = VIEW % 'partner.url + "/es/search"'
CASES = [
    ("no-timeout", "shop/views.py", OUTSIDE, True),
    ("no-timeout", "shop/views.py", VIEW % 'request.args["solr_url"]', True),
    ("no-timeout", "shop/views.py", VIEW % 'f"{settings.SOLR_URL}/select"', False),
    ("no-timeout", "shop/views.py", VIEW % '"http://localhost:9200/_search"', False),
    ("no-timeout", "shop/cmd/views.py", OUTSIDE, False),
    ("no-timeout", "shop/views.backup.py", OUTSIDE, False),
    ("shell-injection", "shop/views.py", CONSOLE % "branch", True),
    ("shell-injection", "shop/views.py", CONSOLE % "command", False),
    ("unbounded-retry", "shop/views.py", RETRY % "pass", True),
    ("unbounded-retry", "shop/views.py", RETRY % "time.sleep(1)", False),
    ("child-survives-timeout", "shop/views.py", GIVES_UP % '@app.get("/map")', True),
    ("child-survives-timeout", "shop/views.py", GIVES_UP % "@cache", False),
    ("unawaited-call", "shop/store.py", ROLLBACK % "raise", False),
    ("unawaited-call", "shop/store.py", ROLLBACK % "return False", True),
    ("error-not-raised", "frontend/form.js", DROPPED, False),
    ("error-not-raised", "shop/form.js", DROPPED, True),
]


@pytest.mark.parametrize(("rule", "path", "source", "stays_firm"), CASES)
def test_growth_lowers_what_does_little_harm(project, rule, path, source, stays_firm):
    def firmness():
        return [each["severity"] != "low" for each in project.report("scan", "--rule", rule)["findings"]]

    project.commit({path: source})
    assert firmness() == [True]
    project.commit({f"shop/part{number}.py": "" for number in range(20)})
    assert firmness() == [stays_firm]


def _module(body):
    return "from . import part0\n\n" + body


def _script(body):
    return 'const part = require("./part");\n' + body


LOGS_ONLY = "part.read((err, rows) => { if (err) { log(err); return; } callback(null, rows); });"
EVIDENCE = {
    "undefined-name": [
        ("views.py", _module("def show(name):\n    return os.path.basename(name)\n"), True),
        ("views.py", _module("class Show:\n    limits = [Throttle]\n"), True),
        ("views.py", _module("class Show:\n    for each in part0.ALL:\n        print(each)\n"), None),
        ("views.py", "from .part0 import *\n\ndef show():\n    return render()\n", True),
        ("views.py", "from django.shortcuts import *\n\ndef show():\n    return render()\n", None),
        ("views.py", _module("@retry\ndef show():\n    return part0.ALL\n"), True),
        ("views.py", _module("c.port = 1\n\ndef show():\n    return c\n"), None),
        ("views.py", _module("import builtins\nbuiltins.log = print\n\ndef show():\n    log(1)\n"), None),
        ("views.py", _module("def show():\n    return plugin()  # noqa: F821\n"), None),
        ("views.py", _module("def show[T](item):\n    return list[T](item)\n"), None),
        ("scripts/load.py", "import sys\n\ndef main():\n    return os.sep\n", False),
        ("views.py", _module("def show():\n    return 1\n    old_way()\n"), None),
        ("views.js", _script("exports.show = () => os.hostname();\n"), True),
        ("views.js", _script("exports.show = () => { try { const a = part.a(); } catch { return a; } };\n"), None),
        ("views.js", 'import "./part";\nexport const show = () => BUILD_ID;\n', None),
        ("views.js", _script("exports.show = function again(n) { return n && again(n - 1); };\n"), None),
        ("views.js", _script("exports.show = (all) => { for (var key in all); return key; };\n"), None),
        ("views.js", _script("global.log = part.log;\nexports.show = () => log(1);\n"), None),
        ("views.js", _script("exports.show = (page) => page.evaluate(() => dataLayer);\n"), None),
        ("views.js", _script('exports.show = () => typeof agent !== "undefined" && agent.id;\n'), None),
    ],
    "missing-reply": [
        ("jobs.js", _script(f"function load(callback) {{ {LOGS_ONLY} }}\nload(part.next);\n"), True),
        ("jobs.js", _script(f"part.series([(callback) => {{ {LOGS_ONLY} }}]);\n"), False),
        ("jobs.js", _script(SILENT_IF % "error.isQuiet"), True),
        ("jobs.js", _script(SILENT_IF % "!(error instanceof Error)"), False),
    ],
    "promise-as-value": [
        (
            "jobs.js",
            _script(f"const load = async () => part.a;\nexports.run = () => {{ return load() || {default}; }};\n"),
            is_firm,
        )
        for default, is_firm in [("part.b", True), ('""', False)]
    ],
    "unawaited-call": [
        ("jobs.js", _script("exports.run = async (id) => { prisma.$transaction([part.close(id)]); };\n"), True),
        ("jobs.js", _script('exports.run = async () => { pool.query("DELETE FROM carts"); };\n'), True),
        ("jobs.js", _script('exports.run = async () => { pool.query("UPDATE me SET last_seen = now()"); };\n'), False),
        (
            "jobs.js",
            _script(
                'const removeKey = async (id) => { await fetch(part.url + id, { method: "DELETE" }); };\n'
                "exports.run = async (id) => { removeKey(id); return id; };\n"
            ),
            False,
        ),
        ("jobs.js", _script('exports.run = async () => { pool.query("SELECT 1 FROM carts"); };\n'), False),
        (
            "jobs.js",
            _script(
                "const checkQuota = async (team) => { if (await team.isFull()) throw new Error(); };\n"
                "exports.run = async (team) => { checkQuota(team); return team.add(); };\n"
            ),
            True,
        ),
        (
            "jobs.js",
            _script(
                "const touch = async (trx) => { try { await part.touch(trx); } catch { return false; } };\n"
                "exports.run = () => knex.transaction(async (trx) => { touch(trx); });\n"
            ),
            True,
        ),
        (
            "jobs.js",
            _script(
                "const drop = async (id) => { await part.remote.drop(id); };\n"
                "exports.run = (ids) => Promise.all(ids.map((id) => { drop(id); }));\n"
            ),
            True,
        ),
    ],
    "unset-variable": [
        *(
            (
                "views.py",
                _module(f"def show(pk):\n    got = part0.load(pk)\n    if {test}:\n        more = got.rest\n{use}\n"),
                is_firm,
            )
            for test, use, is_firm in [
                ("len(got) < 10", "    return more", True),
                ("got", "    return more", False),
                ("got is not None", "    return more", False),
                ("len(got) < 10", "    for each in part0.all():\n        keep(more[each])", False),
            ]
        ),
        (
            "views.py",
            _module(
                "def show():\n    code = 500\n    if code == 500:\n        a = b = 1\n    else:\n        b = 2\n    return a + b\n"
            ),
            False,
        ),
        (
            "views.py",
            _module(
                "async def run():\n    try:\n        job = await start()\n    except Exception:\n        await mark_failed(job.id)\n        raise\n"
            ),
            True,
        ),
        (
            "views.py",
            _module(
                "def show(ends):\n    try:\n        span = Span(ends=ends)\n    except Exception:\n"
                "        log.error('no span')\n    if span:\n        keep(span)\n"
            ),
            False,
        ),
        ("views.py", _module("def show(pk=None):\n    if pk:\n        row = part0.load(pk)\n    return row\n"), False),
        (
            "views.py",
            _module("def show(pk=None):\n    if pk:\n        row = part0.load(pk)\n    return row\nshow()\n"),
            True,
        ),
        ("views.py", _module("def show(pk):\n    if pk:\n        row = part0.load(pk)\n    return row\n"), False),
        (
            "views.py",
            _module("def show(pk):\n    if pk:\n        a = b = 1\n    else:\n        b = 2\n    return a + b\n"),
            True,
        ),
        (
            "views.py",
            _module("def show():\n    try:\n        box = api.get()\n    except Exception:\n        print(box.id)\n"),
            True,
        ),
        (
            "views.py",
            _module(
                "def show():\n    try:\n        box = api.get()\n    except Exception:\n        raise Gone(box.id)\n"
            ),
            False,
        ),
    ],
    "unawaited-return-in-try": [
        (
            "app.js",
            _script(
                "async function find(id) { return await fetch(id); }\n"
                "exports.load = async (id) => { try { return find(id); } catch (e) {} throw new Error(id); };\n"
            ),
            False,
        ),
    ],
    "continues-after-reply": [
        (
            "app.js",
            _script(
                "app.get('/a', (req, res, next) => { if (!req.a) { res.sendStatus(400); return next(); } res.end(); });\n"
            ),
            False,
        ),
        ("app.js", _script("app.use((req, res, next) => { if (req.a) { res.sendStatus(401); } next(); });\n"), True),
        ("app.js", _script('app.use((req, res, next) => { if (req.a) { res.send("up"); } next(); });\n'), False),
        (
            "app.js",
            _script("app.use((req, res, next) => { try { go(); } catch (e) { res.sendStatus(500); next(e); } });\n"),
            False,
        ),
    ],
}


@pytest.mark.parametrize(
    ("rule", "path", "source", "is_firm"), [(rule, *case) for rule, cases in EVIDENCE.items() for case in cases]
)
def test_a_grown_project_is_rated_by_evidence(project, rule, path, source, is_firm):
    """`is_firm` is None where nothing is to be reported."""
    project.commit({f"shop/{path}": source, "shop/part.js": ""} | {f"shop/part{number}.py": "" for number in range(20)})
    findings = project.report("scan", "--rule", rule)["findings"]
    assert [each["severity"] != "low" for each in findings] == ([] if is_firm is None else [is_firm])


def test_a_name_that_many_files_lack_is_a_packages_global(project):
    source = _script("exports.find = () => new Cloud.Query(part.name);\n")
    project.commit({"shop/a.js": source, "shop/part.js": ""} | {f"shop/part{number}.py": "" for number in range(20)})
    assert len(project.report("scan", "--rule", "undefined-name")["findings"]) == 1
    project.commit({"shop/b.js": source, "shop/c.js": source})
    assert project.report("scan", "--rule", "undefined-name")["findings"] == []


@pytest.mark.parametrize(
    ("step", "calls", "is_firm"), [("flatten", 1, True), ("sendReceipt", 1, False), ("flatten", 2, False)]
)
def test_an_await_taken_off_a_message_or_off_two_calls_may_be_on_purpose(project, step, calls, is_firm):
    names = ("finish", "submit")[:calls]
    users = (f"exports.{each} = async (form) => {{\n  await {step}(form);\n  return form;\n}};\n" for each in names)
    source = _script(f"async function {step}(form) {{ await part.work(form); }}\n{''.join(users)}")
    project.commit({"shop/a.js": source, "shop/part.js": ""} | {f"shop/part{n}.py": "" for n in range(20)})
    project.write({"shop/a.js": source.replace(f"await {step}", step)})
    findings = project.report("diff", "--rule", "unawaited-call")["findings"]
    assert [each["severity"] != "low" for each in findings] == [is_firm] * calls


def test_an_error_tracker_outlives_a_timers_rejection(project):
    def severities():
        return [each["severity"] for each in project.report("scan", "--rule", "unhandled-rejection")["findings"]]

    source = _script('setInterval(async () => { await pool.query("DELETE FROM carts"); }, part.delay);\n')
    project.commit({"shop/a.js": source, "shop/part.js": ""} | {f"shop/part{n}.py": "" for n in range(20)})
    assert severities() == ["medium"]
    project.commit({"package.json": '{"dependencies": {"@sentry/node": "8.0.0"}}'})
    assert severities() == ["low"]


@pytest.mark.parametrize(("step", "severity"), [("", "low"), ('await pool.query("DELETE FROM carts");', "high")])
def test_fastify_only_logs_a_second_answer(project, step, severity):
    source = _script(
        'part.app.post("/clear", async (request, reply) => {\n'
        "  if (!request.body.sure) reply.code(400).send();\n"
        f"  {step}\n  reply.send();\n}});\n"
    )
    project.commit({"shop/a.js": source, "shop/part.js": ""} | {f"shop/part{n}.py": "" for n in range(20)})
    findings = project.report("scan", "--rule", "continues-after-reply")["findings"]
    assert [each["severity"] for each in findings] == [severity]

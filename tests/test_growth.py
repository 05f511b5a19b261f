"""Ten times the code takes about ten times the work. Work is counted in function calls, so the result repeats."""

import sys

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

COMMIT = """
    try:
        row = requests.get(url)
        session.add(row)
        session.commit()
    except Exception:
        log.exception("lost")
"""
SPAWN = """
exports.run_N = function (job) {
  const child = spawn("python", ["worker.py"]);
  child.stdout.on("data", (chunk) => done(JSON.parse(chunk)));
};
"""
REPLY = """
def answer_N(line):
    try:
        reply = {"output": work(json.loads(line))}
    except Exception as error:
        reply = {"output": str(error)}
    print(json.dumps(reply))
"""
SPLICE = """
def find_N(db, name):
    return db.execute(f"SELECT id FROM users WHERE name = '{name}'")
"""
WALK = """
async function inBatches_N(visit) {
  for (let offset = 0; ; offset += 10) await visit(await prisma.job.findMany({ skip: offset, take: 10 }));
}
export const run_N = () => inBatches_N(async (jobs) => jobs.length);
"""
COUNT = """
@app.route("/count_N")
def count_N():
    global hits
    hits += 1
    return record(hits, request.args["id"])
"""
GROWN = {f"pad{number}.py": "x = 1\n" for number in range(16)}
TASKS = "from celery import shared_task\n@shared_task\ndef send(when):\n    pass\n"
ENQUEUE = "def notify_N():\n    tasks.send.delay({1, 2})\n"


def repeated(piece, size):
    return "".join(piece.replace("_N", f"_{number}") for number in range(size))


def commits(size):
    return {"seed.py": "import requests\ndef seed(session, url):" + COMMIT * size}


def spawns(size):
    return {"host.js": 'const { spawn } = require("child_process");' + repeated(SPAWN, size)}


def replies(size):
    return {"worker.py": f"import json, sys\n{repeated(REPLY, size)}\ndef main():\n    json.load(sys.stdin)\n"}


def splices(size):
    return {"users.py": repeated(SPLICE, size)}


def walks(size):
    return {"jobs.ts": repeated(WALK, size)}


def counters(size):
    return {"app.py": "from flask import Flask, request\napp = Flask(__name__)\nhits = 0\n" + repeated(COUNT, size * 2)}


def events(size):
    listeners, emits = repeated('socket.on("sent_N", show);\n', size), repeated('socket.emit("sent_N");\n', size)
    server = f'const io = require("socket.io")();\nio.on("connection", (socket) => {{\n{emits}}});\n'
    return {"server.js": server, "client.js": f'const socket = require("socket.io-client")();\n{listeners}'}


def findings_in_an_imported_file(size):
    main = "import views\n" + repeated("views.notify_N()\n", 1) + repeated("name_N = str(int)\n", size)
    return GROWN | {"tasks.py": TASKS, "views.py": "import tasks\n" + repeated(ENQUEUE, size), "main.py": main}


def calls_to_scan(files, rule_name):
    rules = [rule for rule in built_in_rules() if rule.name == rule_name]
    assert rules
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(tally)
    try:
        outcome = Hunt(Change(None, Snapshot.of_texts(files)), rules).run()
    finally:
        sys.setprofile(None)
    assert not outcome.crashes
    return count


@pytest.mark.parametrize(
    ("shape", "rule_name"),
    [
        (commits, "swallowed-exception"),
        (commits, "effect-before-commit"),
        (commits, "failed-transaction-continued"),
        (commits, "unchecked-first-row"),
        (commits, "cached-value-mutated"),
        (spawns, "log-on-protocol-channel"),
        (replies, "exception-written-as-output"),
        (splices, "sql-injection"),
        (walks, "offset-over-shrinking-rows"),
        (counters, "child-outside-parent"),
        (events, "event-never-sent"),
        (findings_in_an_imported_file, "value-json-cannot-carry"),
    ],
)
def test_work_grows_with_the_code(shape, rule_name):
    calls_to_scan(shape(1), rule_name)  # Imports and models are loaded once.
    assert calls_to_scan(shape(150), rule_name) < 12 * calls_to_scan(shape(15), rule_name)


def test_the_last_of_many_assignments_is_still_followed():
    choices = repeated('    if kind == "kind_N":\n        host = "host_N"\n', 30)
    source = (
        'import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.get("/ping")\ndef ping(kind):\n'
        f'    host = "main"\n{choices}    if kind == "own":\n        host = request.args["host"]\n'
        '    os.system("ping " + host)\n'
    )
    outcome = Hunt(Change(None, Snapshot.of_texts({"app.py": source})), built_in_rules()).run()
    assert "shell-injection" in [finding.rule for finding in outcome.findings]

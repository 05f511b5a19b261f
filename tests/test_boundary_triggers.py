"""The code-caller triggers, run with real child processes.

Each program is run as written and again with its fix. It must misbehave exactly when bughunt reports it.
Where a wait runs out, the child is blocked for good rather than slow; the fixed programs wait with no limit.
"""

import os
import shutil
import subprocess
import sys
from textwrap import dedent
from typing import NamedTuple

import pytest

ASKING_HOST = """
    const { execFileSync } = require("child_process");
    const input = JSON.stringify({ answer: "four" });
    console.log(JSON.parse(execFileSync(process.env.PYTHON, ["child.py"], { input })).score);
"""
CHILD_START = "import json, sys\nrequest = json.load(sys.stdin)\n"
CELERY_HOST = """
    from celery import Celery

    app = Celery(broker="memory://", task_always_eager=True)

    @app.task(name="label")
    def label(parcel):
        return f"weighs {parcel['grams']}"

    print(label.delay(%s).get())
"""


class Scenario(NamedTuple):
    rule: str
    files: dict
    fix: tuple
    symptom: str
    healthy: str


SCENARIOS = [
    Scenario(
        "payload-key-mismatch",
        {"host.js": ASKING_HOST, "child.py": CHILD_START + 'print(json.dumps({"points": len(request["answer"])}))'},
        ('"points"', '"score"'),
        "undefined",
        "4",
    ),
    Scenario(
        "payload-type-mismatch",
        {
            "host.js": ASKING_HOST.replace(".score", ".score + 1"),
            "child.py": CHILD_START + 'print(json.dumps({"score": "4"}))',
        },
        ('"4"', "4"),
        "41",
        "5",
    ),
    Scenario(
        "log-on-protocol-channel",
        {"host.js": ASKING_HOST, "child.py": CHILD_START + 'print("grading")\nprint(json.dumps({"score": 4}))'},
        ('"grading"', '"grading", file=sys.stderr'),
        "SyntaxError",
        "4",
    ),
    Scenario(
        "value-json-cannot-carry",
        {"host.js": ASKING_HOST, "child.py": CHILD_START + 'print(json.dumps({"score": float("nan")}))'},
        ('float("nan")', "None"),
        "SyntaxError",
        "null",
    ),
    Scenario(
        "exception-written-as-output",
        {
            "host.js": ASKING_HOST,
            "child.py": CHILD_START
            + "try:\n    score = 1 / 0\nexcept Exception as problem:\n    score = str(problem)\n"
            'print(json.dumps({"score": score}))',
        },
        ("score = str(problem)", "sys.exit(3)"),
        "division by zero",
        "Command failed",
    ),
    Scenario(
        "spawn-without-error-listener",
        {
            "host.js": """
            try {
              require("child_process").spawn("./absent").on("close", () => console.log("survived"));
            } catch {}
        """
        },
        ('.on("close"', '.on("error", () => {}).on("close"'),
        "Unhandled 'error' event",
        "survived",
    ),
    Scenario(
        "kill-read-as-success",
        {
            "host.js": """
            const child = require("child_process").spawn(process.execPath, ["-e", "process.stdin.resume()"]);
            child.on("close", (code) => console.log(code ? "failed" : "succeeded"));
            child.kill("SIGKILL");
        """
        },
        ("code ?", "code !== 0 ?"),
        "succeeded",
        "failed",
    ),
    Scenario(
        "pending-call-never-settled",
        {
            "host.js": """
            let state = "pending";
            new Promise((resolve, reject) => {
              const child = require("child_process").spawn(process.execPath, ["-e", "process.exit(1)"]);
              child.stdout.on("data", resolve);
            }).catch(() => (state = "rejected"));
            process.on("exit", () => console.log(state));
        """
        },
        ("child.stdout", 'child.on("close", () => reject()).stdout'),
        "pending",
        "rejected",
    ),
    Scenario(
        "pending-call-never-settled",
        {
            "host.js": """
            const { Worker } = require("node:worker_threads");
            let state = "pending";
            new Promise((resolve, reject) => {
              const worker = new Worker("process.exit(1)", { eval: true });
              worker.on("message", resolve);
            }).catch(() => (state = "rejected"));
            process.on("exit", () => console.log(state));
        """
        },
        ("worker.on(", 'worker.on("exit", reject).on('),
        "pending",
        "rejected",
    ),
    Scenario(
        "buffer-not-reset",
        {
            "host.js": """
            class Echo {
              constructor() {
                this.output = "";
                this.child = require("child_process").spawn("cat");
                this.child.stdout.on("data", (chunk) => {
                  this.output += chunk;
                  this.answer(this.output);
                });
              }
              call(text) {
                this.child.stdin.write(text);
                return new Promise((resolve) => (this.answer = resolve));
              }
            }
            const echo = new Echo();
            echo.call("a").then(() => echo.call("b")).then((second) => (console.log(`<${second}>`), echo.child.kill()));
        """
        },
        ("call(text) {", 'call(text) { this.output = "";'),
        "<ab>",
        "<b>",
    ),
    Scenario(
        "child-failure-ignored",
        {
            "host.py": """
            import subprocess, sys
            result = subprocess.run([sys.executable, "-c", "print('half'); exit(1)"], capture_output=True, text=True)
            print("result:", result.stdout)
        """
        },
        ("text=True", "text=True, check=True"),
        "result: half",
        "CalledProcessError",
    ),
    Scenario(
        "child-survives-timeout",
        {
            "host.py": """
            import subprocess
            child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
            try:
                child.wait(timeout=0)
            except subprocess.TimeoutExpired:
                pass
            print("running" if child.poll() is None else "stopped")
        """
        },
        ("    pass", "    child.kill(); child.wait()"),
        "running",
        "stopped",
    ),
    Scenario(
        "end-of-input-ignored",
        {
            "host.py": """
            import sys
            class Counted:
                reads = 0
                def readline(self):
                    self.reads += 1
                    assert self.reads < 1000, "spinning"
                    return sys.__stdin__.readline()
            sys.stdin = Counted()
            while True:
                line = sys.stdin.readline()
                if not line:
                    continue
            print("stopped")
        """
        },
        ("continue", "break"),
        "spinning",
        "stopped",
    ),
    Scenario(
        "undrained-pipe",
        {
            "host.py": """
            import subprocess, sys
            child = subprocess.Popen([sys.executable, "-c", "print('x' * 2**21)"], stdout=subprocess.PIPE)
            try:
                child.wait(timeout=0.5)
                print("finished")
            except subprocess.TimeoutExpired:
                print("hung")
                child.kill()
        """
        },
        ("wait(timeout=0.5)", "communicate()"),
        "hung",
        "finished",
    ),
    Scenario(
        "child-input-never-closed",
        {
            "child.py": "import sys\nsys.stdin.read()",
            "host.py": """
                import subprocess, sys
                child = subprocess.Popen([sys.executable, "child.py"], stdin=subprocess.PIPE, bufsize=0)
                child.stdin.write(b"request")
                try:
                    child.wait(timeout=0.5)
                    print("finished")
                except subprocess.TimeoutExpired:
                    print("hung")
                    child.kill()
            """,
        },
        ("child.wait(timeout=0.5)", "child.stdin.close(); child.wait()"),
        "hung",
        "finished",
    ),
    Scenario(
        "shell-injection",
        {
            "host.js": """
            const { execFileSync, execSync } = require("child_process");
            const app = { get: (path, handler) => handler({ query: { name: "$(echo 4)2" } }, { send: console.log }) };
            app.get("/greet", (req, res) => {
              res.send(execSync(`echo hello ${req.query.name}`).toString());
            });
        """
        },
        ("execSync(`echo hello ${req.query.name}`)", 'execFileSync("echo", ["hello", req.query.name])'),
        "hello 42",
        "hello $(echo 4)2",
    ),
    Scenario(
        "subprocess-without-timeout",
        {
            "blocked.py": "import sys\nsys.stdin.read()",
            "grader.py": """
                import subprocess, sys
                def grade(script, stdin):
                    return subprocess.run([sys.executable, script], stdin=stdin, check=True)
            """,
            # The host stands for a server. It finds its handler at run time, and watches it from outside.
            "host.py": """
                import inspect, os, threading, grader
                [(_, handler)] = inspect.getmembers(grader, inspect.isfunction)
                child_end, host_end = os.pipe()
                request = threading.Thread(target=handler, args=("blocked.py", child_end))
                request.start()
                request.join(None if "timeout" in inspect.getsource(handler) else 0.5)
                print("hung" if request.is_alive() else "finished")
                os.close(host_end)
            """,
        },
        ("check=True", "check=True, timeout=0.1"),
        "hung",
        "TimeoutExpired",
    ),
    Scenario(
        "restart-loses-options",
        {
            "host.py": """
            import subprocess
            class Shell:
                def __init__(self):
                    self.child = subprocess.Popen(["printenv", "SANDBOX"], env={"SANDBOX": "on"})
                def restart(self):
                    self.child.wait()
                    self.child = subprocess.Popen(["printenv", "SANDBOX"])
            shell = Shell()
            shell.restart()
            print("unconfined" if shell.child.wait() else "sandboxed")
        """
        },
        ('"SANDBOX"])', '"SANDBOX"], env={"SANDBOX": "on"})'),
        "unconfined",
        "sandboxed",
    ),
    Scenario(
        "task-arguments-mismatch",
        {"host.py": CELERY_HOST % '{"grams": 7}, express=True'},
        (", express=True", ""),
        "unexpected keyword argument",
        "weighs 7",
    ),
    Scenario(
        "payload-key-mismatch", {"host.py": CELERY_HOST % '{"gram": 7}'}, ('"gram"', '"grams"'), "KeyError", "weighs 7"
    ),
    Scenario(
        "value-json-cannot-carry",
        {"host.py": CELERY_HOST % '{"grams": {7}}'},
        ("{7}", "[7]"),
        "not JSON serializable",
        "weighs [7]",
    ),
    Scenario(
        "broken-commit-callback",
        {
            "host.py": """
            from django.conf import settings
            from django.db import transaction

            settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
            sent = []
            with transaction.atomic():
                for number in (1, 2):
                    transaction.on_commit(lambda: sent.append(number))
            print(sent)
        """
        },
        ("lambda:", "lambda number=number:"),
        "[2, 2]",
        "[1, 2]",
    ),
    Scenario(
        "type-check-always-passes",
        {
            "host.js": ASKING_HOST.replace("console.log(", "const score = (")
            + 'console.log(typeof score === "number" || !Number.isNaN(score) ? "accepted" : "refused");',
            "child.py": CHILD_START + 'print(json.dumps({"score": "four"}))',
        },
        ("||", "&&"),
        "accepted",
        "refused",
    ),
    Scenario(
        "key-spelled-two-ways",
        {
            "host.py": """
            import json
            def describe(job):
                print("owner", job.get("user_id"))
                print("billed", job.get("userId"))
            describe(json.loads('{"user_id": 7}'))
        """
        },
        ("userId", "user_id"),
        "billed None",
        "billed 7",
    ),
    Scenario(
        "swapped-arguments",
        {
            "host.py": """
            import subprocess
            def run(program, argument):
                subprocess.run([program, argument], check=True)
            def greet(program, argument):
                run(argument, program)
            greet("echo", "no-such-program")
            print("greeted")
        """
        },
        ("run(argument, program)", "run(program, argument)"),
        "FileNotFoundError",
        "greeted",
    ),
    Scenario(
        "result-key-missing",
        {
            "host.py": """
            class Actions:
                def start(self):
                    return {"ok": True, "already_done": False}
                def stop(self):
                    return {"ok": True, "already_done": False}
                def pause(self):
                    return {"ok": True}
            print([action(Actions())["already_done"] for action in (Actions.start, Actions.stop, Actions.pause)])
        """
        },
        ("True}", 'True, "already_done": True}'),
        "KeyError",
        "[False, False, True]",
    ),
    Scenario(
        "call-arguments-mismatch",
        {
            "host.py": """
            from concurrent.futures import ThreadPoolExecutor
            def add(first, second):
                return first + second
            print(ThreadPoolExecutor().submit(add, (20, 22)).result())
        """
        },
        ("(20, 22)", "20, 22"),
        "TypeError",
        "42",
    ),
    Scenario(
        "missing-member",
        {
            "prices.js": "module.exports = { toCents: (price) => price * 100 };",
            "host.js": 'const prices = require("./prices");\nconsole.log(prices.toCent(7));',
        },
        ("toCent(", "toCents("),
        "is not a function",
        "700",
    ),
    Scenario(
        "missing-export",
        {"prices.py": "TAX_RATE = 19", "host.py": "from prices import TAX_RATES as rate\nprint(rate * 100)"},
        ("TAX_RATES", "TAX_RATE"),
        "ImportError",
        "1900",
    ),
    Scenario(
        "default-computed-once",
        {
            "host.py": """
            import dataclasses, uuid
            @dataclasses.dataclass
            class Order:
                id: uuid.UUID = uuid.uuid4()
            print("shared" if Order().id == Order().id else "distinct")
        """
        },
        ("uuid.uuid4()", "dataclasses.field(default_factory=uuid.uuid4)"),
        "shared",
        "distinct",
    ),
    Scenario(
        "listener-never-removed",
        {
            "host.js": """
            const feed = new (require("events"))();
            const show = () => {};
            feed.on("post", show.bind(feed));
            feed.off("post", show.bind(feed));
            console.log(feed.emit("post") ? "heard" : "silent");
        """
        },
        (".bind(feed)", ""),
        "heard",
        "silent",
    ),
]


def outcome_of(project, rule, files):
    """What the host prints, and whether the rule reports it."""
    project.write(files)
    program = ["node", "host.js"] if "host.js" in files else [sys.executable, "host.py"]
    if shutil.which(program[0]) is None:
        pytest.skip("needs Node")
    done = subprocess.run(
        program,
        cwd=project.root,
        input="",
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | {"PYTHON": sys.executable},
    )
    return done.stdout + done.stderr, bool(project.found("scan", "--rule", rule))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.rule)
def test_the_trigger_fires_exactly_when_the_rule_does(project, scenario):
    broken = {name: dedent(text) for name, text in scenario.files.items()}
    output, is_reported = outcome_of(project, scenario.rule, broken)
    assert scenario.symptom in output
    assert is_reported

    output, is_reported = outcome_of(
        project, scenario.rule, {name: text.replace(*scenario.fix) for name, text in broken.items()}
    )
    assert scenario.healthy in output
    assert scenario.symptom not in output
    assert not is_reported

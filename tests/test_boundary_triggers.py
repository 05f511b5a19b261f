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

"""The steps of `action.yml`, run against local repositories with the payloads that GitHub sends."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest
import yaml
from project import ROOT, Project
from sources import EMPTY_LIST, FINE, GUARD, listed, paged
from tools import required

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_, INSTALL, CHECK = ACTION["runs"]["steps"]
ZEROS = "0" * 40


class Job(NamedTuple):
    code: int
    annotated: list[str]
    log: str
    summary: str


class Runner:
    """A checkout as actions/checkout makes it, and a runner's way of starting a composite step."""

    def __init__(self, origin, folder):
        self.origin, self.folder = origin, folder
        self.checkout = Project.create(folder / "workspace")
        self.checkout.git("remote", "add", "origin", origin.root.as_uri())
        self.steps = [CHECK]
        # Stands in for the install step, which one test runs for real.
        python = folder / "bughunt/bin/python"
        python.parent.mkdir(parents=True)
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)

    def run(self, name, event, commit, inputs=None, fetch=("--depth=1",), action_path=ROOT):
        self.checkout.git("fetch", "-q", "--no-tags", *fetch, "origin", commit)
        self.checkout.git("checkout", "-q", "--detach", "FETCH_HEAD")
        summary, payload = self.folder / "summary.md", self.folder / "event.json"
        summary.write_text("")
        payload.write_text(json.dumps(event))
        context = {f"inputs.{key}": (inputs or {}).get(key, each["default"]) for key, each in ACTION["inputs"].items()}
        context["steps.python.outputs.python-path"] = sys.executable
        given = {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": payload, "GITHUB_STEP_SUMMARY": summary}
        given |= {"GITHUB_ACTION_PATH": action_path, "RUNNER_TEMP": self.folder, "RUNNER_OS": "Linux"}
        for step in self.steps:
            own = {key: context[value.strip("${ }")] for key, value in step["env"].items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(
                command, cwd=self.checkout.root, env=os.environ | given | own, capture_output=True, text=True
            )
            assert step is CHECK or done.returncode == 0, done.stderr
        annotated = re.findall(r"^::\w+ file=([^,]+)", done.stdout, re.MULTILINE)
        return Job(done.returncode, annotated, done.stdout + done.stderr, summary.read_text())

    def pull_request(self, *arguments, files=None, **options):
        """GitHub's trial merge of `topic` into `main`, with a payload whose base is out of date."""
        origin = self.origin
        head = origin.commit(files) if files else origin.git("rev-parse", "topic")
        origin.git("checkout", "-q", "--detach", "main")
        origin.git("merge", "-q", "--no-ff", "topic", "-m", "trial")
        event = {"pull_request": {"base": {"sha": origin.git("rev-parse", "main~1")}, "head": {"sha": head}}}
        return self.run("pull_request", event, origin.git("rev-parse", "HEAD"), *arguments, **options)

    def push(self, branch, before, **more):
        after = self.origin.git("rev-parse", branch)
        event = {
            "ref": f"refs/heads/{branch}",
            "before": before,
            "after": after,
            "repository": {"default_branch": "main"},
        }
        return self.run("push", event | more, after)


@pytest.fixture
def runner(project, tmp_path):
    """`main` has an old bug, and gains another after `topic` leaves it. `topic` adds two, in two commits."""
    project.git("config", "uploadpack.allowFilter", "true")
    project.commit({"old.py": listed("olds"), "first.py": listed(guard=GUARD)})
    project.git("branch", "topic")
    project.commit({"theirs.py": listed("theirs")})
    project.git("checkout", "-q", "topic")
    project.commit({"first.py": listed()})
    project.commit({"shop/second.py": paged(), "old.py": listed("olds") + FINE})
    return Runner(project, tmp_path)


BOTH = ["first.py", "shop/second.py"]


def test_it_installs_from_its_own_checkout_and_checks_a_pull_request(runner, release, installer):
    shutil.rmtree(runner.folder / "bughunt")
    runner.steps = [INSTALL, CHECK]
    shadows = {f"{name}.py": "raise SystemExit(9)\n" for name in ("venv", "pip", "bughunt")}
    job = runner.pull_request(files=shadows, action_path=release.root)
    assert job[:2] == (1, BOTH), job.log
    assert re.search(r"### High\n\n- `first.py:\d`.*### Medium\n\n- `shop/second.py:2`", job.summary, re.DOTALL)


@pytest.mark.parametrize("fetch", [["--depth=1"], ["--depth=1", "--filter=blob:none"], []])
def test_a_pull_request_is_not_blamed_for_its_base(runner, fetch):
    job = runner.pull_request(fetch=fetch)
    assert job[:2] == (1, BOTH), job.log
    assert runner.checkout.git("rev-parse", "--is-shallow-repository") == str(bool(fetch)).lower()
    assert runner.checkout.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("name", "checked_out"), [("pull_request", "topic"), ("pull_request_target", "main")])
def test_a_checkout_of_another_commit_than_the_trial_merge(runner, name, checked_out):
    for _ in range(55):
        runner.origin.git("commit", "-q", "--allow-empty", "-m", "far from the merge base")
    sides = {
        side: {"sha": runner.origin.git("rev-parse", branch)} for side, branch in (("base", "main"), ("head", "topic"))
    }
    job = runner.run(name, {"pull_request": sides}, checked_out)
    assert job[:2] == (1, BOTH), job.log


def test_a_push_is_compared_with_what_was_there(runner):
    assert runner.push("topic", runner.origin.git("rev-parse", "topic~1"))[:2] == (0, ["shop/second.py"])


@pytest.mark.parametrize(("before", "forced"), [(ZEROS, False), ("1" * 40, True), ("1" * 40, False)])
def test_a_new_branch_or_a_force_push_is_compared_with_the_default_branch(runner, before, forced):
    job = runner.push("topic", before, forced=forced)
    assert job[:2] == (1, BOTH), job.log


def test_a_force_push_to_the_default_branch(runner):
    before = runner.origin.git("rev-parse", "topic")
    assert runner.push("main", before, forced=True)[:2] == (1, ["theirs.py"])


@pytest.mark.parametrize("before", [ZEROS, "1" * 40])
def test_with_no_base_every_file_is_checked_and_the_summary_says_so(runner, before):
    job = runner.push("main", before)
    assert job[:2] == (1, ["old.py", "theirs.py"])
    assert "very file was checked" in job.summary


def test_a_deleted_branch_and_an_event_that_names_no_change(runner):
    assert runner.push("topic", "1" * 40, after=ZEROS)[:2] == (0, [])
    assert runner.run("schedule", {}, "main")[:2] == (1, ["old.py", "theirs.py"])


def test_a_merge_group(runner):
    base, head = runner.origin.git("rev-parse", "topic~2", "topic").split()
    assert runner.run("merge_group", {"merge_group": {"base_sha": base, "head_sha": head}}, head)[:2] == (1, BOTH)


def test_a_base_that_cannot_be_fetched_fails_in_plain_sight(runner):
    job = runner.run("merge_group", {"merge_group": {"base_sha": "1" * 40, "head_sha": "2" * 40}}, "topic")
    assert job.code == 2
    assert re.search(r"^::error title=.*fetch-depth", job.log, re.MULTILINE)
    assert "could not check" in job.summary


def test_inputs(runner):
    inputs = {
        "fail-on": "medium",
        "paths": "shop\n\nold.py\n",
        "sarif-file": "out/a.sarif",
        "json-file": "a.json",
        "previous": "a.json",
    }
    assert runner.pull_request(inputs)[:2] == (1, ["shop/second.py"])
    assert len(json.loads((runner.checkout.root / "out/a.sarif").read_text())["runs"][0]["results"]) == 1
    job = runner.pull_request(inputs | {"fail-on": "never"})
    assert (job.code, "0 new, 1 still open, 0 fixed" in job.summary) == (0, True)


def test_a_pull_request_cannot_silence_itself_unseen(runner):
    files = {
        "bughunt.toml": f'exclude = ["shop"]\n[rules]\n{EMPTY_LIST} = "off"\n',
        "bughunt-baseline.json": runner.origin.run("baseline").stdout,
    }
    job = runner.pull_request(files=files | {"z.py": paged("z", comment="  # bughunt: ignore[unordered-pagination]")})
    assert job[:2] == (1, [*BOTH, "z.py"])
    assert all(text in job.summary for text in ("edits bughunt.toml", "edits bughunt-baseline.json", "no reason given"))


def test_the_bases_settings_apply(runner):
    runner.origin.git("checkout", "-q", "main")
    runner.origin.commit({"bughunt.toml": 'exclude = ["shop"]\nfail-on = "critical"\n'})
    assert runner.pull_request()[:2] == (0, ["first.py"])


def test_names_and_inputs_stay_text(runner):
    odd = '$(touch${IFS}ran)`touch${IFS}ran`";touch${IFS}ran;"'
    runner.origin.git("checkout", "-q", "-b", odd)
    runner.origin.commit({f"{odd}.py": paged("odds")})
    runner.origin.git("branch", f"base{odd}", "main")
    assert f"{odd}.py" in runner.push(odd, ZEROS, repository={"default_branch": f"base{odd}"}).annotated
    assert runner.run("schedule", {}, f"refs/heads/{odd}", {"paths": f"{odd}.py", "sarif-file": odd}).annotated == [
        f"{odd}.py"
    ]
    assert not list(runner.folder.rglob("ran"))
    assert not any("${{" in step["run"] for step in (INSTALL, CHECK))


def test_the_action_fits_githubs_schema():
    subprocess.run(
        [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions", ROOT / "action.yml"],
        check=True,
    )


def test_actionlint_accepts_the_documented_workflows_and_the_steps(project):
    actionlint = required(shutil.which("actionlint"), "actionlint")
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github-action.md").read_text(), re.DOTALL)
    workflows = [re.sub(r"\S+/bughunt@\S+", "./", text) for text in examples]
    # actionlint does not read a composite action's steps, so they are also given to it as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows.append(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}))
    project.write({f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)})
    project.write({"action.yml": (ROOT / "action.yml").read_bytes()})
    done = subprocess.run([actionlint], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, len(workflows) > 1) == (0, True), done.stdout + done.stderr

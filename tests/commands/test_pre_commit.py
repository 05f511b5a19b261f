"""The hook under the real pre-commit and real git commands."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from project import BUGHUNT, ROOT, Project
from sources import FINE, GUARD, listed, paged

CONFIG = ".pre-commit-config.yaml"
PRE_COMMIT = f"{shlex.quote(sys.executable)} -m pre_commit"
BUGGY, GUARDED = listed(), listed(guard=GUARD)


@pytest.fixture(autouse=True)
def own_store(isolated_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "store"))


def configure(project, **overrides):
    """The published hook, run from the environment under test so that no test waits for an install."""
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook |= {"language": "system", "entry": hook["entry"].replace("bughunt", shlex.join(BUGHUNT), 1), **overrides}
    project.write({CONFIG: yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]})})


def shell(project, command):
    """The exit code, the files in which findings were shown, and all that was printed."""
    done = subprocess.run(
        command, shell=True, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode, sorted(re.findall(r"^  (\S+):\d+ — ", done.stdout, re.MULTILINE)), done.stdout


def expect(project, command, code, *paths):
    *verdict, output = shell(project, command)
    assert verdict == [code, list(paths)], output
    return output


@pytest.fixture
def hooked(project):
    configure(project)
    project.commit({"old.py": listed("olds"), "a.py": GUARDED, "b.py": FINE, "tests/helper.py": BUGGY})
    expect(project, f"{PRE_COMMIT} install -t pre-commit -t pre-push -t pre-merge-commit", 0)
    return project


def unchecked_commit(project, files):
    project.write(files)
    expect(project, "git add -A && git commit -qnm unchecked", 0)


def test_four_lines_install_it_and_it_blocks_a_first_commit(project, release, installer):
    revision = release.git("rev-parse", "HEAD")
    project.write(
        {"a.py": BUGGY, CONFIG: f"repos:\n- repo: {release.root}\n  rev: {revision}\n  hooks:\n  - id: bughunt\n"}
    )
    expect(project, f"{PRE_COMMIT} install && git add -A && git commit -m first", 1, "a.py")


def test_a_partly_staged_file(hooked):
    for staged, on_disk, verdict in ((BUGGY, GUARDED, [1, "a.py"]), (GUARDED + FINE, BUGGY, [0])):
        hooked.write({"a.py": staged})
        hooked.git("add", "a.py")
        hooked.write({"a.py": on_disk})
        expect(hooked, "git commit -m change", *verdict)


def test_commit_all_and_commit_of_a_path(hooked):
    hooked.write({"a.py": BUGGY, "old.py": listed("olds") + FINE, "untracked.py": BUGGY})
    expect(hooked, "git commit -am change", 1, "a.py")
    expect(hooked, "git commit -m change a.py", 1, "a.py")
    expect(hooked, "git add a.py && git commit -m change old.py", 0)


def test_a_finding_that_does_not_block_is_shown(hooked):
    hooked.write({"b.py": paged()})
    expect(hooked, "git commit -am change", 0, "b.py")


def test_a_commit_that_only_deletes_is_checked(hooked):
    server = "const io = require('socket.io')(3000);\nio.on('connection', (socket) => socket.on('EVENT', () => {}));\n"
    client = (
        "import { io } from 'socket.io-client';\nconst socket = io();\nsocket.emit('chat');\nsocket.emit('vote');\n"
    )
    unchecked_commit(
        hooked, {"client.js": client, **{f"{name}.js": server.replace("EVENT", name) for name in ("chat", "vote")}}
    )
    assert "event-never-heard" in expect(hooked, "git rm -q chat.js && git commit -m change", 0, "client.js")


def test_a_linked_worktree(hooked, tmp_path):
    hooked.git("worktree", "add", "-q", "../linked")
    linked = Project(tmp_path / "linked")
    linked.write({"a.py": BUGGY})
    expect(linked, "git commit -am change", 1, "a.py")


def test_a_merge_answers_only_for_what_neither_parent_had(hooked):
    hooked.git("checkout", "-q", "-b", "topic")
    unchecked_commit(hooked, {"theirs.py": listed("theirs"), "b.py": "x = 1\n"})
    hooked.git("checkout", "-q", "main")
    unchecked_commit(hooked, {"b.py": "x = 2\n"})
    expect(hooked, "git merge topic", 1)
    hooked.write({"b.py": listed("resolutions")})
    expect(hooked, "git commit -am merge", 1, "b.py")
    hooked.write({"b.py": "x = 3\n"})
    expect(hooked, "git commit -am merge", 0)
    expect(hooked, "git reset -q --hard HEAD~2", 0)
    assert "bughunt:" in expect(hooked, "git merge --no-ff topic -m merge", 0)


def test_a_range_and_a_push(hooked):
    expect(hooked, "git clone -q --bare . ../remote.git && git remote add origin ../remote.git && git fetch -q", 0)
    unchecked_commit(hooked, {"a.py": BUGGY})
    unchecked_commit(hooked, {"old.py": listed("olds") + FINE})
    expect(hooked, f"{PRE_COMMIT} run --from-ref HEAD~2 --to-ref HEAD", 1, "a.py")
    expect(hooked, f"{PRE_COMMIT} run -s HEAD^ -o HEAD", 0)
    expect(hooked, "git push origin main", 1, "a.py")


def test_all_files_checks_the_files_and_a_baseline_lets_old_code_in(hooked):
    expect(hooked, f"{PRE_COMMIT} run", 0)
    expect(hooked, f"{PRE_COMMIT} run --all-files", 1, "old.py")
    expect(hooked, f"{PRE_COMMIT} run --files old.py", 1, "old.py")
    expect(hooked, f"{shlex.join(BUGHUNT)} baseline > bughunt-baseline.json", 0)
    assert "1 in the baseline" in expect(hooked, f"{PRE_COMMIT} run --all-files", 0)
    hooked.write({"a.py": BUGGY})
    expect(hooked, f"{PRE_COMMIT} run --all-files", 1, "a.py")


def test_the_users_arguments_and_filters_apply(hooked):
    configure(hooked, args=["--fail-on", "medium"], exclude="^a")
    unchecked_commit(hooked, {})
    hooked.write({"a.py": BUGGY, "b.py": paged()})
    expect(hooked, "git commit -am change", 1, "b.py")
    assert "kept 1 changed source file from being checked" in expect(hooked, "git commit -m change a.py", 0)


def test_a_file_name_that_looks_like_an_option(hooked):
    hooked.write({"-h.py": BUGGY})
    expect(hooked, "git add -A && git commit -m change", 1, "-h.py")


@pytest.mark.parametrize("command", ["diff --staged", "pre-commit"])
def test_a_plain_git_hook(project, command):
    project.commit({"shop/a.py": GUARDED, "b.py": FINE})
    project.write(
        {".git/hooks/pre-commit": f"#!/bin/sh\nexec {shlex.join(BUGHUNT)} {command}\n", "shop/a.py": BUGGY, "b.py": ""}
    )
    os.chmod(project.root / ".git/hooks/pre-commit", 0o755)
    expect(project, "cd shop && git commit -am change", 1, "shop/a.py")
    expect(project, "git commit -m change shop", 1, "shop/a.py")
    expect(project, "git commit -m change b.py", 0)
    expect(project, "git add shop && git commit -m change", 1, "shop/a.py")

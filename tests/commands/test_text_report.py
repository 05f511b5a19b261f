import os
import pty
import re
import subprocess
import sys
import termios

import pytest
from project import BUGHUNT, Project
from sources import CRASHING_RULE, FINE, ORDERED, PAGING, listed, paged


def test_findings_are_grouped_worst_first_and_the_tree_check_is_last(project):
    base = project.commit({"README": ""})
    project.write({"a.py": paged(), "b.py": listed()})
    shape = rf"""bughunt: {base[:7]}\.\.work tree, 2 files; seams: sql \(2\).*

HIGH
  b\.py:\d — .+ \[empty-in-list\]
    trigger: .+
(    see .+\n)*
MEDIUM
  a\.py:2 — .+ \[unordered-pagination\]
    trigger: .*orders.*

2 findings: 1 high, 1 medium\.
Tree: 2 files with uncommitted changes, as this run found it\.
"""
    shown = project.run("diff").stdout
    assert re.fullmatch(shape, shown), shown


def test_the_json_report_has_the_contracts_fields(project):
    base, head = project.commit({}), project.commit({"a.py": paged()})
    report = project.report("diff", "HEAD~1..HEAD")
    assert (report["version"], report["compared"]) == (1, {"base": base, "head": head})
    assert (report["seams"]["sql"], report["skipped"]) == (["a.py"], [])
    assert report["tree"] == {"clean": True, "unchanged": True}
    [finding] = report["findings"]
    expected = {"rule": PAGING, "seam": "sql", "severity": "medium", "path": "a.py", "line": 2, "end_line": 2}
    assert finding.items() >= expected.items()
    assert finding.keys() - expected.keys() == {"column", "message", "trigger", "related", "fingerprint"}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [("", 0), ("--fail-on medium", 1), ("--fail-on low", 1), ("--fail-on never", 0), ("--require-clean", 1)],
)
def test_exit_code(project, arguments, code):
    project.write({"a.py": paged()})
    assert project.run("diff", *arguments.split()).returncode == code


def test_a_long_report_shrinks_to_its_budget_and_still_names_every_finding(project):
    project.write({"a.py": "".join(paged(f"t{number}") for number in range(60))})
    shown = project.run("diff").stdout
    assert len(shown.split()) <= 520
    assert len(re.findall(r"^  a\.py:\d+ ", shown, re.MULTILINE)) == 60
    assert project.run("diff", "--all").stdout.count("trigger:") == 60


def test_a_remedy_is_shown_only_on_request(project):
    project.write({"a.py": paged()})
    assert "remedy:" not in project.run("diff").stdout
    assert "remedy:" in project.run("diff", "--suggest").stdout


@pytest.mark.parametrize(("environment", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(project, environment, is_coloured):
    project.write({"a.py": paged()})
    reader, terminal = pty.openpty()
    subprocess.run(
        [*BUGHUNT, "diff"], cwd=project.root, stdout=terminal, env=os.environ | {"TERM": "xterm"} | environment
    )
    shown = os.read(reader, 10_000)
    os.close(reader), os.close(terminal)
    assert b"a.py:2" in shown
    assert (b"\x1b[" in shown) is is_coloured


def test_a_long_scan_shows_its_progress_on_a_terminal(project, tmp_path):
    Project(tmp_path).write(
        {"own/slow.py": CRASHING_RULE.replace('raise KeyError("oops")', "return __import__('time').sleep(0.03) or []")}
    )
    project.write({f"m{number}.py": FINE for number in range(100)})
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    done = subprocess.run(
        [*BUGHUNT, "scan", "--rules", "../own"], cwd=project.root, stdout=subprocess.PIPE, stderr=terminal
    )
    os.close(terminal)
    assert b"/100" in os.read(reader, 10_000)
    assert b"/100" not in done.stdout
    os.close(reader)


def test_one_sentence_tells_the_change_since_the_last_run_on_this_branch(project):
    project.commit({"README": ""})
    project.write({"a.py": paged(), "b.py": paged("users")})
    assert "Since" not in project.run("diff").stdout
    project.write({"a.py": ORDERED, "c.py": paged("carts")})
    assert "Since the last run: 1 new, 1 still open, 1 fixed." in project.run("diff").stdout
    project.run("diff", "--", "b.py")
    assert "0 new, 2 still open" in project.run("diff").stdout, "a narrower run is remembered apart"
    project.commit({})
    assert "0 new, 0 still open, 0 fixed." in project.run("diff").stdout, "committing a bug does not fix it"
    project.git("checkout", "-q", "-b", "other")
    assert "Since" not in project.run("diff").stdout


def test_a_plain_diff_imports_nothing_that_only_other_features_need(project):
    project.write({"a.py": FINE})
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *BUGHUNT[1:], "diff"], cwd=project.root, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bughunt.engine.hunt" in imported
    unneeded = {"unidiff", "sqlglot", "tqdm", "importlib.metadata", "multiprocessing", "bughunt.engine.settings_file"}
    assert not imported & {*unneeded, "bughunt.reports.columns", "bughunt.snapshots.github_events"}

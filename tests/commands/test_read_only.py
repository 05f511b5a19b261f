"""A run changes nothing, starts none of the repository's programs, and is deaf to git's settings."""

import os
import subprocess
import sys

from sources import FINE, ORDERED, PAGING, paged


def test_no_byte_changes_in_the_work_tree_or_in_git(project, tmp_path):
    project.commit({"a.py": ORDERED, "touched.py": FINE})
    project.commit({"b.py": paged("users")})
    project.write({"a.py": paged(), "new.py": FINE})
    os.utime(project.root / "touched.py", (1, 1))  # A stale index tempts git to refresh it.
    (tmp_path / "a.patch").write_text(project.git("diff-tree", "-p", "HEAD") + "\n")
    before = project.contents()
    for command in (
        "diff",
        "diff --staged",
        "diff HEAD~1",
        "diff --patch ../a.patch",
        "scan",
        "seams",
        "baseline",
        "pre-commit",
    ):
        assert project.run(*command.split()).returncode == 0, command
    assert project.run("diff", BUGHUNT_CACHE_DIR=str(project.root / "cache")).returncode == 0
    assert project.contents() == before


def test_git_settings_change_nothing_and_start_nothing(project, tmp_path):
    project.commit({"main.py": ORDERED, "touched.py": FINE, ".gitattributes": "*.py -diff filter=own diff=own\n"})
    project.write({"main.py": paged(), "né w.py": paged("users")})
    os.utime(project.root / "touched.py", (1, 1))
    expected = project.report("diff")
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    program.chmod(0o755)
    for key in (
        "diff.external",
        "diff.own.textconv",
        "core.fsmonitor",
        "core.pager",
        "filter.own.clean",
        "filter.own.process",
    ):
        project.git("config", key, str(program))
    for pair in (
        "diff.noprefix true",
        "diff.mnemonicPrefix true",
        "color.ui always",
        "status.showUntrackedFiles no",
        "status.renames copies",
        "status.branch true",
        "core.quotePath true",
        "core.abbrev 4",
        "filter.own.required true",
    ):
        project.git("config", *pair.split())
    assert project.report("diff", GIT_DIFF_OPTS="-u9", LANGUAGE="de") == expected
    assert len(expected["findings"]) == 2
    assert not (tmp_path / "started").exists()


def test_python_dash_m_imports_nothing_from_the_repository_under_review(project):
    project.write({"a.py": paged(), **{f"{name}.py": "raise SystemExit(9)\n" for name in ("argparse", "termcolor")}})
    done = subprocess.run([sys.executable, "-m", "bughunt", "diff"], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, PAGING in done.stdout) == (0, True)


def test_a_tree_that_changes_during_the_run_is_reported(project, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/editing.py").write_text(
        "from bughunt.api import Seam, Severity, ir, rule\n"
        "@rule(seam=Seam.SQL, severity=Severity.LOW, on=ir.Module)\n"
        "def editing(module, repo):\n"
        "    open('a.py', 'a').write('# more')\n"
        "    return []\n"
    )
    project.write({"a.py": FINE})
    assert project.report("diff", "--rules", "../own")["tree"] == {"clean": False, "unchanged": False}

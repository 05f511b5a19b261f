import os
import subprocess
from difflib import unified_diff

import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import Project
from sources import EMPTY_LIST, FINE, GUARD, ORDERED, PAGING, assert_could_not_check, listed, paged, paths_in
from unidiff import PatchSet

from bughunt.snapshots.hunks import applied

FILLER = "".join(f"LIMIT_{number} = {number}\n" for number in range(20))
BEFORE = {"shop/a b.py": FILLER + ORDERED, "old.py": FILLER + paged("olds"), "gone.py": FINE, "logo.png": b"\0a"}
AFTER = {
    "shop/a b.py": FILLER + paged(),
    'né "w".py': paged("news").rstrip(),
    "old.py": None,
    "moved.py": FILLER + paged("olds") + "X = 1\n",
    "gone.py": None,
    "empty.py": "",
    "logo.png": b"\0b",
}
EXPECTED = [(PAGING, 'né "w".py', 2), (PAGING, "shop/a b.py", 22)]


@pytest.fixture
def changed(project):
    project.commit(BEFORE)
    project.commit(AFTER, "Subject\n\n--- not a diff\n@@ -1 +1 @@")
    return project


def output_of(project, command):
    return subprocess.run(command, shell=True, cwd=project.root, capture_output=True).stdout


@pytest.mark.parametrize(
    "command",
    [
        "git diff HEAD~1",
        "git diff HEAD~1 --no-prefix",
        "git diff HEAD~1 -U0 --binary",
        "git diff HEAD~1 --no-renames --color",
        "git -c diff.mnemonicPrefix -c core.quotePath=false diff HEAD~1",
        "git diff HEAD~1 | sed 's/$/\\r/'",
        "git format-patch -1 --stdout",
        "git show",
        "git worktree add -q ../old HEAD~1; cd ..; diff -ruN -x .git old project",
    ],
)
def test_each_kind_of_patch_whether_or_not_the_tree_has_it(changed, tmp_path, command):
    (tmp_path / "a.patch").write_bytes(output_of(changed, command))
    for commit in ("HEAD", "HEAD~1"):
        changed.git("checkout", "-q", "--detach", commit)
        report = changed.report("diff", "--patch", "../a.patch")
        assert ([(f["rule"], f["path"], f["line"]) for f in report["findings"]], report["skipped"]) == (EXPECTED, [])


def test_a_series_is_judged_by_where_it_ends(project):
    base = project.commit({"a.py": FINE})
    project.commit({"a.py": FINE + paged() + paged("users")})
    project.commit({"a.py": None, "b.py": FINE + ORDERED + paged("users")})
    series = project.git("format-patch", base, "--stdout")
    for commit in ("HEAD", base):
        project.git("checkout", "-q", "--detach", commit)
        assert project.found("diff", "--patch", "-", stdin=series) == [(PAGING, "b.py", 6)]


def test_a_backup_copy_in_a_plain_folder(tmp_path):
    folder = Project(tmp_path)
    folder.write({"a.py.orig": listed(guard=GUARD), "a.py": listed()})
    report = folder.report("diff", "--patch", "-", stdin=output_of(folder, "diff -u a.py.orig a.py").decode())
    assert ([(f["rule"], f["path"]) for f in report["findings"]], report["skipped"]) == ([(EMPTY_LIST, "a.py")], [])


def test_a_file_with_a_bom_and_crlf(project, tmp_path):
    before, after = (b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() for text in (ORDERED, paged()))
    project.commit({"a.py": before})
    project.write({"a.py": after})
    (tmp_path / "a.patch").write_bytes(output_of(project, "git diff"))
    report = project.report("diff", "--patch", "../a.patch")
    assert (len(report["findings"]), report["skipped"]) == (1, [])


def test_a_tree_that_has_drifted(changed):
    patch = changed.git("diff", "HEAD~1", "--", "shop")
    changed.write({"shop/a b.py": FINE + FILLER + ORDERED})
    assert changed.found("diff", "--patch", "-", stdin=patch) == [(PAGING, "shop/a b.py", 24)]
    changed.write({"shop/a b.py": FINE})
    report = changed.report("diff", "--patch", "-", stdin=patch)
    assert (report["findings"][0]["line"], report["skipped"]) == (22, []), "git still holds the patch's base"
    report = changed.report("diff", "--patch", "-", stdin=patch.replace("\nindex ", "\nindex 0"))
    assert (report["findings"][0]["line"], "does not fit" in report["skipped"][0]["reason"]) == (22, True)


def test_with_no_repository_the_hunks_are_checked_and_the_report_says_so(project, tmp_path):
    steps = "".join(f"      step{number}();\n" for number in range(9))
    script = f"export class Shop {{\n  async page(db, n) {{\n    if (n) {{\n{steps}    }}\n@@    if (n) {{\n{steps}    }}\n  }}\n}}\n"
    method = "class Shop:\n    def page(self, db, n):\n" + "        step()\n" * 9 + "@@" + "        step()\n" * 9
    project.commit({"a.ts": script.replace("@@", ""), "a.py": method.replace("@@", "")})
    query = "db.execute('SELECT id FROM orders LIMIT 20 OFFSET ?', [n])"
    project.write(
        {
            "a.ts": script.replace("@@", f"    return {query};\n"),
            "a.py": method.replace("@@", f"        rows = {query}\n"),
        }
    )
    (tmp_path / "nowhere").mkdir()
    nowhere, patch = Project(tmp_path / "nowhere"), project.git("diff")
    assert nowhere.found("diff", "--patch", "-", "--rule", PAGING, stdin=patch) == [
        (PAGING, "a.py", 12),
        (PAGING, "a.ts", 14),
    ]
    assert "no repository, so only what the hunks show" in nowhere.run("diff", "--patch", "-", stdin=patch).stdout


def test_source_that_the_patch_gives_as_binary_is_named(project):
    project.commit({"a.py": ORDERED, ".gitattributes": "a.py -diff\n"})
    project.write({"a.py": paged()})
    assert_could_not_check(project.run("diff", "--patch", "-", stdin=project.git("diff")), "a.py", "--text")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "is empty"),
        ("<html>Not Found</html>", "not a unified diff"),
        ("1c1\n< a\n---\n> b\n", "not a unified diff"),
        ("--- a/a.py\n+++ b/a.py\n@@ -1,5 +1,5 @@\n-a\n+b\n", "damaged"),
        ("diff --git a/a.py b/a.py\nindex 1234567..89abcde 100644\n", "damaged"),
        ("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n+c\n", "damaged"),
        ("diff --cc a.py\n", "combined diff"),
        ("--- a/a.py\n+++ b/a.py\n@@ -9999999999 +9999999999 @@\n-a\n+b\n", "past line"),
    ],
)
def test_text_that_is_not_a_usable_diff(project, text, phrase):
    assert_could_not_check(project.run("diff", "--patch", "-", stdin=text), phrase)


def test_a_pull_request_comes_through_gh(changed, tmp_path):
    (tmp_path / "a.patch").write_bytes(output_of(changed, "git diff HEAD~1"))
    gh = tmp_path / "gh"
    gh.write_text(
        f'#!/bin/sh\n[ "$*" = "pr diff 7 --color never" ] && exec cat {tmp_path}/a.patch\necho HTTP 406 >&2\nexit 1\n'
    )
    gh.chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert paths_in(changed.found("diff", "--pr", 7, PATH=path)) == paths_in(EXPECTED)
    assert_could_not_check(changed.run("diff", "--pr", 8, PATH=path), "HTTP 406", "gh pr checkout 8")


lines = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n"]), max_size=20)


@given(lines, lines, st.integers(0, 3))
def test_hunks_lead_from_either_version_to_the_other(old, new, context):
    series = [list(file) for file in PatchSet(list(unified_diff(old, new, "a", "b", n=context)))]
    assert applied("".join(old), series, backwards=False).text == "".join(new)
    assert applied("".join(new), series, backwards=True).text == "".join(old)


def test_a_plain_diff_that_lost_its_last_line_end(project):
    text = "--- a/a.sql\n+++ b/a.sql\n@@ -1 +1 @@\n-SELECT 1;\n+SELECT a FROM t WHERE a = NULL;"
    assert "null-comparison" in project.run("diff", "--patch", "-", stdin=text).stdout

import codecs
import json
import subprocess
import sys

import pytest
from project import BUGHUNT

BUGGY = """\
import requests


def rates(url):
\treply = requests.get(url)  # café
\treturn reply.json()


def cancel(cur, ids):
\tcur.execute("DELETE FROM orders WHERE id IN %s", (tuple(ids),))"""
FIXED = BUGGY.replace("get(url)", "get(url, timeout=10)").replace("\tcur.execute", "\tif ids:\n\t\tcur.execute")
SPELLINGS = {
    "no last line end": lambda text: text.encode(),
    "CRLF and a BOM": lambda text: codecs.BOM_UTF8 + f"{text}\n".replace("\n", "\r\n").encode(),
    "mixed line ends": lambda text: f"{text}\n".replace("\n", "\r\n", 5).encode(),
    "Latin-1": lambda text: f"# coding: latin-1\n{text}\n".encode("latin-1"),
}


def fix_and_apply(project, *arguments):
    patch = subprocess.run([*BUGHUNT, "fix", *arguments], cwd=project.root, capture_output=True).stdout
    subprocess.run(["git", "apply"], input=patch, cwd=project.root, check=True, capture_output=True)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_patch_keeps_the_files_own_bytes_and_a_second_run_prints_nothing(project, spelling):
    path = 'shop/my "rätes".py'
    project.write({path: SPELLINGS[spelling](BUGGY)})
    fix_and_apply(project)
    assert (project.root / path).read_bytes() == SPELLINGS[spelling](FIXED)
    again = project.run("fix")
    assert (again.returncode, again.stdout) == (0, "")


def test_fix_writes_nothing(project):
    project.commit({"README": ""})
    project.write({"shop.py": BUGGY})
    before = project.contents()
    assert project.run("fix", "--with-tests").stdout
    assert project.contents() == before


def test_only_new_findings_of_the_chosen_rules_are_fixed_unless_it_scans(project):
    project.commit({"old.py": BUGGY})
    project.write({"new.py": BUGGY})
    patch = project.run("fix", "--rule", "no-timeout").stdout
    assert "timeout=10" in patch and "old.py" not in patch and "if ids" not in patch
    assert "old.py" in project.run("fix", "--scan").stdout


def test_a_remedy_that_depends_on_intent_is_left_to_the_author(project):
    project.write({"shop.py": BUGGY.replace("id IN", "id NOT IN")})
    done = project.run("fix", "--rule", "empty-in-list")
    assert (done.returncode, done.stdout) == (1, "")
    assert "shop.py:10 [empty-in-list] is left alone: with nothing to leave out" in done.stderr


def test_an_edit_that_brings_in_another_finding_is_not_printed(project):
    rule = '''
        from bughunt.api import Finding, Seam, Severity, ir, rule

        @rule(seam=Seam.ERRORS, severity=Severity.LOW, on=ir.Call)
        def literal_timeout(call, repo):
            """Timeouts come from the settings."""
            if call.argument(None, "timeout"):
                yield Finding(call, "the timeout is a literal", "any call", "use the setting", "timeout")
    '''
    project.write({"shop.py": BUGGY, "../own/literal_timeout.py": rule})
    done = project.run("fix", "--rules", project.root.parent / "own")
    assert "timeout=10" not in done.stdout and "if ids" in done.stdout
    assert "after the edit the timeout is a literal [literal-timeout]" in done.stderr


def sarif_edits(document):
    fixes = (fix for result in document["runs"][0]["results"] for fix in result["fixes"])
    for each in (each for fix in fixes for change in fix["artifactChanges"] for each in change["replacements"]):
        region = each["deletedRegion"]
        yield (
            region["startLine"],
            region["startColumn"],
            region["endLine"],
            region["endColumn"],
            each["insertedContent"]["text"],
        )


def rdjson_edits(document):
    for each in (each for diagnostic in document["diagnostics"] for each in diagnostic["suggestions"]):
        yield *each["range"]["start"].values(), *each["range"]["end"].values(), each["text"]


@pytest.mark.parametrize(("name", "edits_in"), [("sarif", sarif_edits), ("rdjson", rdjson_edits)])
def test_formats_carry_the_same_edits_on_request(project, name, edits_in):
    project.write({"shop.py": BUGGY})
    text, lines = BUGGY, BUGGY.splitlines(keepends=True)
    edits = edits_in(json.loads(project.run("diff", "--suggest", "--format", name).stdout))
    for line, column, end_line, end_column, new in sorted(edits, reverse=True):
        start, end = (len("".join(lines[: n - 1])) + at - 1 for n, at in ((line, column), (end_line, end_column)))
        text = text[:start] + new + text[end:]
    assert text == FIXED
    assert "timeout=10" not in project.run("diff", "--format", name).stdout


@pytest.mark.parametrize("name", ["text", "json", "github", "sarif", "gitlab", "rdjson", "markdown"])
def test_every_format_has_the_remedy_only_on_request(project, name):
    project.write({"shop.py": BUGGY})
    assert "skip the query when" in project.run("diff", "--suggest", "--format", name).stdout
    assert "skip the query when" not in project.run("diff", "--format", name).stdout


def test_a_plain_diff_imports_nothing_of_the_fixers(project):
    project.write({"shop.py": BUGGY})
    command = [sys.executable, "-X", "importtime", *BUGHUNT[1:], "diff", "--suggest"]
    imported = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stderr
    assert "bughunt.engine.hunt" in imported
    assert "bughunt.fixes" not in imported and "libcst" not in imported


def test_the_fix_of_an_empty_list_does_not_hide_an_injection(project):
    project.write(
        {
            "a.py": 'def load(db, ids):\n    return db.execute("SELECT * FROM t WHERE id IN (" + ",".join(str(i) for i in ids) + ")")\n'
        }
    )
    patch = project.run("fix").stdout
    assert """(", ".join(["%s"] * len(ids)) or "NULL") + ")", list(ids))""" in patch

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt
from sources import FINE, PAGING, listed, paged
from tools import required

from bughunt.cli.options import FORMATS
from bughunt.reports.markdown import escaped

ODD_NAME = "a, b: 100%.py"
WIDE = 'def page(db, n):\n    return "😀数", db.execute("SELECT id FROM orders LIMIT 20 OFFSET %s", [n])\n'


@pytest.fixture
def rendered(project):
    project.write(
        {ODD_NAME: WIDE, "high.py": listed(), "binary.py": b"\0", "quiet.py": "# bughunt: ignore[other] why not\n"}
    )
    return lambda name: project.run("diff", "--format", name).stdout


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_findings_skipped_files_and_added_suppressions(rendered, name):
    shown = rendered(name)
    assert all(text in shown for text in (PAGING, "high.py", "binary.py", "quiet.py", "why not"))


@pytest.mark.parametrize(("name", "unit"), [("json", "utf-32-le"), ("sarif", "utf-16-le"), ("rdjson", "utf-8")])
def test_columns_are_in_the_formats_own_unit(project, name, unit):
    columns = []
    for text in (WIDE.replace("😀数", ""), WIDE):
        project.write({"a.py": text})
        columns.append(
            int(re.search(r'"(?:column|startColumn)": (\d+)', project.run("diff", "--format", name).stdout)[1])
        )
    assert columns[1] - columns[0] == len("😀数".encode(unit)) // len("a".encode(unit))


def test_sarif_fits_the_schema(rendered):
    schema = Path(required(os.environ.get("SARIF_SCHEMA"), "the SARIF 2.1.0 schema at $SARIF_SCHEMA"))
    jsonschema.validate(json.loads(rendered("sarif")), json.loads(schema.read_bytes()))


def test_sarif_has_what_code_scanning_needs(rendered):
    [run] = json.loads(rendered("sarif"))["runs"]
    assert [result["level"] for result in run["results"]] == ["error", "warning"]
    result = run["results"][1]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == PAGING
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%20b%3A%20100%25.py"
    assert list(result["partialFingerprints"]) == ["bughunt/v1"]


def test_gitlab_keeps_twins_apart(project):
    project.write({"a.py": paged() + paged()})
    issues = json.loads(project.run("diff", "--format", "gitlab").stdout)
    assert [(each["severity"], each["location"]) for each in issues] == [
        ("major", {"path": "a.py", "lines": {"begin": line}}) for line in (2, 4)
    ]
    assert issues[0]["fingerprint"] != issues[1]["fingerprint"]


def test_rdjson_has_no_keys_of_its_own(rendered):
    document = json.loads(rendered("rdjson"))
    assert document.keys() == {"source", "diagnostics"}
    assert all(each.keys() == {"message", "location", "severity", "code"} for each in document["diagnostics"])
    assert [each["severity"] for each in document["diagnostics"]] == ["ERROR", "WARNING", "INFO", "INFO"]


def test_github_encodes_properties_and_messages(rendered):
    error, warning = rendered("github").splitlines()[:2]
    assert error.startswith("::error file=high.py,line=")
    assert re.match(
        r"::warning file=a%2C b%3A 100%25\.py,line=2,endLine=2,col=\d+,endColumn=\d+,title=[^:,]+::.+%0Atrigger: ",
        warning,
    )


def test_github_annotates_the_worst_ten_of_a_level_and_logs_all(project):
    project.write({"a.py": "".join(listed(f"t{number}") for number in range(12)), "z.py": paged()})
    project.write({"bughunt.toml": f'[rules]\n{PAGING} = "critical"\n'})
    shown = project.run("diff", "--format", "github").stdout
    assert re.findall(r"^::error file=(\w)", shown, re.MULTILINE) == ["z", *"a" * 9]
    assert "3 annotations left out" in shown
    assert shown.count("\n    trigger: ") == 13


def test_no_name_or_comment_becomes_a_workflow_command(project):
    comment = "  # bughunt: ignore[other] ##[error]x\r::error::y"
    project.write(
        {
            name: paged(comment=comment)
            for name in ("::error::a.py", " ::group::b.py", "c\n::error::.py", "##[error]d.py")
        }
    )
    shown = project.run("diff", "--format", "github").stdout
    commands = [line for line in shown.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == 8
    assert all(line.startswith("::warning file=") for line in commands)
    assert "##[" not in shown


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x>",
        "[a](http://example.com) ![b](c)",
        "``a`<b>`",
        "`<b>` *a* __b__ `",
        "a\n# b",
        r"\`<i>`",
        "&lt;",
        "@team`<b>",
    ],
)
def test_markdown_keeps_users_text_as_text(text):
    [inline] = [token for token in MarkdownIt().parse(f"- {escaped(text)}") if token.type == "inline"]
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert not any("@" in token.content for token in inline.children if token.type == "text")


def test_markdown_fits_a_comment_and_counts_the_rest(project):
    project.write({"a.py": "".join(paged(f"t{number}") for number in range(400)), "z.py": b"\0", "b.py": FINE})
    shown = project.run("diff", "--format", "markdown", "--rule", PAGING).stdout
    assert len(shown.encode()) < 65_536
    assert "`z.py`" in shown
    assert shown.count("\n- `a.py:") + int(re.search(r"(\d+) entries did not fit", shown)[1]) == 400


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_name_that_is_not_utf_8(project, name):
    project.write({"caf\udce9.py": paged()})
    done = project.run("diff", "--format", name)
    assert (done.returncode, "caf" in done.stdout) == (0, True), done.stderr


def test_edits_are_bounded_in_one_file_and_the_report_says_so(project):
    project.write({"a.sql": "".join(f"SELECT id FROM t WHERE c{number} = NULL;\n" for number in range(22))})
    done = project.run("diff", "--format", "sarif", "--suggest")
    assert sum("fixes" in each for each in json.loads(done.stdout)["runs"][0]["results"]) == 20
    assert "only the first 20 findings in a.sql" in done.stdout

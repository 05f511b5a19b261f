"""The baseline and saved reports, and the samples in `tests/frozen` that every later release must still read."""

import pytest
from project import ROOT
from sources import FINE, ORDERED, PAGING, assert_could_not_check, paged, paths_in

FROZEN = ROOT / "tests/frozen"


@pytest.fixture
def adopted(project):
    project.write({"a.py": paged(), "bughunt-baseline.json": ""})  # The shell's `>` empties the file first.
    project.commit({"bughunt-baseline.json": project.run("baseline").stdout})
    return project


def test_a_baseline_hides_known_findings_only_and_says_so(adopted):
    adopted.write({"a.py": FINE + paged() + paged("users"), "copy.py": paged()})
    assert adopted.found("scan") == [(PAGING, "a.py", 6), (PAGING, "copy.py", 2)]
    assert paths_in(adopted.found("scan", "copy.py")) == ["copy.py"]
    assert "1 in the baseline." in adopted.run("scan").stdout
    assert len(adopted.found("scan", "--no-baseline")) == 3


def test_a_baseline_follows_a_renamed_file(adopted):
    adopted.commit({"a.py": None, "shop/b.py": paged()})
    assert adopted.found("scan") == []


def test_an_entry_does_not_cover_a_twin_of_its_finding(adopted):
    adopted.write({"a.py": paged().replace("page_of", "copy_of") + paged()})
    assert adopted.found("diff") == [(PAGING, "a.py", 2)]


def test_the_baseline_quotes_no_code_and_does_not_change_when_lines_move(adopted):
    saved = (adopted.root / "bughunt-baseline.json").read_text()
    adopted.write({"a.py": FINE + paged()})
    assert adopted.run("baseline").stdout == saved
    assert "SELECT" not in saved


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "not valid JSON"),
        ("[]", "lacks"),
        ('{"version": 2}', "Upgrade"),
        ('{"version": 1, "accepted": [3], "findings": [{}]}', "entry 1"),
    ],
)
@pytest.mark.parametrize("option", ["--baseline", "--previous"])
def test_a_damaged_file_is_an_error(project, option, text, phrase):
    project.write({"saved.json": text})
    assert_could_not_check(project.run("diff", option, "saved.json"), "saved.json", phrase)


def test_a_missing_file_is_an_error(project):
    assert_could_not_check(project.run("diff", "--previous", "none.json"), "cannot read none.json")
    project.write({"bughunt.toml": 'baseline = "ci/known.json"\n'})
    assert_could_not_check(project.run("diff"), "ci/known.json")


def test_previous_gives_the_delta(project, tmp_path):
    project.commit({"a.py": ORDERED})
    project.write({"a.py": paged(), "b.py": paged("users")})
    (tmp_path / "last.json").write_text(project.run("diff", "--format", "json").stdout)
    project.write({"a.py": ORDERED, "c.py": paged("carts")})
    assert project.report("diff", "--previous", "../last.json")["since_last_run"] == {
        "new": 1,
        "still_open": 1,
        "fixed": 1,
    }
    for name in ("text", "markdown", "github", "sarif"):
        assert (
            "1 new, 1 still open, 1 fixed."
            in project.run("diff", "--previous", "../last.json", "--format", name).stdout
        )


@pytest.fixture
def frozen_project(project):
    project.write({"a.py": paged(), "legacy/a.py": paged()})
    return project


def test_frozen_settings(frozen_project):
    frozen_project.write(
        {"pigeon.toml": (FROZEN / "model-1.toml").read_bytes(), "ci/known.json": '{"version": 1, "accepted": []}'}
    )
    report = frozen_project.report("scan", "--config", FROZEN / "settings-1.toml")
    assert [(finding["path"], finding["severity"]) for finding in report["findings"]] == [("a.py", "high")]


def test_frozen_baseline(frozen_project):
    report = frozen_project.report("scan", "--baseline", FROZEN / "baseline-1.json")
    assert (report["findings"], report["in_baseline"]) == ([], 2)


def test_frozen_report(frozen_project):
    report = frozen_project.report("scan", "--previous", FROZEN / "report-1.json")
    assert report["since_last_run"] == {"new": 0, "still_open": 2, "fixed": 0}

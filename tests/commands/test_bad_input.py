import os
import subprocess

import pytest
from project import BUGHUNT, Project
from sources import CRASHING_RULE, FINE, PAGING, assert_could_not_check, paged, paths_in


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("diff mian", "unknown revision `mian`"),
        ("diff HEAD..nothing", "unknown revision `nothing`"),
        ("diff HEAD~5", "unknown revision"),
        ("diff a.py", "after `--`"),
        ("diff -- typo.py", "no file matches"),
        ("diff -- ../elsewhere", "outside"),
        ("diff --staged HEAD..HEAD", "not with a range"),
        ("diff --staged --patch -", "only one of"),
        ("diff --format yaml", "invalid choice"),
        ("diff --rule unordered-paging", f"Did you mean `{PAGING}`?"),
        ("scan --rev nothing", "unknown revision"),
        ("explain nothing", "there is no rule"),
        ("-C nowhere diff", "not a folder"),
        ("action", "GITHUB_EVENT_NAME"),
        ("", "COMMAND"),
    ],
)
def test_wrong_usage(project, arguments, phrase):
    project.commit({"a.py": FINE})
    assert_could_not_check(project.run(*arguments.split()), phrase)


def test_outside_a_repository(tmp_path):
    assert_could_not_check(Project(tmp_path).run("diff"), "not in a git repository", "scan")


def test_without_git(project):
    assert_could_not_check(project.run("diff", PATH=""), "git is not installed")


def test_a_repository_of_another_user(project):
    assert_could_not_check(project.run("diff", GIT_TEST_ASSUME_DIFFERENT_OWNER="1"), "safe.directory")


def test_unrelated_histories(project):
    project.commit({"a.py": FINE})
    project.git("checkout", "-q", "--orphan", "other")
    project.commit({"b.py": FINE})
    assert_could_not_check(project.run("diff", "main"), "no common ancestor")


def test_an_unresolved_conflict_has_no_staged_version(project):
    project.commit({"a.py": "x = 0\n"})
    project.git("branch", "other")
    project.commit({"a.py": "x = 1\n"})
    project.git("checkout", "-q", "other")
    project.commit({"a.py": "x = 2\n"})
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "main")
    assert_could_not_check(project.run("diff", "--staged"), "a.py has an unresolved conflict")


def test_a_crashed_rule_is_exit_2_and_the_other_rules_still_report(project, tmp_path):
    Project(tmp_path).write({"own/crashing.py": CRASHING_RULE})
    project.write({"a.py": paged()})
    done = project.run("diff", "--rules", "../own")
    assert_could_not_check(done, "the rule crashing crashed on a.py")
    assert "a.py:2" in done.stdout
    assert "Incomplete" in done.stdout


def test_binaries_symlinks_submodules_and_modes_just_work(project):
    commit = project.commit({"a.py": paged(), "linked.py": FINE})
    (project.root / "a.py").chmod(0o755)
    (project.root / "linked.py").unlink()
    for name, target in {"linked.py": "a.py", "dangling.py": "nowhere", "loop": "."}.items():
        (project.root / name).symlink_to(target)
    project.write({"logo.png": b"\x89PNG\0\0", "b.py": paged("users")})
    assert paths_in(project.found("diff")) == ["b.py"]
    project.git("add", "-A")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},library.js")
    project.git("commit", "-q", "-m", "odd")
    for arguments in ("HEAD~1", "HEAD~1..HEAD"):
        report = project.report("diff", arguments)
        assert ([f["path"] for f in report["findings"]], report["skipped"]) == (["b.py"], [])


def test_odd_file_names(project):
    names = sorted(
        ["a b.py", 'quo"te.py', "tab\t.py", "new\nline.py", "né 数据.py", "-dash.py", "[id]/*.py", "UPPER.PY"]
    )
    project.write({name: paged() for name in names})
    assert paths_in(project.found("diff")) == names
    project.commit({})
    assert paths_in(project.found("diff", "HEAD~1..HEAD")) == names
    assert paths_in(project.found("scan", "--", "[id]/*.py", "-dash.py")) == ["-dash.py", "[id]/*.py"]


UNREADABLE = {
    "binary.py": b"\0\1\2",
    "utf16.py": paged().encode("utf-16"),
    "huge.py": b"x = 1\n" * 800_000,
    "deep.py": "x = " + "[" * 5000 + "]" * 5000,
}


def test_files_that_cannot_be_read_are_named_and_stop_nothing(project):
    project.write(
        UNREADABLE | {"broken.py": paged() + "\ndef broken(:\n", "latin.py": b"# caf\xe9\n" + paged().encode()}
    )
    report = project.report("diff")
    assert {each["path"] for each in report["skipped"]} == {*UNREADABLE, "broken.py"}
    assert [finding["path"] for finding in report["findings"]] == ["broken.py", "latin.py"]


def test_the_summary_is_never_all_clear_when_a_file_was_skipped(project):
    project.write({"binary.py": b"\0"})
    assert_could_not_check(project.run("diff"), "no source file could be read")
    project.write({"a.py": FINE})
    done = project.run("diff")
    assert (done.returncode, "binary.py" in done.stdout, "No bugs" in done.stdout) == (0, True, False)


def test_control_characters_never_reach_the_terminal(project):
    project.write({"\x1b[2J\u202e.py": paged(comment=" # bughunt: ignore[other] \x1b]0;title\x07")})
    for command in ("diff", "seams", "diff --format markdown", "diff --format github", "diff \x1b[2J"):
        done = project.run(*command.split())
        assert "x1b" in done.stdout + done.stderr
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_a_git_lfs_pointer_is_not_taken_for_clean_source(project):
    project.write({"seed.sql": "version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 12\n"})
    assert_could_not_check(project.run("diff"), "Git LFS")


@pytest.mark.parametrize("escapes", ["\\ud83d\\ude00", "\\ud83d"])
def test_escaped_surrogates_in_a_reported_statement(project, escapes):
    project.write({"a.js": f'db.query("SELECT id FROM t WHERE a = NULL AND b = $1", ["{escapes}"]);\n'})
    assert project.found("diff") == [("null-comparison", "a.js", 1)]


def test_a_path_that_is_not_followed_says_why(project):
    project.commit({"real/a.py": FINE})
    (project.root / "link").symlink_to("real")
    project.git("init", "-q", "inner")
    project.write({"inner/a.py": FINE})
    assert_could_not_check(project.run("scan", "link"), "`link` is a symlink")
    assert_could_not_check(project.run("scan", "inner/a.py"), "bughunt -C inner")


def run_redirected(project, redirection, *arguments):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *BUGHUNT, *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("buffering", ["", "1"])
def test_a_full_disk_is_named(project, monkeypatch, buffering):
    monkeypatch.setenv("PYTHONUNBUFFERED", buffering)
    project.write({"a.py": FINE})
    assert_could_not_check(run_redirected(project, ">/dev/full", "diff"), "No space left")


def test_closed_streams(project):
    project.write({"a.py": FINE})
    done = run_redirected(project, ">&-", "diff")
    assert (done.returncode, done.stderr) == (0, "")
    assert_could_not_check(run_redirected(project, "<&-", "diff", "--patch", "-"), "standard input")


def test_schema_names_a_migration_that_it_cannot_read(project):
    project.write({"migrations/1_a.sql": "CREATE TABLE a (id int);".encode("utf-16")})
    assert [each["path"] for each in project.report("schema")["skipped"]] == ["migrations/1_a.sql"]
    assert "1_a.sql — skipped" in project.run("schema").stdout
    assert_could_not_check(project.run("schema", "a"), "1_a.sql", "not UTF-8")


def test_a_migration_that_cannot_be_read_may_have_added_any_column(project):
    query = 'def names(cur):\n    cur.execute("SELECT name FROM a")\n'
    project.write({"migrations/1_a.sql": "CREATE TABLE a (id int);", "names.py": query})
    assert project.report("scan", "--rule", "unknown-column")["findings"]
    project.write({"migrations/2_a.sql": "ALTER TABLE a ADD name text;".encode("utf-16")})
    assert not project.report("scan", "--rule", "unknown-column")["findings"]

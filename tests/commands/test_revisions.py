import pytest
from project import Project
from sources import FINE, ORDERED, PAGING, assert_could_not_check, paged, paths_in


@pytest.fixture
def forked(project):
    """`main` and `topic` each add a bug after they part, and `topic` has one staged, one unstaged and one untracked."""
    project.commit({"old.py": paged("old"), "edited.py": FINE, ".gitignore": "ignored.py\n"})
    project.git("branch", "topic")
    project.commit({"on_main.py": paged("mains"), "old.py": FINE})
    project.git("checkout", "-q", "topic")
    project.commit({"shop/on_topic.py": paged("topics")})
    project.write({"staged.py": paged("staged")})
    project.git("add", "staged.py")
    project.write({"edited.py": paged("edits"), "untracked.py": paged("news"), "ignored.py": paged("ignored")})
    return project


@pytest.mark.parametrize(
    ("arguments", "paths"),
    [
        ("", "edited.py staged.py untracked.py"),
        ("--staged", "staged.py"),
        ("main", "edited.py shop/on_topic.py staged.py untracked.py"),
        ("main --staged", "shop/on_topic.py staged.py"),
        ("main..topic", "old.py shop/on_topic.py"),
        ("topic..main", "on_main.py"),
        ("main...topic", "shop/on_topic.py"),
        ("main...", "shop/on_topic.py"),
        ("main -- shop", "shop/on_topic.py"),
        ("main -- *ed.py", "edited.py staged.py untracked.py"),
        ("-- edited.py old.py", "edited.py"),
    ],
)
def test_each_form_compares_what_it_says(forked, arguments, paths):
    assert paths_in(forked.found("diff", *arguments.split())) == paths.split()


def test_scan_reads_the_disk_or_a_revision(forked):
    assert paths_in(forked.found("scan", "old.py", "shop")) == ["old.py", "shop/on_topic.py"]
    assert paths_in(forked.found("scan", "--rev", "main")) == ["on_main.py"]


def test_in_a_subfolder_limits_are_relative_to_it_and_findings_to_the_root(forked, tmp_path):
    done = Project(tmp_path).run("-C", forked.root / "shop", "diff", "main", "--", ".")
    assert "shop/on_topic.py:2" in done.stdout
    assert "staged.py" not in done.stdout


def test_a_bare_repository_takes_revisions_only(forked, tmp_path):
    forked.git("clone", "-q", "--bare", ".", str(tmp_path / "bare.git"))
    bare = Project(tmp_path / "bare.git")
    report = bare.report("diff", "main...topic")
    assert ([f["path"] for f in report["findings"]], report["tree"]) == (["shop/on_topic.py"], None)
    assert paths_in(bare.found("scan", "--rev", "main")) == ["on_main.py"]
    assert_could_not_check(bare.run("diff"), "no work tree", "A..B")


def test_staged_checks_the_index_not_the_file_on_disk(project):
    project.commit({"a.py": FINE})
    project.write({"a.py": paged()})
    project.git("add", "a.py")
    project.write({"a.py": ORDERED})
    assert project.found("diff", "--staged") == [(PAGING, "a.py", 2)]
    assert project.found("diff") == []


def test_a_first_commit_is_compared_with_nothing(project):
    project.write({"a.py": paged()})
    assert project.found("diff") == [(PAGING, "a.py", 2)]
    project.commit({})
    assert project.found("diff", "HEAD~1") == project.found("diff", "HEAD~1..HEAD") == [(PAGING, "a.py", 2)]


def test_scan_works_outside_git(tmp_path):
    folder = Project(tmp_path)
    folder.write({"a.py": paged()})
    assert folder.found("scan") == [(PAGING, "a.py", 2)]


def cloned(project, target, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, project.root.as_uri(), str(target))
    return Project(target)


def test_a_shallow_clone_without_the_base_is_not_taken_for_a_first_commit(project, tmp_path):
    project.commit({"a.py": ORDERED})
    project.commit({"a.py": paged()})
    assert_could_not_check(cloned(project, tmp_path / "one", "--depth=1").run("diff", "HEAD~1"), "fetch-depth")
    assert cloned(project, tmp_path / "two", "--depth=2").found("diff", "HEAD~1") == [(PAGING, "a.py", 2)]


def test_a_merge_base_that_shallow_history_makes_too_old_is_refused(project, tmp_path):
    project.commit({"a.py": FINE})
    project.git("branch", "side")
    project.commit({"a.py": paged()})
    project.git("checkout", "-q", "-b", "topic")
    for number in range(4):
        project.commit({"b.py": f"x = {number}\n"})
    project.git("checkout", "-q", "side")
    project.commit({"c.py": FINE})
    project.git("checkout", "-q", "topic")
    project.git("merge", "-q", "side", "-m", "merge")
    clone = cloned(project, tmp_path / "clone", "--depth=3", "--no-single-branch")
    assert_could_not_check(clone.run("diff", "origin/main"), "shallow")


def test_a_partial_clone_is_not_fetched_into_and_a_missing_base_is_not_taken_for_empty(project, tmp_path):
    project.commit({"a.py": paged()})
    project.commit({"a.py": paged() + FINE})
    clone = cloned(project, tmp_path / "clone", "--filter=blob:none")
    before = clone.contents()
    assert_could_not_check(clone.run("diff", "HEAD~1"), "partial clone", "a.py")
    assert clone.contents() == before
    clone.git("fetch", "-q", "--refetch", "--no-filter")
    assert clone.found("diff", "HEAD~1") == []


def test_seams_says_why_a_file_is_in_a_seam(project):
    project.write({"a.py": paged(), "b.py": FINE, "tests/test_a.py": paged()})
    shown = project.run("seams").stdout
    assert "a.py\n  sql: contains queries (1)" in shown
    assert "tests/test_a.py — left out: test" in shown
    assert project.report("seams")["seams"]["sql"] == ["a.py"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_scan_sees_the_edits_that_git_hides(project, mark):
    project.commit({"edited.py": "x = 1\n", "sparse.py": paged("users")})
    project.git("update-index", mark, "edited.py", "sparse.py")
    project.write({"edited.py": paged(), "sparse.py": None})
    assert paths_in(project.found("scan")) == ["edited.py", "sparse.py"]
    assert project.found("diff") == []

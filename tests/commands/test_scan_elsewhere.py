def test_scan_takes_a_path_in_another_project(project, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "a.py").write_text("def f(x, seen=[]):\n    seen.append(x)\n")
    assert project.found("scan", tmp_path / "other") == [("mutable-default", "a.py", 1)]

"""Files that are read in bulk come from the work tree, but only where it holds what git holds."""

import os

import pytest

from bughunt.snapshots.workspace import Workspace

FILES = {f"app/m{number}.py": f"value = {number}\n" for number in range(60)}


def contents(snapshot):
    snapshot.preload(snapshot.files)
    snapshot.blobs.close()
    return {path: snapshot.read(path).decode() for path in snapshot.files}


@pytest.mark.parametrize("staged", [False, True])
def test_a_file_that_differs_on_disk_unknown_to_git_is_read_from_git(project, staged):
    project.commit(FILES)
    project.git("update-index", "--assume-unchanged", "app/m1.py", "app/m2.py", "app/m3.py")
    project.write({"app/m1.py": "value = 'other'\n", "app/m2.py": None, "app/m3.py": None})
    os.mkfifo(project.root / "app/m3.py")

    assert contents(Workspace(str(project.root), needs_git=True).change(staged=staged).head) == FILES


def test_the_base_keeps_the_old_version_of_an_edited_file(project):
    project.commit(FILES)
    project.write({"app/m1.py": "value = 'other'\n"})

    assert contents(Workspace(str(project.root), needs_git=True).change().base) == FILES

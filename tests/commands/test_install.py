"""The installed program does its job away from the checkout."""

import subprocess
import sys

import pytest
from sources import EMPTY_LIST, listed


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_install(project, release, installer, tmp_path, source):
    pip, wanted = [installer, "-m", "pip", "--quiet"], f"git+{release.root.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, release.root], check=True)
        [wanted] = tmp_path.glob("*.whl")
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    subprocess.run([*pip, "--python", environment / "bin/python", "install", "--no-compile", wanted], check=True)
    project.write({"a.py": listed(), "a.ts": "export const a = 1;\n"})
    done = subprocess.run([environment / "bin/bughunt", "diff"], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, EMPTY_LIST in done.stdout) == (1, True), done.stderr
    [packages] = environment.glob("lib/*/site-packages")
    assert not (packages / "rules").exists()
    for folder, installed in (("rules", "bughunt/rules"), ("bughunt/models", "bughunt/models")):
        files = [path.relative_to(release.root / folder) for path in (release.root / folder).rglob("*.*")]
        assert [path for path in files if not (packages / installed / path).exists()] == []

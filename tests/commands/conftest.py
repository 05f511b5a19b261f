import shutil
import subprocess
import sys

import pytest
from project import ROOT, Project
from tools import required

SHIPPED = ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml", ".gitignore")


@pytest.fixture(scope="session")
def installer(tmp_path_factory):
    """A Python that has pip, and can reach a package index for bughunt's dependencies."""
    folder = tmp_path_factory.mktemp("installer")
    python = folder / "bin/python"
    download = [python, "-m", "pip", "download", "--retries=1", "--no-deps", "-d", folder, "termcolor"]
    steps = ([sys.executable, "-m", "venv", folder], download)
    required(
        all(subprocess.run(step, capture_output=True).returncode == 0 for step in steps), "pip and a package index"
    )
    return python


@pytest.fixture
def release(tmp_path):
    """A git repository of bughunt as it is on disk, so that building leaves the checkout alone."""
    copy = Project.create(tmp_path / "release")
    for name in ("bughunt", "rules"):
        shutil.copytree(ROOT / name, copy.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    copy.commit({name: (ROOT / name).read_bytes() for name in SHIPPED})
    return copy

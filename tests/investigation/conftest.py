import json
import os
import sys

import pytest


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """Where the throwaway copies go. `python` is the one that runs these tests."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return folder


@pytest.fixture
def investigate(project):
    def report(*arguments, log=None, command="investigate", **environment):
        source = [] if log is None else ["-"]
        done = project.run(command, *source, *arguments, "--format", "json", stdin=log, **environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return report

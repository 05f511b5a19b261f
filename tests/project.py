"""A real git repository to run the real command in, and an in-memory one for the analysis layers."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from bughunt.resolve.repo import Repo
from bughunt.snapshots.snapshot import Snapshot

ROOT = Path(__file__).parent.parent
BUGHUNT = [sys.executable, "-P", "-m", "bughunt"]


def repo_of(files):
    return Repo(Snapshot.of_texts({path: dedent(text) for path, text in files.items()}))


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", "-b", "main")
        return project

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())

    def commit(self, files, message="change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *arguments, stdin=None, **environment):
        command = [*BUGHUNT, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.root, input=stdin, capture_output=True, text=True, env=os.environ | environment
        )

    def report(self, command, *arguments, **environment):
        done = self.run(command, "--format", "json", *arguments, **environment)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    def found(self, command, *arguments, **environment):
        return [(f["rule"], f["path"], f["line"]) for f in self.report(command, *arguments, **environment)["findings"]]

    def contents(self):
        """Every byte and modification time, in `.git` too."""
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.rglob("*") if path.is_file()}

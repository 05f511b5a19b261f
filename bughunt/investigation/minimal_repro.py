"""The smallest way to see the failure: its test alone, or a test written for it. Neither is run here."""

from __future__ import annotations

import re
import shlex
from posixpath import relpath

from bughunt.engine.results import Reported
from bughunt.fixes.regression.writer import regression_test
from bughunt.investigation.failures import Failure
from bughunt.investigation.records import GeneratedTest
from bughunt.resolve.repo import Repo

_PYTEST = re.compile(r"^[^;&|]*?\bpytest\b")


def generated_test(repo: Repo, finding: Reported) -> GeneratedTest | None:
    written = regression_test(repo, finding)
    return GeneratedTest(written.path, written.text) if written else None


def single_test_command(failure: Failure, test_file: str | None, command: str | None, folder: str) -> str | None:
    """`folder` is where the user's command starts, from the repository's root."""
    if not failure.test:
        return None
    if failure.runner == "unittest":
        return shlex.join(["python", "-m", "unittest", ".".join(failure.test)])
    if test_file is None:
        return None
    file = relpath(test_file, folder or ".")
    if failure.runner == "pytest":
        own = _PYTEST.match(command or "")
        return f"{own[0] if own else 'pytest'} {shlex.quote('::'.join((file, *failure.test)))}"
    title = re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", " ".join(failure.test))
    words = {
        "jest": ["npx", "jest", file, "-t", f"^{title}$"],
        "vitest": ["npx", "vitest", "run", file, "-t", f"{title}$"],
        "mocha": ["npx", "mocha", file, "--grep", f"^{title}$"],
        "node": ["node", "--test", f"--test-name-pattern=^{title}$", file],
    }.get(failure.runner)
    return shlex.join(words) if words else None

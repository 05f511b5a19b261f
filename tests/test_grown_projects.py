"""Shapes that are firm in full sight, and low in a project whose other code may well excuse them."""

from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
OWN_IMPORT = {".py": "\nfrom . import part0\n", ".js": '\nimport "./part0";\n', ".ts": '\nimport "./part0";\n'}
CASES = [
    "code-caller/child-survives-timeout/reports_timeout.js",
    "sockets/room-joined-without-check/group_in_field.py",
    "sockets/scoped-data-broadcast/all_clients.js",
    "state/applied-twice-on-retry/saved_row.py",
    "state/module-state-leak/total.py",
    "state/shared-class-state/feedback.py",
    "code-caller/child-failure-ignored/made_file.py",
    "code-caller/undrained-pipe/host.py",
    "state/cache-key-omits-input/means.js",
    "state/cached-rejection/set_up.ts",
    "state/mutable-default/augmented.py",
    "state/skipped-invalidation/repository.ts",
    "state/status-left-running/jobs.py",
    "state/truncated-amount/each_term.py",
]


@pytest.mark.parametrize("case", CASES)
def test_an_unproved_finding_is_low(project, case):
    fixture = FIXTURES / case
    project.write({f"shop/part{number}{fixture.suffix}": "part = 1\n" for number in range(20)})
    project.write({f"shop/{fixture.name}": fixture.read_text() + OWN_IMPORT[fixture.suffix]})
    assert {finding["severity"] for finding in project.report("scan", "--rule", fixture.parent.name)["findings"]} == {
        "low"
    }

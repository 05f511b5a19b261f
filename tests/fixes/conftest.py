from textwrap import dedent

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.fixes.mending import mended
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot


@pytest.fixture
def mend():
    """Gives the files after the fixes of one rule, and the reasons for those refused."""

    def mend(rule, files):
        snapshot = Snapshot.of_texts({path: dedent(text).lstrip("\n") for path, text in files.items()})
        hunt = Hunt(Change(None, snapshot), [each for each in built_in_rules() if each.name == rule])
        findings = hunt.run().findings
        assert findings, f"{rule} does not fire"
        mending = mended(hunt.head, built_in_rules(), findings)
        return {path: text.decode() for path, text in mending.contents.items()}, [why for _, why in mending.refused]

    return mend

"""A diff skips the functions on which the change cannot bear, and must still see those on which it can."""

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

REMOVE = "def remove(db, ids):\n    db.execute('DELETE FROM t WHERE id IN %s', (tuple(ids),))\n"
LOOP = "from b import name_of\ndef names(ids):\n    return [name_of(each) for each in ids]\n"
PAGE = "def page(db, n):\n    db.execute(SQL, (n,))\n"
MAILER = "class Mailer:\n    def __init__({}):\n        self.host = host\n"
SEND = "def send():\n    return Mailer('mail')\n"


def hunt(base, head):
    change = Change(Snapshot.of_texts(base), Snapshot.of_texts({**base, **head}))
    return Hunt(change, built_in_rules(), finds_fixed=True).run()


@pytest.mark.parametrize(
    ("base", "head", "rule"),
    [
        (
            {"a.py": REMOVE + "def f(db, ids):\n    if ids:\n        remove(db, ids)\n"},
            {"a.py": REMOVE + "def f(db, ids):\n    remove(db, ids)\n"},
            "empty-in-list",
        ),
        (
            {"a.py": LOOP, "b.py": "def name_of(key):\n    return key\n"},
            {"a.py": LOOP + "x = 1\n", "b.py": "def name_of(key):\n    return User.objects.get(pk=key)\n"},
            "query-per-item",
        ),
        (
            {"a.py": "SQL = 'SELECT a FROM t ORDER BY id LIMIT 9 OFFSET %s'\n" + PAGE},
            {"a.py": "SQL = 'SELECT a FROM t LIMIT 9 OFFSET %s'\n" + PAGE},
            "unordered-pagination",
        ),
        (
            {"a.py": MAILER.format("self, host") + SEND},
            {"a.py": MAILER.format("self, host, port") + SEND},
            "call-arguments-mismatch",
        ),
    ],
    ids=["its caller", "its callee", "its constant", "a constructor that it calls"],
)
def test_an_unchanged_function_is_checked_when_this_changes(base, head, rule):
    assert [finding.rule for finding in hunt(base, head).findings] == [rule]


def test_an_unrelated_edit_neither_reports_nor_fixes_an_old_finding():
    outcome = hunt({"a.py": REMOVE + "def f():\n    return 1\n"}, {"a.py": REMOVE + "def f():\n    return 2\n"})
    assert (outcome.findings, list(outcome.fixed)) == ([], [])


def test_a_guard_fixes_a_finding_and_a_move_does_not():
    guarded = REMOVE.replace("    db.", "    if not ids:\n        return\n    db.")
    assert [finding.rule for finding in hunt({"a.py": REMOVE}, {"a.py": guarded}).fixed] == ["empty-in-list"]
    assert not hunt({"a.py": REMOVE}, {"a.py": "", "b.py": REMOVE}).fixed

"""Small sources on which exactly one rule fires, or none, for the tests of commands."""

PAGING = "unordered-pagination"
EMPTY_LIST = "empty-in-list"
FINE = "def double(number):\n    return 2 * number\n"


def paged(table="orders", order="", comment=""):
    """A medium finding on line 2, unless it is given an order."""
    return (
        f"def page_of_{table}(db, start):\n"
        f'    return db.execute("SELECT id FROM {table} {order}LIMIT 20 OFFSET %s", [start]).fetchall(){comment}\n'
    )


def listed(table="orders", guard=""):
    """A high finding on line 3, unless it is given a guard."""
    return (
        f"def find_{table}(db, ids):\n{guard}"
        '    marks = ", ".join(["%s"] * len(ids))\n'
        f'    return db.execute(f"SELECT id FROM {table} WHERE id IN ({{marks}})", ids).fetchall()\n'
    )


GUARD = "    if not ids:\n        return []\n"
ORDERED = paged(order="ORDER BY id ")
CRASHING_RULE = '''
from bughunt.api import Seam, Severity, ir, rule

@rule(seam=Seam.SQL, severity=Severity.LOW, on=ir.Module)
def crashing(module, repo):
    """Fails on every file."""
    raise KeyError("oops")
'''


def paths_in(found):
    return sorted(path for _, path, _ in found)


def assert_could_not_check(done, *phrases):
    assert done.returncode == 2, done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert "internal error" not in done.stderr
    assert "No bugs found" not in done.stdout
    for phrase in phrases:
        assert phrase in done.stderr

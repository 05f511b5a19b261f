import pytest
from project import repo_of

from bughunt.api import ir
from bughunt.api.transactions import transaction_at

REGIONS = [
    ("block", "a.py", "with transaction.atomic():\n    inside()\noutside()"),
    (
        "block",
        "a.py",
        "class Unit:\n    def __exit__(self, *failure):\n        self.conn.commit()\nwith Unit():\n    inside()\noutside()",
    ),
    (
        "decorator",
        "a.py",
        "def whole(view):\n    def run():\n        with transaction.atomic():\n            view()\n    return run\n@whole\ndef f():\n    inside()\noutside()",
    ),
    (
        "middleware",
        "a.py",
        "def session():\n    yield db\n    db.commit()\n@app.post('/')\ndef f(db=Depends(session)):\n    inside()\noutside()",
    ),
    ("implicit", "a.py", "def f(conn):\n    inside()\n    conn.commit()\n    outside()"),
    ("callback", "a.ts", "db.transaction(async (tx) => { inside(); setTimeout(() => outside()); });"),
    (
        "middleware",
        "a.ts",
        "const atomic = () => (ctx, next) => db.transaction(() => next());\nrouter.post('/', atomic(), () => inside());\nrouter.get('/', () => outside());",
    ),
    (
        "statements",
        "a.ts",
        "async function f(c) { await c.query('BEGIN'); inside(); await c.query('COMMIT'); outside(); }",
    ),
    ("hook", "a.ts", "define('Post', {}, { hooks: { afterCreate: () => inside(), afterFind: () => outside() } });"),
]


@pytest.mark.parametrize(("form", "path", "source"), REGIONS)
def test_a_region_holds_what_runs_in_it(form, path, source):
    repo = repo_of({path: source})
    calls = {call.name: call for call in repo.module(path).find(ir.Call, deep=True)}
    assert transaction_at(repo, calls["inside"]).form == form
    assert transaction_at(repo, calls["outside"]) is None

"""What the tests of the SQL rules' claims share: a small shop, and the way to state a claim."""

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

SCHEMA = """
CREATE TABLE teams (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE users (id int PRIMARY KEY, team_id int REFERENCES teams (id), name text NOT NULL, score int);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users (id), state text NOT NULL, total int NOT NULL);
CREATE TABLE items (id int PRIMARY KEY, order_id int NOT NULL REFERENCES orders (id));
"""
ROWS = """
INSERT INTO teams VALUES (1, 'red'), (2, 'blue');
INSERT INTO users VALUES (1, 1, 'ann', 5), (2, NULL, 'bob', NULL), (3, 1, 'cy', 1);
INSERT INTO orders VALUES (1, 1, 'new', 10), (2, 1, 'paid', 20), (3, 3, 'paid', 30);
INSERT INTO items VALUES (1, 1), (2, 1);
"""


def claim(rule, body, slip, fix, wrong, right):
    """`body` holds `slip`; its twin has `fix` in that place."""
    assert body.count(slip) == 1
    return pytest.param(rule, body, body.replace(slip, fix), wrong, right, id=f"{rule}: {slip}")


def fires(rule, source, path="shop.py", schema=SCHEMA):
    change = Change(None, Snapshot.of_texts({"schema.sql": schema, path: source}))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name == rule]).run()
    assert not outcome.crashes
    return bool(outcome.findings)

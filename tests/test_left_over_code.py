"""In a grown project, a fault in a function or class that nothing uses is low."""

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

GROWN = {f"shop/part_{n}.py": "" for n in range(20)}
IMPORTS = "from flask import request\nfrom . import part_1\n"
BODY = """cur.execute(f"SELECT id FROM users WHERE name = '{request.args.name}'")\n"""
FIND_USERS = f"def find_users(cur):\n    {BODY}"


def severities(base, head):
    change = Change(base and Snapshot.of_texts(base), Snapshot.of_texts(head))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name == "sql-injection"]).run()
    return [each.severity.label for each in outcome.findings]


@pytest.mark.parametrize(
    ("source", "elsewhere", "severity"),
    [
        (FIND_USERS, "", "low"),
        (f"class Store:\n  def find_users(self, cur):\n    {BODY}", "", "low"),
        (FIND_USERS, "from .store import find_users as find", "critical"),
        (FIND_USERS, "JOBS = ['shop.store.find_users']", "critical"),
        (f"@scheduled\n{FIND_USERS}", "", "critical"),
        (f"def handler(cur):\n    {BODY}", "", "critical"),
        (f"class Store(Base):\n  def find_users(self, cur):\n    {BODY}", "", "critical"),
    ],
    ids=["function", "method", "imported", "named in a string", "decorated", "convention", "override"],
)
def test_only_code_that_nothing_can_reach_is_low(source, elsewhere, severity):
    assert severities(None, GROWN | {"shop/store.py": IMPORTS + source, "shop/views.py": elsewhere}) == [severity]


@pytest.mark.parametrize(("named", "severity"), [("Teams", "low"), ("Teams, Users", "critical"), ("", "critical")])
def test_a_subclass_is_low_when_only_its_neighbours_are_put_to_use(named, severity):
    source = f"{IMPORTS}class Users(View):\n  def get(self, cur):\n    {BODY}class Teams(View):\n  pass\n"
    assert severities(None, GROWN | {"shop/pages.py": source, "shop/urls.py": f"VIEWS = [{named}]"}) == [severity]


@pytest.mark.parametrize(
    ("method", "template", "severity"),
    [("find_users", "", "low"), ("find_users", "{{ shop.find_users }}", "critical"), ("post_save", "", "critical")],
)
def test_a_models_method_is_low_unless_a_template_or_the_orm_may_call_it(method, template, severity):
    source = f"{IMPORTS}class Shop(Model):\n  def {method}(self, cur):\n    {BODY}"
    assert severities(None, GROWN | {"shop/models.py": source, "shop/page.html": template}) == [severity]


@pytest.mark.parametrize(("other_files", "severity"), [(0, "critical"), (15, "low")])
def test_a_small_change_may_add_a_function_ahead_of_its_callers(other_files, severity):
    edits = {f"shop/part_{n}.py": "x = 1" for n in range(other_files)}
    assert severities(GROWN, GROWN | edits | {"shop/store.py": IMPORTS + FIND_USERS}) == [severity]


def test_a_small_change_may_add_a_class_ahead_of_its_users():
    old = {"shop/pages.py": f"{IMPORTS}class Teams(View):\n  def get(self): pass\n", "shop/urls.py": "VIEWS = [Teams]"}
    added = f"class Users(View):\n  def get(self, cur):\n    {BODY}"
    assert severities(GROWN | old, GROWN | old | {"shop/pages.py": old["shop/pages.py"] + added}) == ["critical"]


def test_a_long_licence_on_top_changes_no_rating():
    source = "# A line of the licence.\n" * 1000 + IMPORTS + FIND_USERS
    assert severities(None, {"shop/store.py": source}) == ["critical"]

"""In a grown project, a fault in code that nothing leads to is low."""

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

GROWN = {f"shop/part_{n}.py": "" for n in range(20)}
GROWN["shop/main.py"] = "from . import store"
IMPORTS = "from flask import request\nfrom . import part_1\n"
BODY = """cur.execute(f"SELECT id FROM users WHERE name = '{request.args.name}'")\n"""
RETIRED = "This module is deprecated, and should not be used."
FIND_USERS = f"def find_users(cur):\n    {BODY}"


def severities(base, head, rule="sql-injection"):
    change = Change(base and Snapshot.of_texts(base), Snapshot.of_texts(head))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name == rule]).run()
    return [each.severity.label for each in outcome.findings]


@pytest.mark.parametrize(
    ("source", "elsewhere", "severity"),
    [
        (FIND_USERS, "", "low"),
        (f"class Store:\n  def find_users(self, cur):\n    {BODY}", "", "low"),
        (FIND_USERS, "from .store import find_users as find\nfind(None)", "critical"),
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
    model = "from django.db import models\nclass Shop(models.Model):\n  name = models.TextField()\n"
    source = f"{IMPORTS}{model}  def {method}(self, cur):\n    {BODY}"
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


CALLER = "from .store import find_users\ndef list_users():\n    find_users(None)\n"
BASE = (
    "class Base:\n  def run(self): {}\nclass Other:\n  def find_users(self): pass\n  def run(self): self.find_users()"
)


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({"shop/views.py": CALLER}, "low"),
        ({"shop/views.py": CALLER, "tests/test_views.py": "list_users()"}, "low"),
        ({"shop/views.py": CALLER + "    list_users()\n# list_users()"}, "low"),
        ({"shop/views.py": CALLER, "shop/urls.py": "from .views import list_users\nALL = [list_users]"}, "critical"),
        ({"api.spec.yaml": "operationId: shop.store.find_users"}, "critical"),
        ({"shop/urls.py": "from . import store\nserve(store)"}, "critical"),
        ({"shop/urls.py": "getattr(thing, f'find_{kind}')"}, "critical"),
        ({"setup.py": "setup(name='shop')"}, "critical"),
        ({"setup.py": "setup(name='shop')", "Dockerfile": ""}, "low"),
    ],
    ids=["dead caller", "test", "recursion", "live caller", "setting", "table", "computed", "library", "service"],
)
def test_a_function_is_as_live_as_its_users(files, severity):
    assert severities(None, GROWN | {"shop/store.py": IMPORTS + FIND_USERS} | files) == [severity]


@pytest.mark.parametrize(("step", "severity"), [("pass", "low"), ("self.find_users(None)", "critical")])
def test_an_override_is_live_if_its_own_base_calls_it(step, severity):
    source = f"{IMPORTS}from .base import Base\nclass Store(Base):\n  def find_users(self, cur):\n    {BODY}"
    files = {"shop/base.py": BASE.format(step), "shop/urls.py": "from .base import Other\nStore().run(), Other().run()"}
    assert severities(None, GROWN | files | {"shop/store.py": source}) == [severity]


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({}, "low"),
        ({"shop/api/orders.py": "", "shop/api/draft.py": "from . import users"}, "low"),
        ({"shop/api/teams.py": "from .users import find_users"}, "critical"),
        ({"shop/settings.py": "ROUTES = ['shop.api.users']"}, "critical"),
        ({"Procfile": "web: uvicorn shop.api.users:app"}, "critical"),
        ({"shop/api/__init__.py": "for name in NAMES: import_module(name)"}, "critical"),
        ({"shop/app.py": "load_all('shop.api')"}, "critical"),
        ({"shop/urls.py": ""}, "critical"),
    ],
    ids=[
        "forgotten",
        "dead importer",
        "imported",
        "string",
        "command",
        "loader",
        "package in a string",
        "none of its folder is imported",
    ],
)
def test_a_file_that_nothing_loads_is_low(files, severity):
    api = {f"shop/api/{name}.py": "" for name in ("__init__", "teams", "orders")}
    api["shop/api/users.py"] = f"{IMPORTS}from .. import part_2\n@app.get('/users')\n{FIND_USERS}"
    assert severities(None, GROWN | api | {"shop/urls.py": "from .api import orders, teams"} | files) == [severity]


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("", "low"),
        ("function listAll() { store.findUsers(); }", "low"),
        ("app.get('/', store.findUsers);", "critical"),
        ("app.use(handlersOf(store));", "critical"),
    ],
)
def test_an_export_is_no_use(use, severity):
    source = """
        const db = require('./db');
        const findUsers = (req, res) => db.query(`SELECT id FROM users WHERE name = '${req.query.name}'`);
        module.exports = { findUsers: logged(findUsers) };
    """
    files = {"web/store.js": source, "web/db.js": "", "web/index.js": f"const store = require('./store');\n{use}"}
    assert severities(None, GROWN | files) == [severity]


@pytest.mark.parametrize(
    ("files", "expected"),
    [({}, "low"), ({"Makefile": "python run/rebuild.py"}, "high"), ({"README.md": "Run `rebuild.py`."}, "high")],
)
def test_a_script_that_nothing_names_may_go_stale(files, expected):
    script = "from shop.mail import send\ndef main():\n    send('a')\nif __name__ == '__main__':\n    main()\n"
    kept = GROWN | files | {"shop/__init__.py": "", "run/rebuild.py": script}
    base, head = (
        Snapshot.of_texts(kept | {"shop/mail.py": f"def send({params}): ..."}) for params in ("to", "to, text")
    )
    rules = [each for each in built_in_rules() if each.name == "call-arguments-mismatch"]
    assert [each.severity.label for each in Hunt(Change(base, head), rules).run().findings] == [expected]


def test_a_class_with_decorated_methods_is_a_frameworks_to_find():
    method = "find(req) { return db.query(`SELECT id FROM users WHERE name = '${req.query.name}'`); }"
    source = f"import db from './db';\nexport class UsersController {{\n  @get('/users')\n  {method}\n}}\n"
    assert severities(None, GROWN | {"web/users.ts": source, "web/db.ts": ""}) == ["critical"]


@pytest.mark.parametrize(
    ("header", "severity"),
    [
        ("from flask_restful import Resource\nclass Users(Resource):\n  def get(self, cur):", "low"),
        ("from plugins import Plugin\nclass Users(Plugin):\n  def get(self, cur):", "critical"),
        ("@shared_task\ndef find_users(cur):", "low"),
        ("@shared_task(name='users')\ndef find_users(cur):", "critical"),
    ],
)
def test_views_and_tasks_run_only_where_they_are_named(header, severity):
    assert severities(None, GROWN | {"shop/store.py": f"{IMPORTS}{header}\n    {BODY}"}) == [severity]


def test_a_plug_in_that_its_package_does_not_list_is_low():
    files = {f"shop/feeds/{name}.py": "" for name in "abcdefg"} | {
        "shop/feeds/__init__.py": "from . import a, b",
        "shop/feeds/users.py": f"{IMPORTS}from .. import part_2\n@feed\n{FIND_USERS}",
        "tox.ini": "exclude = shop/feeds/users.py",
    }
    assert severities(None, GROWN | files) == ["low"]


@pytest.mark.parametrize(("result", "severity"), [("None", "low"), ("find", "critical")])
def test_an_inner_function_is_live_if_the_outer_one_uses_it(result, severity):
    source = f"{IMPORTS}def main():\n  def find(cur):\n    {BODY}  return {result}\n"
    assert severities(None, GROWN | {"shop/store.py": source}) == [severity]


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("Store()", "low"),
        ("Store.find(None)", "critical"),
        ("Store().find(None)", "critical"),
        ("load(Store)", "critical"),
    ],
)
def test_a_static_method_is_reached_through_its_class(use, severity):
    files = {
        "shop/store.py": f"{IMPORTS}class Store:\n  @staticmethod\n  def find(cur):\n    {BODY}",
        "shop/app.py": f"from .store import Store\n{use}",
        "shop/server.py": "page.find('title')",
    }
    assert severities(None, GROWN | files) == [severity]


def test_a_function_that_only_moves_with_its_file_is_not_new():
    safe = IMPORTS + "# Look-ups for the staff pages.\nLIMIT = 10\ndef find_users(cur):\n    pass\n"
    moved = safe.replace("pass\n", BODY)
    assert severities(GROWN | {"old/users.py": safe}, GROWN | {"shop/users.py": moved}) == ["low"]


@pytest.mark.parametrize("copy", ["store_old", "store_new"])
@pytest.mark.parametrize("severity", ["low", "critical"])
def test_a_spare_copy_is_not_kept_alive_by_the_users_of_the_original(copy, severity):
    importer = "store" if severity == "low" else copy
    files = {
        "shop/store.py": "def find_users(cur):\n    pass\n",
        f"shop/{copy}.py": IMPORTS + FIND_USERS,
        "shop/app.py": f"from . import {importer} as store\nstore.find_users(None)\nfind = lookup().find_users",
    }
    assert severities(None, GROWN | files) == [severity]


def test_a_python_file_that_does_not_parse_is_low():
    source = f"{IMPORTS}@scheduled\n{FIND_USERS}\ndef unfinished(:\n    pass\n"
    assert severities(None, GROWN | {"shop/store.py": source}) == ["low"]


@pytest.mark.parametrize(("manual", "severity"), [("Each has a feed.py.", "low"), ("See users/feed.py.", "critical")])
def test_a_name_that_many_files_have_needs_its_folder(manual, severity):
    files = {
        "shop/app.py": "from .carts import feed\nfrom .teams import feed",
        "shop/carts/feed.py": "",
        "shop/teams/feed.py": "",
        "shop/users/feed.py": f"{IMPORTS}from .. import part_2\n@feed\n{FIND_USERS}",
        "README.md": manual,
    }
    assert severities(None, GROWN | files) == [severity]


FETCH_RATES = "\n\ndef fetch_rates(cur, ids):\n    for i in ids:\n        cur.execute('SELECT 1 FROM rates WHERE id = %s', [i])\n        print(cur.fetchall())\n"


@pytest.mark.parametrize(("limit", "severity"), [(10, "medium"), (20, "low")], ids=["only adds", "also edits"])
def test_a_medium_risk_in_a_function_that_nothing_calls_counts_when_the_change_only_adds(limit, severity):
    store = "from . import part_1\nLIMIT = %d\n"
    base, head = GROWN | {"shop/store.py": store % 10}, GROWN | {"shop/store.py": store % limit + FETCH_RATES}
    assert severities(base, head, "query-per-item") == [severity]


def test_a_member_that_a_syntax_error_spills_out_of_its_class_is_low():
    source = "import './part';\nconst load = async () => 1;\nif (load()) start();\n%s"
    files = GROWN | {"part.js": ""}
    assert severities(None, files | {"index.js": source % ""}, "promise-as-value") == ["high"]
    assert severities(None, files | {"index.js": source % "class { ) }"}, "promise-as-value") == ["low"]


@pytest.mark.parametrize(
    ("definition", "use", "severity"),
    [
        ("var syncAll = function () { %s };", "", "low"),
        ("var syncAll = function () { %s };", "syncAll();", "high"),
        ("Shop.prototype.syncAll = function () { %s };", "", "low"),
        ("Shop.prototype.syncAll = function () { %s };", "new Shop().syncAll();", "high"),
    ],
)
def test_a_scripts_function_that_its_file_never_names_again_is_low(definition, use, severity):
    source = f'const Shop = require("./shop");\nconst load = async () => 1;\n{definition % "if (load()) go();"}\n{use}'
    files = GROWN | {"index.js": source, "shop.js": "", "other.js": "function syncAll() {}" * ("var" in definition)}
    assert severities(None, files, "promise-as-value") == [severity]


@pytest.mark.parametrize(("path", "severity"), [("docs/query.sql", "critical"), ("shop/schema/users.sql", "low")])
def test_a_package_with_a_schema_of_its_own_is_a_service(path, severity):
    files = {"shop/store.py": IMPORTS + FIND_USERS, "setup.py": "setup(name='shop')", path: ""}
    assert severities(None, GROWN | files) == [severity]


@pytest.mark.parametrize(("first", "severity"), [("if not cur: return", "critical"), ("return", "low")])
def test_what_follows_an_exit_is_low(first, severity):
    source = f"{IMPORTS}@scheduled\ndef find_users(cur):\n    {first}\n    {BODY}"
    assert severities(None, GROWN | {"shop/store.py": source}) == [severity]


def test_an_unused_function_of_a_widely_imported_file_is_low():
    users = {f"shop/part_{n}.py": "from .store import LIMIT\n#find_users(None)" for n in range(20)}
    users = {path: text if path.endswith("_0.py") else text.split("\n")[0] for path, text in users.items()}
    assert severities(None, GROWN | users | {"shop/store.py": IMPORTS + FIND_USERS}) == ["low"]


@pytest.mark.parametrize(("step", "severity"), [("pass", "low"), ("JOBS.append(inner)", "critical")])
def test_a_decorator_of_the_project_keeps_a_function_alive_only_by_filing_it(step, severity):
    decorator = f"def timed(job):\n    inner = wraps(job)(lambda cur: job(cur))\n    {step}\n    return inner\n"
    assert severities(None, GROWN | {"shop/store.py": f"{IMPORTS}{decorator}@timed\n{FIND_USERS}"}) == [severity]


@pytest.mark.parametrize(("note", "severity"), [("Finds users.", "critical"), (RETIRED, "low")])
def test_a_file_that_says_it_is_not_to_be_used_is_low(note, severity):
    assert severities(None, GROWN | {"shop/store.py": f'"""{note}"""\n{IMPORTS}@scheduled\n{FIND_USERS}'}) == [severity]


@pytest.mark.parametrize(("script", "severity"), [("", "low"), ("psql -f docs/report.sql", "high")])
def test_sql_in_the_manual_is_low_unless_something_runs_it(script, severity):
    files = {"docs/report.sql": "SELECT id FROM users WHERE name = NULL;", "deploy.sh": script}
    assert severities(None, GROWN | files, "null-comparison") == [severity]


@pytest.mark.parametrize(("source", "severity"), [("store", "critical"), ("stock", "low")])
def test_a_call_at_the_top_of_a_file_may_mean_a_namesake(source, severity):
    files = {"shop/stock.py": "def find_users(cur):\n    pass\n", "shop/store.py": IMPORTS + FIND_USERS}
    files["shop/app.py"] = f"from .{source} import find_users\nfind_users(None)"
    assert severities(None, GROWN | files) == [severity]


@pytest.mark.parametrize(("between", "severity"), [("", "low"), ("FIRST = find_users\n", "critical")])
def test_a_function_is_low_when_a_later_one_takes_its_name(between, severity):
    source = f"{IMPORTS}{FIND_USERS}{between}def find_users(cur): ...\n"
    views = "from .store import find_users\nfind_users(None)"
    assert severities(None, GROWN | {"shop/store.py": source, "shop/views.py": views}) == [severity]

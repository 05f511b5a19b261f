"""How an undefined name is rated in a grown project."""

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

GROWN = {f"shop/part{number}.py": "" for number in range(20)} | {"shop/part.js": ""}
RULES = ("undefined-name", "out-of-scope-in-handler")


def found(head, base=None):
    change = Change(base and Snapshot.of_texts(base), Snapshot.of_texts(GROWN | head))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name in RULES]).run()
    return [(each.line, each.severity.label) for each in outcome.findings]


def in_node(body):
    return {"shop/views.js": f'const part = require("./part");\nexports.show = async () => {{ {body} }};\n'}


@pytest.mark.parametrize(
    ("handler", "severity"),
    [
        ("except KeyError: log.warning('gone')", "high"),
        ("except Exception: log.warning('gone')", "medium"),
        ("except OSError: log.warning('gone'); sys.exit(1)", "low"),
    ],
)
def test_a_python_handler_counts_as_much_as_its_error_is_foreseen(handler, severity):
    source = f"import sys\nfrom . import part0\ndef show():\n    try: part0.load()\n    {handler}\n"
    assert found({"shop/views.py": source}) == [(5, severity)]


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("try { await part.send(); } catch (e) { logger.warn(e); }", "medium"),
        ("try { JSON.parse(part.text); } catch (e) { logger.warn(e); }", "medium"),
        ("try { part.send(); } catch (e) { logger.warn(e); }", "low"),
        ("try { const reply = await part.send(); } catch (e) { return reply.status; }", "medium"),
        ("try { const reply = await part.send(); } catch (e) { return e.message || reply.status; }", "low"),
    ],
)
def test_a_javascript_handler_counts_if_it_can_be_entered(body, severity):
    assert found(in_node(body)) == [(2, severity)]


@pytest.mark.parametrize(
    ("elsewhere", "expected"),
    [
        ({}, []),
        ({"shop/other.js": "const vault = require('./part');"}, [(2, "high")]),
        ({"package.json": '{"dependencies": {"vault": "1"}}'}, [(2, "high")]),
    ],
)
def test_an_object_that_the_project_never_declares_is_the_hosts(elsewhere, expected):
    assert found(in_node("vault.set(vault.get('a') + vault.get('b'));") | elsewhere) == expected


def test_a_linters_settings_declare_a_global():
    views = in_node("return RELEASE;")
    assert found(views) == [(2, "high")]
    assert found(views | {".eslintrc.json": '{"globals": {"RELEASE": "readonly"}}'}) == []


def test_the_read_that_can_run_is_the_one_shown():
    source = "from . import part0\ndef old_name():\n    return os.sep\ndef show():\n    return os.sep\n"
    assert found({"shop/views.py": source}) == [(5, "high")]


def test_a_migration_counts_while_it_has_yet_to_run():
    migration = {"shop/migrations/0002_fill.py": "from .. import part0\ndef forwards(apps):\n    return os.sep\n"}
    others = {f"shop/part{number}.py": "x = 1" for number in range(12)}
    assert found(migration | others, base=GROWN) == [(3, "high")]
    assert found(migration) == [(3, "low")]


@pytest.mark.parametrize(("use", "severity"), [("", "low"), ("ALL = [show_path]", "high")])
def test_a_new_function_that_nothing_calls_is_a_draft(use, severity):
    source = f"from . import part0\ndef show_path():\n    return os.sep\n{use}\n"
    assert found({"shop/views.py": source}, base=GROWN) == [(3, severity)]


def test_a_file_that_works_on_a_page_has_the_browsers_classes():
    assert found(in_node("return part.walk(document.body, NodeFilter.SHOW_TEXT);")) == []


def test_a_copy_that_is_kept_for_the_record_is_low():
    assert found({"shop/views_old.py": "from . import part0\ndef show():\n    return os.sep\n"}) == [(3, "low")]


@pytest.mark.parametrize(("urls", "severity"), [("", "low"), ("ROUTES = [Paths.as_view()]", "high")])
def test_a_new_view_that_is_not_mounted_is_a_draft(urls, severity):
    source = "from django.views import View\nfrom . import part0\nclass Paths(View):\n  def get(self): return os.sep\n"
    assert found({"shop/views.py": source, "shop/urls.py": urls}, base=GROWN) == [(4, severity)]


@pytest.mark.parametrize(("keyword", "expected"), [("const ", [(2, "high")]), ("", [])])
def test_another_file_may_leak_the_name(keyword, expected):
    other = {"shop/setup.js": f'{keyword}moment = require("moment");\n'}
    assert found(in_node("return moment();") | other) == expected


@pytest.mark.parametrize(("is_new", "severity"), [(True, "low"), (False, "high")])
def test_a_published_class_is_a_draft_only_in_a_new_file(is_new, severity):
    source = "from . import part0\nclass Paths:\n  def __init__(self): self.mark = %s\n"
    base = GROWN | {"setup.py": "setup(name='shop')"} | ({} if is_new else {"shop/paths.py": source % "'/'"})
    assert found(base | {"shop/paths.py": source % "os.sep"}, base=base) == [(3, severity)]

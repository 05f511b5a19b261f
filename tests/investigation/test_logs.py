"""Each kind of log, written by the real program where it is at hand, and dressed as people paste it."""

import io
import json
import re
from pathlib import Path

import psycopg2
import pytest
from incidents import EMPTY_LIST_LOG, output_of
from project import repo_of

from bughunt.core.errors import Unreadable
from bughunt.engine.catalogue import built_in_rules
from bughunt.investigation.failures import Failure, Frame, are_alike
from bughunt.investigation.logs.reader import read_log
from bughunt.investigation.places import Places
from bughunt.investigation.secrets import Secrets
from bughunt.investigation.signatures import signatures, signatures_of

LOGS = Path(__file__).parent / "logs"
UNDEFINED = "TypeError: Cannot read properties of undefined (reading 'amount')"
DRESSES = {
    "plain": lambda line: line,
    "crlf": lambda line: f"{line}\r",
    "nul": lambda line: f"{line}\0" if "Error" in line else line,
    "interleaved": lambda line: f"{line}\nINFO:     request done" if "File" in line and "Test" not in line else line,
    "colour": lambda line: f"\x1b[31m{line}\x1b[0m",
    "indented": lambda line: f"    {line}",
    "quoted": lambda line: f"> {line}",
    "actions": lambda line: f"2025-03-01T10:00:00.1234567Z {line}",
    "gh": lambda line: f"test (3.12)\tRun tests\t2025-03-01T10:00:00.1234567Z {line}",
    "jenkins": lambda line: f"[2025-03-01T10:00:00.123Z] {line}",
    "compose": lambda line: f"web-1  | {line}\ndb-1   | checkpoint complete",
    "kubernetes": lambda line: f"2025-03-01T10:00:00.123456789Z stderr F {line}",
    "heroku": lambda line: f"2025-03-01T10:00:00.123456+00:00 app[web.1]: {line}",
    "syslog": lambda line: f"Mar  1 10:00:00 host gunicorn[41]: {line}",
    "buildkit": lambda line: f"#12 3.456 {line}",
    "docker-json": lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr"}),
}


def failures(text):
    return read_log("log", io.BytesIO(text.encode()), Secrets()).failures


def gist(text):
    return [(each.headline, each.test, [(f.file, f.line) for f in each.frames]) for each in failures(text)]


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize("name", ["python", "jest", "vitest", "mocha", "node", "node-tap", "node-spec"])
def test_a_log_reads_the_same_however_it_is_dressed(name, dress):
    text = EMPTY_LIST_LOG if name == "python" else (LOGS / f"{name}.log").read_text()
    assert gist("\n".join(map(DRESSES[dress], text.splitlines()))) == gist(text) != []


@pytest.mark.parametrize(
    "name", ["jest.log", "vitest.log", "mocha.log", "node-tap.log", "node-spec.log", "vitest-junit.xml"]
)
def test_node_test_runners(name):
    crash, mismatch = failures((LOGS / name).read_text())
    assert (crash.headline, crash.test[-1], mismatch.test[-1]) == (UNDEFINED, "adds up", "is right")
    assert crash.frames[0].file.endswith("src/cart.js")
    assert are_alike(crash, failures((LOGS / "jest.log").read_text())[0])
    assert not are_alike(crash, mismatch)


def test_a_node_error_keeps_its_cause():
    [failure] = failures((LOGS / "node.log").read_text())
    assert [each.headline for each in failure.chain] == ["Error: checkout failed", UNDEFINED]


def test_chained_and_grouped_tracebacks(project):
    source = """
        def load():
            try:
                {}["total"]
            except KeyError as error:
                raise ValueError("no total") from error
        errors = []
        for step in (load, lambda: 1 / 0):
            try:
                step()
            except Exception as error:
                errors.append(error)
        raise ExceptionGroup("batch", errors)
    """
    project.write({"job.py": source, "one.py": source.partition("errors = []")[0] + "load()"})
    [chained] = failures(output_of(project, "python one.py"))
    assert [each.headline for each in chained.chain] == ["ValueError: no total", "KeyError: 'total'"]
    assert (chained.causes[0].frames[0].function, chained.causes[0].frames[0].code) == ("load", '{}["total"]')
    [group] = failures(output_of(project, "python job.py"))
    assert {each.error for each in group.chain} == {"ExceptionGroup", "KeyError", "ValueError", "ZeroDivisionError"}


@pytest.mark.parametrize(
    "options", ["", "--tb=short", "--tb=native", "--color=yes -rN", "--junit-xml=out.xml >/dev/null; cat out.xml"]
)
def test_pytest_styles(project, options):
    tests = """
        from cart import total
        import pytest
        class TestCart:
            @pytest.mark.parametrize("cart", [{}], ids=["a.b - c"])
            def test_total(self, cart):
                print("ERROR: noise")
                total(cart)
        def test_sum():
            assert 1 + 1 == 3
    """
    project.write({"cart.py": "def total(cart):\n    return cart['total']\n", "test_cart.py": tests})
    crash, mismatch = failures(output_of(project, f"python -m pytest -q {options}"))
    assert (crash.headline, crash.test_name) == ("KeyError: 'total'", "test_cart.py::TestCart::test_total[a.b - c]")
    assert (Path(crash.frames[0].file).name, crash.frames[0].line, crash.frames[0].function) == ("cart.py", 2, "total")
    assert (mismatch.headline, mismatch.test) == ("AssertionError: assert (1 + 1) == 3", ("test_sum",))


def test_a_postgres_server_log(postgres_server, connect):
    with pytest.raises(psycopg2.Error):
        connect().cursor().execute("SELECT id, total\n  FROM lost_orders WHERE id = 7")
    logged = failures(Path(postgres_server.folder, "log").read_text())
    [failure] = [each for each in logged if "lost_orders" in each.message]
    assert failure.message == 'relation "lost_orders" does not exist'
    repo = repo_of({"a.py": 'x = 1\ndb.execute("SELECT id, total FROM lost_orders WHERE id = %s", [x])\n'})
    assert list(map(str, Places(repo).of(failure))) == ["a.py:2"]


def test_one_failure_is_found_in_a_flood_of_others():
    noise = "".join(f"2025-03-01T10:00:00Z FAILED to send to {n:x}zz, retrying {'.' * 60}\n" for n in range(30_000))
    log = read_log("log", io.BytesIO((noise + EMPTY_LIST_LOG + noise).encode()), Secrets())
    assert [(each.error, each.log_line) for each in log.failures] == [("psycopg2.errors.SyntaxError", 30_006)]


@pytest.mark.parametrize(
    "text",
    [
        "<testsuite><testcase name='a'><failure>cut",
        "<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>",
        "Error: x".encode("utf-16-le").decode(),
    ],
)
def test_unreadable_input(text):
    with pytest.raises(Unreadable):
        failures(text)


@pytest.mark.parametrize(
    ("file", "line", "function", "code", "place"),
    [
        ("/srv/app/shop/cart.py", 2, "total", "return 1", "shop/cart.py:2"),
        ("C:\\build\\shop\\cart.py", 2, "total", "", "shop/cart.py:2"),
        ("/app/shop/cart.py", 40, "total", "return 1", "shop/cart.py:2"),
        ("/app/shop/cart.py", 2, "total", "return 2", "shop/cart.py"),
        ("/venv/lib/python3.12/site-packages/shop/cart.py", 2, "total", "", "shop/cart.py:2"),
        ("/venv/lib/python3.12/site-packages/other/cart.py", 2, "total", "", None),
        ("/usr/lib/python3.12/shop/cart.py", 2, "total", "", None),
        ("/elsewhere/cart.py", 2, "total", "", None),
        ("file:///app/dist/pay.js", 90, "charge", "", "api/src/pay.ts:2"),
        ("webpack://api/./src/pay.ts?abcd", 2, "charge", "", "api/src/pay.ts:2"),
        ("/app/node_modules/stripe/src/pay.ts", 2, "charge", "", None),
    ],
)
def test_frames_are_mapped_to_the_repository(file, line, function, code, place):
    cart = "def total():\n    return 1\n"
    repo = repo_of({"shop/cart.py": cart, "admin/cart.py": cart, "api/src/pay.ts": "\nfunction charge() {}\n"})
    found = Places(repo).of(Failure("Error", "", 1, (Frame(file, line, function, code),)))
    assert list(map(str, found)) == ([place] if place else [])


def test_each_signature_matches_its_example_and_names_real_rules():
    rules = {rule.name for rule in built_in_rules()}
    for signature in signatures():
        assert signature in signatures_of(Failure("", signature.example, 1)), signature.example
        assert set(signature.rules) <= rules, signature.example
        assert not re.search(signature.pattern, "AssertionError: assert False", re.IGNORECASE)

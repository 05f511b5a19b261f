"""Each check of `bughunt plan`, on a plan that draws it and on a near one that does not."""

from textwrap import dedent

import pytest
from project import repo_of

from bughunt.engine.catalogue import built_in_rules
from bughunt.planning.doubts.history import History
from bughunt.planning.mutations import mutations
from bughunt.planning.necessity import audited
from bughunt.planning.plan import Plan
from bughunt.planning.review import reviewed

SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["requests"]\n[project.optional-dependencies]\nxlsx = ["openpyxl>=3"]\n',
    "package.json": '{"scripts": {"lint": "eslint ."}}',
    "Makefile": "check:\n\tpytest\n",
    "migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, status text NOT NULL, total integer, note text);",
    "shop/__init__.py": 'from shop.orders import load_order\n\n__all__ = ["load_order"]\n',
    "shop/orders.py": """\
        import os

        URL = os.environ["BILLING_URL"]

        def load_order(conn, order_id):
            with conn.cursor() as cur:
                cur.execute("SELECT id, note FROM orders WHERE id = %s", (order_id,))
                return cur.fetchone()
        """,
    "tests/test_orders.py": "def test_load_order():\n    assert 1 + 1\n",
}


def review_of(*phases, general="", unit="Phase"):
    text = f"# Plan\n\n{general}\n\n" + "".join(
        f"## {unit} {n}: work\n\n{dedent(each)}\n\n" for n, each in enumerate(phases, 1)
    )
    review = reviewed(Plan({"plan.md": text}), repo_of(SHOP), built_in_rules())
    assert review.crashes == []
    return review


def block(code, language="python", lead=""):
    return f"{lead}\n\n```{language}\n{dedent(code).strip()}\n```\n"


ADD_COLUMN = block("ALTER TABLE orders ADD COLUMN paid_at timestamptz;", "sql")
DROP_NOTE = block("ALTER TABLE orders DROP COLUMN note;", "sql")
READ_PAID = block('def paid(cur, i):\n    cur.execute("SELECT paid_at FROM orders WHERE id = %s", (i,))')
F_STRING = 'def find(cur):\n    cur.execute(f"SELECT id FROM {TABLE} WHERE id = 1")'
RAISES = block('def cancel(order):\n    if order.paid:\n        raise ValueError("paid")\n    return order')
HAPPY_TEST = block("def test_cancel():\n    assert cancel(order)")
CONTRACT = "Every success result must include the keys `success`, `data` and `count`."
BY_STATUS = block('def by_status(cur, s):\n    cur.execute("SELECT id FROM orders WHERE status = %s", (s,))')
LOCKED_LOAD = block("from shop.orders import load_order\n\ndef show(conn):\n    return load_order(conn, 1, lock=True)")
NEW_NAME = block("def cancel_order(order):\n    return order", lead="Add to `shop/orders.py`:")
LOST = block('LOST = Counter("lost_total", "Lost orders")')
WATCH_LOST = "\nAlert when `lost_total` is over 5."
RETRIED_POST = """
import requests

def pay(key):
    for attempt in range(3):
        try:
            return requests.post("https://pay.example.com/charges", timeout=5{})
        except requests.Timeout:
            time.sleep(2**attempt)
"""

# The check, a phrase of its finding, the phases that draw it, and phases that do not.
CASES = [
    ("missing-file", "shop/orders.py", ["Modify `shop/order.py`."], ["Create `shop/order.py`.", "Modify `shop/order.py`."]),
    ("missing-file", "billing/tax.py", ["**Modify:**\n- `billing/tax.py`"], ["**Create:**\n- `billing/tax.py`"]),
    ("missing-file", "billing/tax.py", ["| File | Action |\n|---|---|\n| `billing/tax.py` | Modify |"], ["Update `billing/tax.py` if it exists."]),
    ("missing-file", "shop/tax.py", ["The rate is in shop/tax.py:12."], ["See `starlette/routing.py:12`."]),
    ("missing-line", "8 lines", ["See `shop/orders.py:120`."], ["See `orders.py:5-8`."]),
    ("missing-symbol", "`load_order`", ["Reuse the existing `load_orders()` helper."], ["Reuse the existing `load_order()` helper."]),
    ("missing-symbol", "shop/orders.py", ["Call `fetch_row()` from `shop/orders.py`."], ["Add `fetch_row()` in `shop/orders.py`."]),
    ("missing-symbol", "`load_order`", ["Call `load_ordr()` first."], ["Call `json.dumps()` first."]),
    ("missing-symbol", "`load_order`", [block("from shop.orders import load_one")], [block("from shop import orders")]),
    ("missing-table", "`orders`", ["Read from the `order_rows` table."], ["Create the `order_rows` table."]),
    ("missing-column", "`total`", ["Sum `orders.totl` by day."], ["Sum `orders.total` by day."]),
    ("missing-column", "`total`", ["Read the `totals` column of `orders`."], ["Add a `totals` column on `orders`."]),
    ("missing-test-id", "`test_load_order`", ["Run `pytest tests/test_orders.py::test_load`."], ["Run `pytest tests/test_orders.py::test_load_order`."]),
    ("missing-test-id", "test_x", [block("pytest tests/test_orders.py::test_x", "bash")], [block("def test_x():\n    assert f()") + block("pytest tests/test_orders.py::test_x", "bash")]),
    ("call-arguments-mismatch", "lock", [LOCKED_LOAD], ["Add a `lock` parameter.", LOCKED_LOAD]),
    ("unknown-column", "paid_at", [READ_PAID], [ADD_COLUMN, READ_PAID]),
    ("unknown-column", "paid_at", [READ_PAID], ["Add a `paid_at` column to `orders`.", READ_PAID]),
    ("removed-while-in-use", "phase 2 fails", [DROP_NOTE, block("SELECT note FROM orders;", "sql")], [block("SELECT note FROM orders;", "sql", "Modify `shop/orders.py`."), DROP_NOTE]),
    ("unawaited-iteration", "forEach", [block("ids.forEach(async (id) => { await db.save(id); });\nreturn done;", "ts")], [block("await db.save(id);", "ts")]),
    ("f-string-sql", "TABLE", [block(F_STRING)], [block(F_STRING, lead="Before:")]),
    ("f-string-sql", "TABLE", [block(f"# Before:\nx = 1\n# After:\n{F_STRING}")], [block(f"# WRONG\n{F_STRING}\n# RIGHT\nx = 1")]),
    ("f-string-sql", "name", [block('    sql = f"DELETE FROM orders WHERE note = {name}"\n    ...')], [block('log(f"Select a row from {name} first")')]),
    ("cursor-mock-not-context-manager", "__enter__", [block("from shop.orders import load_order\ndef test_it():\n    conn.cursor.return_value = Mock()\n    assert load_order(conn, 1)")], [block("from shop.orders import load_order\ndef test_it():\n    conn.cursor.return_value.__enter__.return_value = cur\n    assert load_order(conn, 1)")]),
    ("unguarded-optional-import", "openpyxl", [block("import openpyxl")], [block('try:\n    import openpyxl\nexcept ImportError:\n    raise RuntimeError("pip install shop[xlsx]")')]),
    ("unguarded-optional-import", "boto3", [block("import boto3", lead="`boto3` is an optional dependency.")], [block("import requests")]),
    ("name-not-exported", "cancel_order", [NEW_NAME], [NEW_NAME + "\nAdd `cancel_order` to `__all__`."]),
    ("result-breaks-contract", "`count`", [block('def f():\n    return {"success": True, "data": 1}', lead=CONTRACT)], [block('def f():\n    return {"success": False, "error": 1}', lead=CONTRACT)]),
    ("result-breaks-contract", "`count`", [block('def f():\n    return {"success": True, "data": 1}', lead='On success it returns `{"success": True, "data": {"a": 1}, "count": int}`.')], [block('def f():\n    return {"success": True, "data": 1, "count": 2}', lead=CONTRACT)]),
    ("test-asserts-nothing", "test_it", [block("def test_it():\n    cancel(1)\n    assert True")], [block("def test_it():\n    with pytest.raises(KeyError):\n        cancel(1)")]),
    ("test-asserts-nothing", "cancels", [block("it('cancels', async () => { await cancel(1); });", "ts")], [block("it('cancels', () => { expect(cancel(1)).toBe(1); });", "ts")]),
    ("no-backout", "orders.note", [DROP_NOTE], [DROP_NOTE + "\nRollback: restore the column from the dump."]),
    ("no-backout", "for good", ["Delete all cancelled orders.\n\n### Rollback\n\nNone."], ["Delete all cancelled orders.\n\n### Rollback\n\nLoad the dump again."]),
    ("no-backout", "orders.note", [DROP_NOTE + "\nRollback: revert the commit."], [DROP_NOTE + "\nTake a backup first."]),
    ("missing-symbol", "compute_tax", ["The helper `compute_tax` already rounds."], ["The helper `load_order` already rounds."]),
    ("missing-file", "shop/tax.py", ["Touch `shop/tax.py` (existing)."], ["Touch `shop/tax.py` (new)."]),
    ("test-asserts-nothing", "test_it", [block("def test_it():\n    cancel(1)")], [block("def test_it():\n    # Delete\n    cancel(1)\n    assert gone()")]),
    ("f-string-sql", "TABLE", [block(F_STRING, lead="Avoid a second round trip by reading the row once:")], [block(F_STRING, lead="### Pseudocode")]),
    ("no-backout", "orders.note", [block("ALTER TABLE orders DROP COLUMN note;", "sql", "Remove the column:")], [block("ALTER TABLE orders DROP COLUMN note;", "sql", "Rollback:")]),
    ("test-not-given", "its command", ["Write unit tests."], ["Create test directory structure."]),
    ("unsafe-retry", "backoff", ["The worker calls it and retries on failure."], ["Seed topics, retries, and errors."]),
    ("outside-call-unguarded", "GitHub", ["Post the packet to GitHub."], ["It prints `Post the packet to GitHub`."]),
    ("outside-call-unguarded", "Stripe", ["For José Пута, the worker calls the Stripe API."], ["It should not read files, call git, or call Stripe."]),
    ("missing-symbol", "TaxTable", ["Extend the existing `TaxTable` class."], ["Keep the existing `HttpOnly` cookie."]),
    ("name-not-exported", "cancel_order", [NEW_NAME + block('__all__ = ["load_order"]')], [NEW_NAME + block("from .orders import cancel_order", lead="In `__init__.py`:")]),
    ("phase-without-tests", "phase 3 or phase 4", ["Modify `shop/orders.py`."] * 4, ["Modify `shop/orders.py`.", "Validate and open the PR."]),
    ("no-backout", "production", ["Then deploy to production."], ["Should we deploy to production?"]),
    ("missing-file", "shop/init.py", ["Update shop/init.py."], ["Update shop/__init__.py."]),
    ("alert-without-threshold", "threshold", ["1. Add an alarm for errors."], [block("Value: 5", "yaml", "1. Add an alarm for errors:")]),
    ("test-asserts-nothing", "goes", [block("test('goes', async () => { await page.click('a'); });", "ts")], [block("test('goes', async () => { await page.waitForURL(/a/); });", "ts")]),
    ("unsafe-retry", "backoff", ["- Retry on failure."], ["Ensure that both still:\n- retry on failure"]),
    ("no-backout", "production", ["Run the migration in production."], ["Run the migration locally."]),
    ("phase-without-tests", "no tests", ["Modify `shop/orders.py` to round totals."], ["Modify `README.md`."]),
    ("error-path-untested", "`cancel`", [RAISES + HAPPY_TEST], [RAISES + block("def test_cancel():\n    with pytest.raises(ValueError):\n        cancel(paid)")]),
    ("test-not-given", "its command", ["Add a test for this."], ["Add a test for this. Run `pytest`; it passes." + HAPPY_TEST]),
    ("needed-before-created", "phase 2", [READ_PAID, ADD_COLUMN], [ADD_COLUMN + READ_PAID]),
    ("needed-before-created", "phase 2", ["Modify `shop/tax.py`.", "Create `shop/tax.py`."], ["Create `shop/tax.py`.", "Modify `shop/tax.py`."]),
    ("needed-before-created", "tax_rate", ["Call `tax_rate()` here.", "Add `tax_rate()`."], ["Add `tax_rate()`.", "Call `tax_rate()` here."]),
    ("needed-before-created", "phase 2", ["Depends on phase 2.", "Ship."], ["Ship.", "Depends on phase 1."]),
    ("removed-while-in-use", "shop/orders.py:7", [DROP_NOTE], ["Modify `shop/orders.py`.", DROP_NOTE]),
    ("removed-while-in-use", "shop/orders.py:7", ["Drop the `note` column from `orders`."], ["Drop the `total` column from `orders`."]),
    ("removed-while-in-use", "shop/__init__.py", ["Remove `load_order()`."], ["Remove `load_order()` and update all callers."]),
    ("outside-call-unguarded", "Stripe", ["Call the Stripe API to refund."], ["Call the Stripe API with a 5 s timeout. If it fails, keep the order."]),
    ("no-timeout", "requests.post", [block("import requests\ndef notify(url):\n    return requests.post(url)")], [block("import requests\ndef notify(url):\n    return requests.post(url, timeout=5)")]),
    ("unsafe-retry", "idempotency", ["If the charge fails, retry it."], ["If the charge fails, retry with backoff and an idempotency key."]),
    ("double-write", "two places", ["Write each order to both Postgres and Redis."], ["Write each order to both Postgres and Redis, through an outbox."]),
    ("read-modify-write", "lost", ["1. Read the balance.\n2. Subtract the amount.\n3. Write it back."], ["Lock the row, read the balance, subtract the amount and write it back."]),
    ("last-write-wins", "erases", ["For concurrent edits the last write wins."], ["A version check avoids last write wins."]),
    ("alert-without-threshold", "threshold", ["Alert when the error rate is high."], ["Alert when the error rate is above 2% for 5 minutes."]),
    ("metric-never-emitted", "refunds_total", ["Watch `refunds_total` on the dashboard."], ["Increment `refunds_total`.", "Watch `refunds_total` on the dashboard."]),
    ("serial-work", "batches", ["For each order, call the tax API and update the row."], ["For each order in a batch of 500, update the row."]),
    ("query-without-index", "status", [BY_STATUS], [block("CREATE INDEX CONCURRENTLY s ON orders (status);", "sql"), BY_STATUS]),
    ("unbounded-payload", "bound", ["The endpoint returns all orders."], ["The endpoint returns all orders, 50 a page."]),
    ("unbounded-payload", "orders", [block('@app.get("/orders")\ndef every():\n    cur.execute("SELECT id FROM orders")\n    return cur.fetchall()')], [block('@app.get("/orders")\ndef every():\n    cur.execute("SELECT id FROM orders LIMIT 9")\n    return cur.fetchall()')]),
    ("test-asserts-nothing", "test_it", [block("def test_it():\n    pass")], [block("def test_it():\n    # Assert: the order is gone\n    pass")]),
    ("test-asserts-nothing", "test_it", [block("def test_it():\n    cancel(1)")], [block("def test_it():\n    cancel(1)\n    ...")]),
    ("missing-file", "test_tax", ["Run `pytest tests/test_tax.py`."], ["Write a test of rounding. Run `pytest tests/test_tax.py`."]),
    ("name-not-exported", "cancel_order", [NEW_NAME], [NEW_NAME + block("\n".join(f"def step{n}(): pass" for n in range(5)))]),
    ("phase-without-tests", "no tests", ["Modify `shop/orders.py`."], ["Modify `shop/orders.py`.\n\nStep 2: Verify"]),
    ("test-not-given", "its command", ["Write server tests."], [block("run(server);", "js", "Write server tests.")]),
    ("needed-before-created", "tax_rate", ["Call `tax_rate()`.", "Add `tax_rate()`."], ["Modify `shop/orders.py` (accept `tax_rate`).", "Add `tax_rate`."]),
    ("phase-without-tests", "no tests", ["Modify `shop/orders.py`.", "Done when it ships."], ["Modify `shop/orders.py`. " + "It matters. " * 500, "Done when it ships."]),
    ("missing-test-id", "test_tax", ["Run `pytest tests/test_tax.py::test_a`."], ["- Test: `tests/test_tax.py`\n\nRun `pytest tests/test_tax.py::test_a`."]),
    ("missing-symbol", "cancel", [block("from shop.orders import cancel\ndef test_it():\n    assert cancel(1)")], [block("from shop.orders import cancel\ndef test_it():\n    assert cancel(1)") + "\nModify `shop/orders.py`."]),
    ("metric-never-emitted", "refunds_total", ["The `refunds_total` counter matters."], ["The `test_refunds_total` counter matters."]),
    ("result-breaks-contract", "this step", [block('    return {"success": True, "data": 1}', lead=CONTRACT)], [block('    return {"count": 1, "data": 1}', lead=CONTRACT)]),
    ("test-asserts-nothing", "goes", [block("test('goes', () => {\n  // TODO\n});", "ts")], [block("test('goes', () => { /* ... */ });", "ts")]),
    ("missing-test-id", "test_a", ["Run `pytest tests/test_orders.py::test_a`."], ["- `test_a`: no tax.\n\nRun `pytest tests/test_orders.py::test_a`."]),
    ("test-not-given", "its command", ["Fix it and add a test."], ["If it fails, fix it and add a test."]),
    ("test-asserts-nothing", "test_it", [block("def test_it():\n    assert True")], [block("def test_it():\n    try:\n        cancel(1)\n        assert False\n    except KeyError:\n        pass")]),
    ("missing-file", "shop/tax.py", ["In `shop/tax.py`, add the rate."], ["In `shop/orders.py`, add the rate."]),
    ("missing-file", "shop/tax.py", ["### Modify\n- `shop/tax.py`"], ["### Create\n- `shop/tax.py`"]),
    ("missing-file", "shop/tax.py", ["Add a check to `rate` in `shop/tax.py`."], ["Add `rate` in `shop/tax.py`."]),
    ("missing-file", "shop/tax.py", ["Edit `shop/tax.py` so that it does not round."], ["Edit `shop/tax.py` or its like."]),
    ("missing-file", "shop/tax.py", ["Delete `shop/tax.py`."], ["Delete `shop/tax.py` if it exists."]),
    ("missing-file", "shop.tax", [block("from shop.tax import rate")], ["Put it in a tax module.", block("from shop.tax import rate")]),
    ("missing-file", "./rates", [block("import { vat } from './rates';", "ts")], [block("import { vat } from 'rates';", "ts")]),
    ("missing-line", "line 120", ["Edit line 120 of `shop/orders.py`."], ["Edit line 6 of `shop/orders.py`."]),
    ("missing-script", "typecheck", ["Run `npm run lint && npm run typecheck`."], ["Add a `typecheck` script. Run `npm run typecheck`."]),
    ("missing-script", "`check`", [block("make checks", "sh")], [block("make check", "sh")]),
    ("missing-symbol", "`load_order`", ["Change `shop/orders.py::load_one`."], ["Change `shop/orders.py::load_order`."]),
    ("missing-symbol", "`load_order`", ["Wrap `load_ordr` in a cache."], ["Wrap `load_order` in a cache."]),
    ("missing-symbol", "find_order", ["Call `shop.orders.find_order` first."], ["Call `os.path.expand_user` first."]),
    ("missing-table", "carts", ["Add a column `n` to the `carts` table."], ["Insert each one into a `carts` table."]),
    ("missing-table", "`orders`", [block("ALTER TABLE orderz ADD COLUMN n int;", "sql")], [ADD_COLUMN]),
    ("missing-column", "paid_at", [block("CREATE INDEX CONCURRENTLY p ON orders (paid_at);", "sql")], [ADD_COLUMN, block("CREATE INDEX CONCURRENTLY p ON orders (paid_at);", "sql")]),
    ("cursor-mock-not-context-manager", "__enter__", [block("def test_it():\n    conn.cursor.return_value.fetchone.return_value = 1\n    assert load_order(conn, 1)")], [block("def test_it():\n    conn.cursor.return_value.fetchone.return_value = 1\n    assert other(conn, 1)")]),
    ("test-asserts-nothing", "goes", [block("test('goes', () => {});", "ts")], [block("test('goes', () => { /* covers the empty list */ });", "ts")]),
    ("no-backout", "carts", [block("CREATE TABLE carts (id int);", "sql"), block("DROP TABLE carts;", "sql")], [block("CREATE TABLE carts (id int);\n-- and back\nDROP TABLE carts;", "sql")]),
    ("no-backout", "production", ["Switch production traffic to the new host."], ["Update production defaults in the code."]),
    ("test-not-given", "its command", ["Tests will be added."], ["Tests were added."]),
    ("removed-while-in-use", "shop/__init__.py", ["Remove the `load_order` function."], ["Remove the `load_order` call."]),
    ("outside-call-unguarded", "tax service", ["The handler makes an HTTP request to the tax service."], ["The handler makes an HTTP request to the tax service, and fails on a 2 s timeout."]),
    ("no-timeout", "fetch", [block("const reply = await fetch('https://tax.example/v1');", "ts")], [block("const reply = await fetch('https://tax.example/v1', { signal: AbortSignal.timeout(900) });", "ts")]),
    ("unsafe-retry", "idempotency", ["Failed charges are retried 3 times."], ["Trace each step (call, retry/failure)."]),
    ("double-write", "two places", ["Save the order in the database and then update the cache."], ["Save the order in the database."]),
    ("last-write-wins", "erases", ["Concurrent updates overwrite each other."], ["Settings merge in order (last one wins)."]),
    ("query-without-index", "status", ["Add a query that filters `orders` by `status`."], ["Add a query that filters `orders` by `id`."]),
    ("unbounded-payload", "bound", ["The export returns the full history with no pagination."], ["The export returns the full history as paginated JSON."]),
    ("missing-file", "shop/tax.py", ["- `shop/tax.py`: modify the rate"], ["- `shop/tax.py`: create the rate"]),
    ("missing-file", "tests/test_tax.py", ["Modify `shop/orders.py` and `tests/test_tax.py`."], ["Modify `shop/orders.py`; test `tests/test_tax.py`."]),
    ("missing-column", "`note`", ["Drop `orders.notes`."], ["Drop `orders.note`."]),
    ("missing-table", "events", ["Write to the `events` table."], ["Write to the new `events` table."]),
    ("no-backout", "for good", [block("psql $PROD_URL -c 'DROP TABLE orders'", "sh")], [block("psql $LOCAL_URL -c 'DROP TABLE orders'", "sh")]),
    ("test-not-given", "its command", ["Round it.\n\n## Testing\n\nAdd unit tests."], ["Round it.\n\n## Scope\n\nAdd unit tests."]),
    ("outside-call-unguarded", "remote server", ["Call `https://tax.example/v2`."], ["Call `https://localhost/v2`."]),
    ("alert-without-threshold", "threshold", ["Add alerting for queue depth."], ["Add alerting for a queue depth over 500."]),
    ("serial-work", "batches", ["Update the 3 million rows sequentially."], ["Update the 3 million rows in batches."]),
    ("outside-call-unguarded", "no timeout", ["Call the Stripe API, with no timeout. On failure, give up."], ["Call the Stripe API with a timeout. On failure, give up."]),
    ("unsafe-retry", "no backoff", ["If the lookup fails, retry immediately, without backoff."], ["If the lookup fails, retry with backoff."]),
    ("double-write", "two places", ["Save the order in Postgres, then publish an event to Kafka."], ["Save the order in Postgres, then publish an event to Kafka through an outbox."]),
    ("last-write-wins", "last write", ["With two editors, the later save overwrites the earlier one."], ["With two editors, the later save is refused."]),
    ("alert-without-threshold", "threshold", ["Alert when the error rate is high for 5 minutes."], ["Alert when the error rate is over 2% for 5 minutes."]),
    ("metric-never-emitted", "lost_total", [LOST + WATCH_LOST], [LOST + block("def lose():\n    LOST.inc()") + WATCH_LOST]),
    ("metric-never-emitted", "lost_total", [block("- alert: Lost\n  expr: rate(lost_total[5m]) > 1", "yaml")], [block("- alert: Busy\n  expr: rate(http_requests_total[5m]) > 1", "yaml")]),
    ("no-backout", "aws s3 rm", ["Run `aws s3 rm s3://invoices --recursive`."], ["Run `aws s3 ls s3://invoices`."]),
    ("no-backout", "cannot be undone", ["Revoke the old key. This cannot be undone."], ["The dialog asks: Remove it? This cannot be undone."]),
    ("no-backout", "production", ["Rotate the database password."], ["Rotate the local database password."]),
    ("missing-file", "shop/tax.py", ["- `shop/tax.py`: update the rounding"], ["- `shop/orders.py`: update the rounding"]),
    ("missing-test-id", "test_load_order", ["Run `pytest tests/test_orders.py -k test_load_ordr`."], ["Run `pytest tests/test_orders.py -k load`."]),
    ("missing-test-id", "pays twice", [block("npx vitest tests/test_orders.py -t 'pays twice'", "sh")], ["Name it 'pays twice'." + block("npx vitest tests/test_orders.py -t 'pays twice'", "sh")]),
    ("test-asserts-nothing", "trims", [block('it("trims", () => {\n  expect(trim("a ") === "a");\n});', "ts")], [block('it("trims", () => {\n  expect(trim("a ")).toBe("a");\n});', "ts")]),
    ("applied-twice-on-retry", "twice", [block(RETRIED_POST.format(""))], [block(RETRIED_POST.format(', headers={"Idempotency-Key": key}'))]),
]  # fmt: skip


@pytest.mark.parametrize(("check", "phrase", "bad", "good"), CASES, ids=[case[0] for case in CASES])
def test_a_check_fires_on_its_fault_alone(check, phrase, bad, good):
    found = review_of(*bad).concerns
    own = [each for each in found if each.check == check]
    assert own, [each.check for each in found]
    assert phrase in f"{own[0].title} {own[0].rationale} {own[0].fix}"
    assert check not in [each.check for each in review_of(*good).concerns]


BACKGROUND = "It matters. " * 300
# The check, phases that prove its fault in a long plan, and phases that only suggest it.
EARLY_IMPORT = block("from shop.tax import tax_rate", lead="Create `shop/views.py`:")
TAX_MODULE = block("def tax_rate():\n    return 1", lead="Create `shop/tax.py`:")
RUN = """
    import asyncio

    async def run(command):
        child = await asyncio.create_subprocess_exec(command)
        try:
            return await asyncio.wait_for(child.communicate(), timeout=30)
        except TimeoutError:
            return None
    """
LISTS_TESTS = "- Test: `tests/test_orders.py`"
ELSEWHERE = "The API is in `/Users/me/api`."
RATES = block("export async function rates() {\n  return await fetch('https://api.rates.io/v1')\n}", "ts")
LONG_CASES = [
    ("child-survives-timeout", [block(RUN)], [block(RUN, lead="For example:")]),
    ("missing-file", ["- Modify: `shop/order.py`"], ["- Modify: `shop/tax.py`"]),
    ("missing-file", ["- Update: `lib/orders.py`"], ["- Add / Update: `lib/orders.py`"]),
    ("missing-file", [LISTS_TESTS, ELSEWHERE + block("pytest tests/test_orders.py tests/test_tax.py", "sh")], [LISTS_TESTS, ELSEWHERE + block("pytest tests/test_tax.py", "sh")]),
    ("missing-script", ["Run `pnpm build`."], [ELSEWHERE, "Run `pnpm build`."]),
    ("missing-script", [block("cd shop\npnpm build", "sh")], [block("cd ~/api", "sh"), "Run `pnpm build`."]),
    ("missing-symbol", [block("from shop.orders import load_orders", lead="Create `tests/test_one.py`:")], [block("from shop.orders import load_orders  # or so", lead="Create `tests/test_one.py`:")]),
    ("missing-file", ["Modify `shop/order.py`."], ["Modify `shop/order.py` (oder ein Modul daneben)."]),
    ("missing-file", ["Modify `tests/unit/test_orders.py`."], ["Modify `tests/test_tax.py`."]),
    ("missing-symbol", ["Reuse the existing `load_orders()` helper."], ["Call `load_orders()` first."]),
    ("missing-test-id", ["Run `pytest tests/test_orders.py::test_load_orders`."], ["Run `pytest tests/test_orders.py::test_a`."]),
    ("needed-before-created", [EARLY_IMPORT, TAX_MODULE], [block("def f():\n    from shop.tax import tax_rate", lead="Create `shop/views.py`:"), TAX_MODULE]),
    ("needed-before-created", ["Ship.", EARLY_IMPORT, TAX_MODULE], ["Stub out tax.py.", EARLY_IMPORT, TAX_MODULE]),
    ("no-backout", [DROP_NOTE, "Ship."], [DROP_NOTE, "The nightly backup is kept for a month."]),
    ("no-backout", [DROP_NOTE], [ADD_COLUMN]),
    ("no-backout", ["Drop the `orders` table."], ["On sign-out, delete all session data."]),
    ("missing-symbol", ["Update `load_orders` in `shop/orders.py`."], ["Keep the existing `tax_rate` convention."]),
    ("missing-symbol", ["Extend `test_load` in `tests/test_orders.py`."], ["Import `BILLING_URL` in `tests/test_orders.py`."]),
    ("missing-table", [block("CREATE INDEX s ON orderz (day);", "sql")], [block("CREATE INDEX s ON sums (day);", "sql")]),
    ("missing-column", [block("CREATE INDEX s ON orders (totals);", "sql")], [block("CREATE INDEX s ON orders (day);", "sql")]),
]  # fmt: skip


@pytest.mark.parametrize(("check", "proven", "suggested"), LONG_CASES, ids=[case[0] for case in LONG_CASES])
def test_a_long_plan_draws_a_finding_only_on_proof(check, proven, suggested):
    assert check in [each.check for each in review_of(*proven, general=BACKGROUND).concerns]
    review = review_of(*suggested, general=BACKGROUND)
    assert check not in [each.check for each in review.concerns]
    assert check in [each.check for each, _ in review.unsure]


RISKS = [
    ("phase-without-tests", ["Modify `shop/orders.py`."]),
    ("missing-line", ["See `shop/orders.py:120`."]),
    ("missing-symbol", ["Reuse the existing `tax_rate()` helper."]),
    ("missing-script", ["`pnpm eval:run <dataset>` scores each case."]),
    ("needed-before-created", ["Use `threading.StopEvent`.", "Add `StopEvent`."]),
    ("last-write-wins", ["Constraints: ten drafts a user, last save wins."]),
    ("no-backout", ["Then deploy to production."]),
    ("no-backout", [block("-- Orphaned by the new key.\nDELETE FROM orders WHERE note = 'x';", "sql")]),
    ("no-backout", ["Send a daily digest to all subscribers."]),
    ("double-write", ["Backfill the rows and dual-write the old fields."]),
    ("test-not-given", ["Add contract tests that validate documents."]),
    (
        "test-asserts-nothing",
        [block("from shop.metrics import HITS\n\ndef test_labels():\n    HITS.labels(a=1).inc()")],
    ),
]


@pytest.mark.parametrize(("check", "phases"), RISKS, ids=[case[0] for case in RISKS])
def test_a_finding_without_proof_is_a_risk_once_the_plan_is_long(check, phases):
    assert check in checks_of(*phases, general="")[0]
    findings, risks = checks_of(*phases)
    assert check in risks - findings


TESTED = "Modify `shop/orders.py`.\n\n### Tests\n\nRun `pytest`; it passes."
FAULTS_OF_A_RELEASE = [
    ("no-backout", ["Backfill the totals of old orders."]),
    ("phase-without-tests", [TESTED, "Modify `shop/orders.py`.", TESTED]),
    ("test-not-given", ["Write unit tests."]),
    ("error-path-untested", [RAISES + HAPPY_TEST]),
    ("needed-before-created", ["Modify `shop/tax.py`.", "Create `shop/tax.py`."]),
    ("needed-before-created", ["Call `tax_rate()` here.", "Add `tax_rate()`."]),
    ("needed-before-created", ["Depends on phase 2.", "Ship."]),
    ("removed-while-in-use", [DROP_NOTE, "Modify `shop/orders.py`."]),
    ("no-timeout", [RATES]),
    ("outside-call-unguarded", ["Call the Stripe API to refund."]),
    ("unsafe-retry", ["If the charge fails, retry it."]),
    ("double-write", ["The total is written to the `orders` table and to the Redis cache."]),
    ("needed-before-created", [EARLY_IMPORT, TAX_MODULE]),
    ("last-write-wins", ["When two admins edit it, whoever saves last wins."]),
    ("alert-without-threshold", ["Alert when the error rate is high."]),
    ("metric-never-emitted", ["Watch `refunds_total` on the dashboard."]),
    ("serial-work", ["For each order, call the tax API and update the row."]),
    ("query-without-index", [BY_STATUS]),
    ("unbounded-payload", ["The endpoint returns all orders."]),
    ("unguarded-optional-import", [block("import openpyxl")]),
    ("name-not-exported", [block("def refund(order):\n    return order", lead="Create `shop/refunds.py`:")]),
]


@pytest.mark.parametrize(("check", "phases"), FAULTS_OF_A_RELEASE, ids=[case[0] for case in FAULTS_OF_A_RELEASE])
def test_a_phase_of_a_long_plan_is_held_to_more_than_a_task(check, phases):
    assert check in checks_of(*phases)[0]
    assert check not in checks_of(*phases, unit="Task")[0]


FAULTS_OF_ANY_STEP = [
    ("no-backout", ["Run the backfill against production."]),
    ("no-backout", [DROP_NOTE, "Ship.\n\nRollback: turn the flag off."]),
    ("alert-without-threshold", ["Deploy it to production.", "Alert when the error rate is high."]),
    ("null-comparison", [block("SELECT id FROM orders WHERE note = NULL;", "sql")]),
    ("needed-before-created", [READ_PAID, ADD_COLUMN]),
    ("needed-before-created", [f"{EARLY_IMPORT}\nRun `pytest`.", ADD_COLUMN + TAX_MODULE]),
    ("removed-while-in-use", [DROP_NOTE.replace("orders", "ORDERS")]),
    ("unsafe-retry", ["If the charge fails, retry it immediately."]),
    ("result-breaks-contract", [block('def f():\n    return {"success": True, "data": 1}', lead=CONTRACT)]),
    ("call-arguments-mismatch", [block("from shop.orders import load_order\n\ndef test_it():\n    assert load_order(1, id=2)")]),
]  # fmt: skip


@pytest.mark.parametrize(("check", "phases"), FAULTS_OF_ANY_STEP, ids=[case[0] for case in FAULTS_OF_ANY_STEP])
def test_a_long_list_of_tasks_draws_sure_failures_and_the_faults_of_a_rollout(check, phases):
    assert check in checks_of(*phases, unit="Task")[0]


def test_a_draft_is_checked_against_all_that_its_author_sees():
    text = f"# Plan\n\n{BACKGROUND}\n\n- Modify: `shop/tax.py`\n- See `shop/orders.py:120`.\n- Read `orders.due_on`."
    absences = {"missing-file", "missing-line", "missing-column"}
    for is_on_disk, found in ((True, absences), (False, set())):
        review = reviewed(Plan({"plan.md": text}), repo_of(SHOP), [], history=History(lambda: None, is_on_disk))
        assert {each.check for each in review.concerns} == found


def test_f_string_sql_from_the_programs_own_values_is_one_finding_for_a_file():
    given = 'def by_note(cur, note):\n    cur.execute(f"SELECT id FROM orders WHERE note = {note}")'
    text = "# Plan\n" + block(F_STRING) + block(F_STRING.replace("find", "count")) + block(given)
    found = reviewed(Plan({"plan.md": text}), repo_of(SHOP), []).concerns
    own, outside = (each for each in found if each.check == "f-string-sql")
    assert ("No outside value" in own.rationale, len(own.related)) == (True, 1)
    assert ("whoever chooses its value" in outside.rationale, outside.related) == (True, ())


@pytest.mark.parametrize(
    ("check", "phase"),
    [
        ("test-not-given", "- [ ] Write tests for totals\n\n### Acceptance criteria\n\nTests cover an empty order and a full one."),
        ("unsafe-retry", "If the insert fails, retry once."),
    ],
)  # fmt: skip
def test_a_terse_step_that_says_enough_is_left_alone(check, phase):
    assert check not in set.union(*checks_of(phase, general=""))


def test_an_outline_of_a_grown_project_may_name_only_the_topic_of_a_test():
    repo = repo_of(SHOP | {f"shop/part{n}.py": "x = 1" for n in range(40)})
    start = f"# Plan\n\n{BACKGROUND}\n\nIt goes to production in May.\n\n"
    for promise, is_found in (("Add a test for this.", True), ("Add tests for rounding.", False)):
        review = reviewed(Plan({"plan.md": f"{start}## Phase 1: a\n\n{promise}\n"}), repo, [])
        assert bool(review.concerns) == is_found


def test_a_short_part_of_a_larger_plan_is_not_taken_at_its_word():
    for reference, is_found in (("", True), ("See [the design](../designs/tax.md).", False)):
        plan = Plan({"card.md": f"# Tax\n\n{reference}\n\nCall the Stripe API to refund.\n"})
        repo = repo_of(SHOP | {f"shop/part{n}.py": "x = 1" for n in range(40)})
        assert bool(reviewed(plan, repo, []).concerns) == is_found


def test_a_service_of_the_project_is_no_third_party():
    plan = Plan({"plan.md": "# Plan\n\nCall the payments service with the amount.\n"})
    for files, checks in (({}, ["outside-call-unguarded"]), ({"src/payments.service.ts": ""}, [])):
        assert [each.check for each in reviewed(plan, repo_of(SHOP | files), []).concerns] == checks


def test_a_librarys_own_save_is_no_mutation():
    code = "from reportlab.pdfgen import canvas\n\ndef render(path):\n    canvas.Canvas(path).save()"
    assert list(mutations(review_of(block(code)).survey)) == []


def test_the_audit_reads_hosts_and_settings():
    review = review_of(RATES, "Set `POINTS_ON=true`. `GET /points` gives the balance.")
    assert {each.name for each in audited(review.survey)} == {"api.rates.io", "POINTS_ON", "GET /points"}


def test_a_fragment_of_sql_is_not_a_statement_in_a_long_plan():
    assert "malformed-sql" not in checks_of(block("SELECT id FROM orders;\nWHERE id = $1", "sql"))[0]


@pytest.mark.parametrize("general", ["", BACKGROUND])
def test_an_imported_module_is_not_a_later_name_of_the_same_spelling(general):
    user = block("from . import tax", lead="Create `shop/views.py`:")
    assert "needed-before-created" not in set.union(*checks_of(TAX_MODULE, user, block("tax = 1"), general=general))
    assert "needed-before-created" in checks_of(user, TAX_MODULE, general=general)[0]


def test_a_doubted_injection_leaves_its_f_string_a_finding():
    code = '@app.get("/o")\ndef find(note: str):\n    cur.execute(f"SELECT id FROM orders WHERE note = {note}")'
    assert "sql-injection" in checks_of(block(code))[0]
    assert "f-string-sql" in checks_of(block(code, lead="For example:"))[0]


def test_many_brief_phases_are_taken_at_their_word_in_a_small_project():
    review = review_of(*["It matters. " * 50] * 9, "Call the Stripe API to refund.")
    assert "outside-call-unguarded" in [each.check for each in review.concerns]


def test_evidence_is_the_line_as_written():
    review = review_of("Some words\nover lines. Modify\n`shop/order.py` now.\n\n- item\n\n  ```python\n  x = 1\n  q = f'DELETE FROM orders WHERE id = {x}'\n  ```")  # fmt: skip
    lines = review.survey.plan.documents["plan.md"].lines
    quotes = {each.check: (each.evidence.quote, lines[each.evidence.line - 1].strip()) for each in review.concerns}
    assert quotes["missing-file"] == ("`shop/order.py` now.",) * 2
    assert quotes["f-string-sql"] == ("q = f'DELETE FROM orders WHERE id = {x}'",) * 2


@pytest.mark.parametrize(
    ("finding", "verdict", "is_raised"),
    [
        ("Phase 1 has no rollback plan", "Accept", False),
        ("Dropping `orders.note` is irreversible", "Rejected", False),
        ("Phase 1 has no rollback plan", "Open", True),
        ("Phase 1 has no rollback plan", "Not yet accepted", True),
        ("Phase 1 has no rollback plan", "Discuss before we accept", True),
        ("Phase 1 has no rollback plan", "Not a risk, rejected", False),
        ("Phase 2 has no rollback plan", "Accept", True),
        ("No rollback for `users.email`", "Accept", True),
        ("Naming is unclear", "Accept", True),
    ],
)
def test_the_red_team_review_settles_only_what_it_names(finding, verdict, is_raised):
    table = f"## Red Team Review\n\n| # | Finding | Disposition |\n|---|---|---|\n| 1 | {finding} | {verdict} |\n"
    assert ("no-backout" in [each.check for each in review_of(DROP_NOTE, general=table).concerns]) == is_raised


@pytest.mark.parametrize(
    ("name", "more", "is_found"),
    [("TestRefnds", "", True), ("TestRefunds", "", False), ("TestRefund", "Put it in `TestRefund`.", False)],
)
def test_a_test_ids_class_must_be_spelt_right(name, more, is_found):
    repo = repo_of({"tests/test_pay.py": "class TestRefunds:\n    def test_one(self): ...\n"})
    plan = Plan({"plan.md": f"# Plan\n\nRun `pytest tests/test_pay.py::{name}::test_one`. {more}\n"})
    assert ("missing-test-id" in [each.check for each in reviewed(plan, repo, []).concerns]) == is_found


def test_an_index_on_a_missing_column_is_one_finding():
    review = review_of(block("CREATE INDEX CONCURRENTLY by_status ON orders (statu);", "sql"))
    assert [each.check for each in review.concerns if each.blocks] == ["missing-column"]


def test_a_mutating_function_is_described():
    code = """
        def cancel(conn, order_id):
            try:
                conn.cursor().execute("UPDATE orders SET status = 'x' WHERE id = %s", (order_id,))
                conn.commit()
            except DatabaseError:
                conn.rollback()
                return {"success": False, "error": "could not cancel"}
            return {"success": True, "id": order_id}
        """
    test = "def test_cancel_not_found():\n    assert cancel(FakeConnection(), 0)"
    [found] = mutations(review_of(block(code) + block(test)).survey)
    assert (found.success_path, found.rollback) == ("commits explicitly", "explicit")
    assert found.error_path == "catches DatabaseError and returns"
    assert found.results == ["{success: False, error}", "{success: True, id}"]
    assert found.errors == ['"could not cancel"']
    assert {edge: test for edge, test in found.edge_cases.items() if test} == {
        "no row returned": "test_cancel_not_found"
    }


def test_the_audit_finds_each_kind_of_addition():
    review = review_of(
        block("ALTER TABLE orders ADD COLUMN notes text;", "sql", "Today 12% of orders need a second note."),
        "Add a new refund service. Add `POST /refunds`. Add a nightly job. Set the env var `BILLING_URI`. Call Stripe.",
    )
    assert {(each.kind, each.name, bool(each.need), each.precedent) for each in audited(review.survey)} == {
        ("column", "orders.notes", True, "orders.note"),
        ("service", "refund", False, None),
        ("endpoint", "POST /refunds", False, None),
        ("scheduled job", "nightly job", False, None),
        ("environment variable", "BILLING_URI", False, "BILLING_URL"),
        ("integration", "Stripe", False, None),
    }


def test_the_audit_takes_a_need_only_from_a_measurement_of_that_addition():
    review = review_of(
        "Add `POST /refunds`. Today 40% of tickets ask for it.\n\nAdd `POST /credits`.",
        "Add `POST /gifts`. We expect 500 requests a day, but have not measured it.",
    )
    assert [each.name for each in audited(review.survey) if each.need] == ["POST /refunds"]


def test_the_audit_finds_what_is_there_under_a_longer_or_shorter_name():
    files = {".env.example": "DATABASE_URL=\nSTRIPE_API_KEY=\n", "shop/core.py": "class OrderService: ..."}
    text = (
        "# Plan\n\n## Phase 1: work\n\nAdd the `orders.total_in_cents` column. Set the env var `DB_URL`. Call Stripe. "
        "Add a new `OrderLookup` service. Add a job that runs `reconcile` every 15 minutes."
    )
    review = reviewed(Plan({"plan.md": text}), repo_of(SHOP | files), [])
    assert {each.name: each.precedent for each in audited(review.survey)} == {
        "orders.total_in_cents": "orders.total",
        "DB_URL": "DATABASE_URL",
        "Stripe": "STRIPE_API_KEY",
        "OrderLookup": "OrderService in shop/core.py",
        "reconcile": None,
    }


def test_a_name_that_is_called_public_is_exported_whatever_its_neighbours_are():
    files = {"shop/orders.py": "def load_order(): ...\ndef tidy(): ...\n"}
    plan = Plan({"plan.md": f"# Plan\n\nAdd the public function `cancel_order`.\n\n{NEW_NAME}"})
    assert "name-not-exported" in [each.check for each in reviewed(plan, repo_of(SHOP | files), []).concerns]


@pytest.mark.parametrize(
    ("text", "files", "reason"),
    [
        ("Modify `shop/tax.py`.\n\n- [x] one\n- [x] two\n- [x] three", {}, "carried out"),
        ("Modify `shop/tax.py`. Create `shop/orders.py`. Create `tests/test_orders.py`.", {}, "carried out"),
        ("In the other repository, see `shop/tax.py:12`.", {}, "another repository"),
        ("After plans/first.md, modify `shop/tax.py`.", {"plans/first.md": "Create `shop/tax.py`."}, "plans/first.md"),
    ],
)
def test_a_doubtful_claim_is_a_risk_and_no_finding(text, files, reason):
    review = reviewed(Plan({"plan.md": f"# Plan\n\n{text}\n"}), repo_of(SHOP | files), [])
    [(concern, why)] = review.unsure
    assert (concern.check, reason in why) == ("missing-file", True)
    assert concern not in review.concerns


def test_a_file_of_a_submodule_is_not_missing():
    repo = repo_of(SHOP | {".gitmodules": '[submodule "evals"]\n\tpath = evals\n'})
    review = reviewed(Plan({"plan.md": "# Plan\n\nModify `evals/run.py`. Modify `shop/tax.py`.\n"}), repo, [])
    assert [each.subject for each in review.concerns if each.check == "missing-file"] == ["shop/tax.py"]


def test_names_are_sought_in_any_language_that_the_plan_names():
    plan = Plan({"plan.md": "# Plan\n\nIn `game/road.gd`, reuse the existing `closest_point()`.\n"})
    for source, checks in (("func closest_point(): pass", []), ("func other(): pass", ["missing-symbol"])):
        assert [each.check for each in reviewed(plan, repo_of({"game/road.gd": source}), []).concerns] == checks


def checks_of(*phases, general=BACKGROUND, unit="Phase"):
    """Those that give findings, and those that give only risks."""
    review = review_of(*phases, general=general, unit=unit)
    return {each.check for each in review.concerns}, {each.check for each, _ in review.unsure}


@pytest.mark.parametrize("inner", ["```bash\nls\n```", "Like so:\n```\nls\n```", "1. List\n   ```sh\n   ls\n   ```"])
def test_a_quoted_document_keeps_its_own_fences(inner):
    quoted = f"```markdown\n{inner}\n\n## Phase 9: theirs\n\nRun `make theirs`.\n```"
    review = review_of(quoted, "Run `make ours`.")
    assert [phase.number for phase in review.survey.plan.phases] == ["1", "2"]
    [found] = [each for each in review.concerns if each.check == "missing-script"]
    assert (found.subject, found.evidence.quote) == ("make ours", "Run `make ours`.")


@pytest.mark.parametrize("broken", ["````yaml\na: 1\n```bash\nls\n````", "```python\nx = 1\n```bash\nls\n```"])
def test_what_follows_fences_that_do_not_pair_is_a_risk(broken):
    review = review_of(f"Run `make ours`.\n\n{broken}\n\nRun `make theirs`.")
    assert [each.subject for each in review.concerns if each.check == "missing-script"] == ["make ours"]
    assert any(each.subject == "make theirs" and "do not pair" in why for each, why in review.unsure)


@pytest.mark.parametrize(
    ("lead", "comment"),
    [("Example violations:", ""), ("### Usage", ""), ("", "# Illustrative only\n"), ("", "# Bad: x = 1\n# Good:\n")],
)
def test_code_that_illustrates_is_a_risk_in_a_long_plan(lead, comment):
    example = block(comment + dedent(RUN), lead=lead)
    assert "child-survives-timeout" in checks_of(example)[1]
    assert "child-survives-timeout" in checks_of(example, general="")[0]


@pytest.mark.parametrize(
    "phase",
    [
        block(F_STRING, lead="For example:"),
        block(F_STRING) + "\n- [x] one\n- [x] two\n- [x] three",
        block(F_STRING.replace("find", "test_find")),
    ],
)
def test_f_string_sql_is_never_a_mere_risk(phase):
    assert "f-string-sql" in checks_of(phase)[0]


@pytest.mark.parametrize(
    ("section", "is_finding"),
    [
        ("## Checklist\n\n- [ ] `tax_rate`\n- [ ] The view", False),
        ("## Implementation order\n\nHelpers go first.", False),
        ("## Checklist\n\n- [ ] Tell support", True),
    ],
)
def test_phases_are_chapters_where_another_section_gives_the_order(section, is_finding):
    findings, risks = checks_of(EARLY_IMPORT, f"{TAX_MODULE}\n{section}")
    assert "needed-before-created" in (findings if is_finding else risks)


def test_a_file_that_any_folder_may_have_is_not_suggested_from_another():
    [found] = [each for each in review_of("Modify `shop/package.json`.").concerns if each.check == "missing-file"]
    assert "Did you mean" not in found.fix


def test_a_link_to_a_local_file_is_read_as_its_text():
    review = review_of("Modify [orders.py](file:///home/me/shop/orders.py) and [tax.py](file:///home/me/tax.py).")
    assert [each.name for each in review.survey.files] == ["orders.py", "tax.py"]


@pytest.mark.parametrize(
    ("text", "is_missing"),
    [
        ("Run `pnpm typecheck`.", True),
        ("Run `yarn db:seed`.", True),
        ("Create `db/seed.ts`. Run `yarn db:seed`.", False),
        ("Run `bun run build`.", True),
        ("Add zod to `package.json`. Run `npm run build`.", True),
        ("Add the scripts to `package.json`. Run `npm run build`.", False),
        ("Create `web/package.json`. Run `npm run build`.", False),
        ("Run `pnpm lint`, `pnpm vitest` and `bun test`.", False),
    ],
)
def test_a_script_is_missing_under_any_runner_unless_the_plan_may_add_it(text, is_missing):
    assert ("missing-script" in checks_of(text)[0]) == is_missing


def test_acceptance_criteria_cover_the_brief_phases_of_a_long_file():
    phases = ["Modify `shop/orders.py`. " + "It matters. " * 150] * 2
    assert "phase-without-tests" in checks_of(*phases, general="")[0]
    assert "phase-without-tests" in checks_of(*phases, general="## Acceptance criteria\n\nTotals are round.")[1]


@pytest.mark.parametrize(
    ("later", "creates"),
    [
        ("- `tsconfig.json`: add `shop/a.ts`, `shop/tax.ts`.", False),
        ("Add `shop/tax.ts` and `shop/a.ts` to the `include` list in `tsconfig.json`.", False),
        ("Create `shop/tax.ts` and add it to `tsconfig.json`.", True),
        ("Add `shop/tax.ts`.", True),
    ],
)
def test_listing_a_file_in_a_configuration_does_not_create_it(later, creates):
    assert ("needed-before-created" in checks_of("Modify `shop/tax.ts`.", later, general="")[0]) == creates


@pytest.mark.parametrize(("sibling", "is_finding"), [("phase-01-a", False), ("phase-03-c", True), ("notes", True)])
@pytest.mark.parametrize("text", ["Modify `shop/tax.py`.", block("from .tax import rate", lead="Create `shop/a.py`:")])
def test_a_phase_file_reviewed_alone_builds_on_the_earlier_ones(text, sibling, is_finding):
    name, text = "05-01-phase-02-b.md", f"# Rates\n\n{text}\n"
    repo = repo_of(SHOP | {f"work/{name}": text, f"work/05-01-{sibling}.md": "Create `shop/tax.py`."})
    review = reviewed(Plan({name: text}), repo, [])
    assert "missing-file" in [each.check for each in (review.concerns if is_finding else dict(review.unsure))]


@pytest.mark.parametrize(("name", "is_finding"), [("phase-01-a.md", True), ("phase-02-b.md", False)])
def test_a_long_phase_file_outside_the_repository_may_follow_others(name, is_finding):
    review = reviewed(Plan({name: f"# Rates\n\n{BACKGROUND}\n\nRun `pnpm build`.\n"}), repo_of(SHOP), [])
    assert ("missing-script" in [each.check for each in review.concerns]) == is_finding


@pytest.mark.parametrize(
    ("text", "is_missing"),
    [
        ("Run `cd ../site && npm run e2e`.", False),
        (block("cd demo\nnpm run e2e", "sh"), False),
        (block("cd shop\nnpm run e2e", "sh"), True),
        (block("cd demo\ncd ..\nnpm run e2e", "sh"), True),
        ("The prototype (`npm run e2e`) is in `.git/worktrees/trial`.", False),
        ("In a separate worktree, run `npm run e2e`.", False),
    ],
)
def test_a_script_that_is_run_in_another_tree_is_not_missing(text, is_missing):
    assert ("missing-script" in checks_of(text)[0]) == is_missing


def test_several_absences_in_a_long_plan_point_to_uncommitted_work():
    phase = "- Modify: `shop/tax.py`\n- Modify: `shop/orders.py:120`\n- Modify: `shop/order.py`"
    review = review_of(phase, "Modify `shop/__init__.py`. Modify `tests/test_orders.py`.", general=BACKGROUND)
    assert [each.subject for each in review.concerns if each.check.startswith("missing")] == ["shop/order.py"]
    assert {each.check for each, why in review.unsure if "not committed" in why} == {"missing-file", "missing-line"}
    assert {"missing-file", "missing-line"} <= checks_of(phase, general="")[0]


def test_a_long_plan_may_say_that_it_builds_on_uncommitted_work():
    phases = LISTS_TESTS, block("pytest tests/test_tax.py", "sh")
    assert "missing-file" in checks_of(*phases, general=f"{BACKGROUND} Keep uncommitted edits.")[1]


def test_the_nearest_name_is_the_same_kind_of_thing():
    repo = repo_of(SHOP | {"shop/book.py": "class BookLevel: pass\nclass OrderBook: pass\n"})
    plan = Plan({"plan.md": "# Plan\n" + block("from shop.book import OrderBook, OrderBookLevel")})
    [found] = [each for each in reviewed(plan, repo, []).concerns if each.check == "missing-symbol"]
    assert "`BookLevel`" in found.fix


def test_a_columns_own_declaration_is_no_use_of_it():
    schema = 'import { pgTable, text } from "drizzle-orm/pg-core";\nexport const hosts = pgTable("hosts", { seen: text("seen") });'
    plan = Plan({"plan.md": "# Plan\n\n## Phase 1: work\n\nDrop the `seen` column from `hosts`.\n"})
    reader = {"read.ts": 'await db.query("SELECT seen FROM hosts");'}
    assert "still in use" not in str(reviewed(plan, repo_of({"db/schema.ts": schema}), []).concerns)
    assert "read.ts:1" in str(reviewed(plan, repo_of({"db/schema.ts": schema, **reader}), []).concerns)


def test_a_tests_own_helper_is_not_suggested():
    plan = Plan({"plan.md": "# Plan\n\n## Phase 1: work\n\nCall `fetch_row()` from `shop/orders.py`.\n"})
    said = str(reviewed(plan, repo_of({**SHOP, "tests/test_rows.py": "def fetch_row(): pass"}), []).concerns)
    assert "`fetch_row` is not in" in said
    assert "test_rows" not in said


@pytest.mark.parametrize("numbers", [("A", "B"), ("I", "II"), ("01", "02")])
def test_phases_may_be_lettered(numbers):
    text = f"# Plan\n\n## Phase {numbers[0]}: read\n{READ_PAID}\n## Phase {numbers[1]}: add\n{ADD_COLUMN}"
    found = reviewed(Plan({"plan.md": text}), repo_of(SHOP), built_in_rules()).concerns
    assert f"which phase {numbers[1].lstrip('0')} creates" in str(found)


def test_a_plan_without_phases_may_move_a_user_anywhere():
    text = f"# Plan\n\n{BACKGROUND}\n{DROP_NOTE}"
    review = reviewed(Plan({"plan.md": text}), repo_of(SHOP), [])
    assert "removed-while-in-use" in [each.check for each, _ in review.unsure]


def test_an_undefined_name_counts_only_in_the_whole_of_a_new_file():
    code = "import os\n\ndef home():\n    return json.dumps(os.getcwd())"
    repo = repo_of(SHOP | {f"shop/part{n}.py": "x = 1" for n in range(40)})
    for lead, is_found in (("Create `shop/home.py`:", True), ("Add to `shop/orders.py`:", False), ("", False)):
        review = reviewed(Plan({"plan.md": f"# Plan\n\n{block(code, lead=lead)}"}), repo, built_in_rules())
        assert ("undefined-name" in [each.check for each in review.concerns]) == is_found


def test_phases_whose_numbers_start_again_have_no_sure_order():
    parts = [(1, "Ship."), (2, TAX_MODULE), (1, EARLY_IMPORT)]
    text = f"# Plan\n\n{BACKGROUND}\n\n" + "".join(f"## Phase {n}: work\n\n{each}\n\n" for n, each in parts)
    review = reviewed(Plan({"plan.md": text}), repo_of(SHOP), [])
    assert "needed-before-created" in [each.check for each, _ in review.unsure]


def test_a_test_that_an_earlier_phase_adds_in_words_may_be_run_again():
    run = "Run `pytest tests/test_orders.py::test_a`."
    assert "missing-test-id" not in checks_of(f"Add or verify a mounted screen test. {run}", run)[0]


def test_a_class_that_is_shown_in_part_may_have_other_members():
    code = "class Cart:\n    def total(self):\n        return self.totals"
    assert "missing-member" not in checks_of(block(code, lead="In `shop/orders.py`:"), general="")[0]


@pytest.mark.parametrize(
    ("check", "faulty", "sound"),
    [
        (
            "missing-file",
            block("# shop/tax.py\nRATE = 1", lead="Modify `shop/tax.py`:"),
            block("# shop/tax.py\nRATE = 1") + "\nImport `shop/tax.py` there.",
        ),
        (
            "missing-file",
            block("# shop/tax.py\n# ... existing code\nRATE = 1") + "\nImport `shop/tax.py` there.",
            block("RATE = 1", 'python title="shop/tax.py"') + "\nImport `shop/tax.py` there.",
        ),
        ("missing-file", "- `shop/order.py`: the class", "- `shop/order.py`: the class (new file)"),
        ("missing-symbol", "Modify `shop/orders.py::load_ord`.", "Modify `shop/orders.py::load_order`."),
        (
            "missing-table",
            block("CREATE TABLE notes (id int REFERENCES ordres(id));", "sql"),
            block("CREATE TABLE notes (a int REFERENCES orders(id), b int REFERENCES crm.ordres(id));", "sql"),
        ),
        (
            "no-backout",
            "Permanently delete the paid invoices from the production database.",
            "Delete the source maps from the production build.",
        ),
        ("no-backout", "Once the tests pass, drop the `note` column.", "In the tests, drop the `note` column."),
        (
            "outside-call-unguarded",
            "Call the Stripe API. It takes 5 seconds.",
            "Call the Stripe API, waiting at most 5 seconds; otherwise leave the order pending.",
        ),
        (
            "outside-call-unguarded",
            "Call the Stripe API (5s limit).",
            "Call the Stripe API (5s limit). On a 5xx, leave the order pending.",
        ),
        (
            "last-write-wins",
            "Whichever admin saves last overwrites the other.",
            "Last write wins, which is fine: each row has a single owner.",
        ),
    ],
)
def test_a_near_wording_decides(check, faulty, sound):
    assert [check in {each.check for each in review_of(text).concerns} for text in (faulty, sound)] == [True, False]


def test_a_plan_with_no_title_sets_sections_aside_too():
    plan = Plan({"plan.md": "## Steps\n\nEdit `shop/orders.py`.\n\n## Out of scope\n\nEdit `shop/gone.py`.\n"})
    assert "gone" not in plan.text


@pytest.mark.parametrize(("row", "is_raised"), [("1b", False), ("1", False), ("1a", True)])
def test_a_review_row_may_name_a_lettered_phase(row, is_raised):
    review = f"## Red Team Review\n\n- Phase {row}: `shop/gone.py` is missing. Rejected.\n"
    plan = Plan({"plan.md": f"# Plan\n\n## Phase 1b\n\nEdit `shop/gone.py`.\n\n{review}"})
    assert ("missing-file" in [each.check for each in reviewed(plan, repo_of(SHOP), []).concerns]) == is_raised


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Add a `POST /void` endpoint, a nightly job and a Slack integration.", {"POST /void", "nightly job", "Slack"}),
        ("| Method | Path |\n|---|---|\n| GET | `/refunds` |", {"GET /refunds"}),
        ("### Environment variables\n\n- `REFUND_DAYS`: 30\n- `BILLING_URL`: as it is", {"REFUND_DAYS"}),
        (block("LEDGER_KEY=x\nBILLING_URL=y", "sh", "Add to `.env.example`:"), {"LEDGER_KEY"}),
        (block("services:\n  pdf:\n    image: pdf:8\n  web:\n    ports: [80]", "yaml"), {"pdf"}),
        (block("cron.schedule('0 3 * * *', sweep);", "ts"), {"cron.schedule('0 3 * * *', sweep)"}),
        (block("model Order {\n  paidAt DateTime?\n  user User\n}", "prisma"), {"Order.paidAt"}),
        (block("class Order(models.Model):\n    paid_at = models.DateTimeField()"), {"Order.paid_at"}),
        ("Add the columns `due_at` and `paid_at` to `orders`.", {"orders.due_at", "orders.paid_at"}),
        ("Integrate with Avalara. The task `dun` runs every hour.", {"Avalara", "dun"}),
        ("Do not add a new cache service. We won't use Redis. Remove the `OLD_MODE` env var.", set()),
    ],
)
def test_the_audit_reads_lists_tables_models_and_configuration(text, names):
    assert {each.name for each in audited(review_of(text).survey)} == names

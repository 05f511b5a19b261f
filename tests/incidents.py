"""A small shop with a fault that a rule knows, and one that no rule does."""

import subprocess
from textwrap import dedent

ORDERS = """\
import sqlite3


def cancel_orders(order_ids):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT)")
    db.execute("UPDATE orders SET state = 'cancelled' WHERE id = ?", (order_ids,))
"""
MISMATCHED = ORDERS.replace("id = ?", "id = ? AND state = ?")
CANCEL = "from orders import cancel_orders\n\ncancel_orders(1)\n"

PRICES = """\
def net(cents):
    return cents


def label(cents):
    text = str(cents)
    return text


def discount(cents):
    return cents - 10
"""
WRONG_PRICES = PRICES.replace("return cents\n", "return int(cents)\n").replace("cents - 10", "cents + 10")
PRICE_TEST = "from prices import discount\n\n\ndef test_discount():\n    assert discount(100) == 90\n"
PRICE_CHECK = "from prices import discount\n\nassert discount(100) == 90\n"

EMPTY_LIST = """\
def cancel_orders(cursor, request):
    order_ids = [int(each) for each in request.args.getlist("id")]
    marks = ",".join(["%s"] * len(order_ids))
    cursor.execute(f"DELETE FROM orders WHERE id IN ({marks})", order_ids)
"""
EMPTY_LIST_LOG = dedent("""\
    Traceback (most recent call last):
      File "/usr/lib/python3.12/site-packages/flask/app.py", line 880, in full_dispatch_request
        rv = self.dispatch_request()
      File "/srv/app/shop/orders.py", line 4, in cancel_orders
        cursor.execute(f"DELETE FROM orders WHERE id IN ({marks})", order_ids)
    psycopg2.errors.SyntaxError: syntax error at or near ")"
    LINE 1: DELETE FROM orders WHERE id IN ()
""")


def output_of(project, command):
    """With no bytecode or cache left in the project."""
    line = f"export PYTHONDONTWRITEBYTECODE=1 PYTEST_ADDOPTS='-p no:cacheprovider'; {command}"
    return subprocess.run(
        line, shell=True, cwd=project.root, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout


def with_price_regression(project):
    """Returns the good and the guilty commit. The test is newer than both."""
    good = project.commit({"prices.py": PRICES})
    project.commit({"notes.txt": "1"})
    guilty = project.commit({"prices.py": WRONG_PRICES, "notes.txt": "2"}, "Tidy the prices")
    project.commit({"notes.txt": "3"})
    project.commit({"tests/test_prices.py": PRICE_TEST, "tests/check.py": PRICE_CHECK})
    return good, guilty

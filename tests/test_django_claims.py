"""Claims about Django's ORM, on a real PostgreSQL: the code that fires misbehaves, and its twin works."""

import json
import subprocess
import sys

import pytest
from sql_claims import ROWS, SCHEMA, claim, fires

SETTING = """
import asyncio, json, sys
import django
from django.conf import settings

settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **json.loads(sys.argv[1])}})
django.setup()
from django.db import models


class User(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "shop"
        db_table = "users"


class Order(models.Model):
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="orders")
    state = models.TextField()
    total = models.IntegerField()

    class Meta:
        app_label = "shop"
        db_table = "orders"

"""
REPORT = """
try:
    result = run()
    print(json.dumps(asyncio.run(result) if asyncio.iscoroutine(result) else result))
except Exception as error:
    print(json.dumps(type(error).__name__))
"""


def program(*lines, kind="def"):
    return f"{SETTING}\n{kind} run():\n" + "".join(f"    {line}\n" for line in lines)


FIRST = "order = Order.objects.get(pk=1)"
TOTAL = "return Order.objects.get(pk=1).total"

# fmt: off
CLAIMS = [
    claim("unknown-lookup", program("return Order.objects.filter(user__title='ann').count()"), "title", "name", "FieldError", 2),
    claim("unknown-lookup", program("return Order.objects.select_related('state').get(pk=1).total"), "'state'", "'user'", "FieldError", 10),
    claim("unknown-row-attribute", program(FIRST, "return order.amount"), "amount", "total", "AttributeError", 10),
    claim("invalid-query-call", program("return Order.objects.get(1).total"), "(1)", "(pk=1)", "TypeError", 10),
    claim("result-used-as-row", program("order = Order.objects.filter(pk=1)", "return order.total"), "filter", "get", "AttributeError", 10),
    claim("unsaved-change", program(FIRST, "order.total = 5", "pass", TOTAL), "pass", "order.save()", 10, 5),
    claim("unsaved-change", program(FIRST, "order.total = 5", "order.save(update_fields=['state'])", TOTAL), "'state'", "'total'", 10, 5),
    claim("missing-row-not-caught", program("try:", "    Order.objects.get(pk=9)", "except User.DoesNotExist:", "    return 404"), "User.Does", "Order.Does", "DoesNotExist", 404),
    claim("sync-query-in-coroutine", program("return Order.objects.count()", kind="async def"), "Order.objects.count", "await Order.objects.acount", "SynchronousOnlyOperation", 3),
    claim("unloaded-relation", program("order = await Order.objects.aget(pk=1)", "return order.user.name", kind="async def"), ".aget", ".select_related('user').aget", "SynchronousOnlyOperation", "ann"),
]
# fmt: on


def result_of(connection, source):
    with connection, connection.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS items, orders, users, teams;" + SCHEMA + ROWS)
    info = connection.info
    database = json.dumps({"NAME": info.dbname, "USER": info.user, "HOST": info.host, "PORT": info.port})
    return json.loads(subprocess.check_output([sys.executable, "-c", source + REPORT, database]))


@pytest.mark.parametrize(("rule", "broken", "twin", "wrong", "right"), CLAIMS)
def test_the_firing_case_misbehaves_and_its_twin_works(connect, rule, broken, twin, wrong, right):
    assert (fires(rule, broken), result_of(connect(), broken)) == (True, wrong)
    assert (fires(rule, twin), result_of(connect(), twin)) == (False, right)

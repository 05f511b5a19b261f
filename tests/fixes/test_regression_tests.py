"""Each written test is run twice: it must fail on the bug, and pass once the bug is fixed."""

import subprocess
import sys

import pytest

FIXED_BY_THE_PATCH = {
    "shop/__init__.py": "",
    "shop/lists.py": """
        def load(conn, order_ids):
            marks = ", ".join(["%s"] * len(order_ids))
            with conn.cursor() as cur:
                cur.execute(f"SELECT id, total FROM orders WHERE id IN ({marks})", order_ids)
                return cur.fetchall()


        class Store:
            def __init__(self, conn):
                self.conn = conn

            def cancel(self, ids):
                cur = self.conn.cursor()
                cur.execute("UPDATE orders SET state = 'cancelled' WHERE id IN %s", (tuple(ids),))
    """,
    "shop/search.py": """
        import psycopg2


        def find(cur, name, limit=10):
            cur.execute(f"SELECT id, name FROM users WHERE name LIKE '%{name}%' LIMIT 5")
            return [{"id": id, "name": name} for id, name in cur.fetchall()][:limit]


        def tagged(cur, tags):
            if tags:
                cur.execute("SELECT id FROM users WHERE tag IN (" + ", ".join(f"'{tag}'" for tag in tags) + ")")


        def size(cur, table):
            cur.execute(f"SELECT count(*) FROM {table}")
            return cur.fetchone()[0]
    """,
    "shop/money.py": """
        import psycopg2


        def transfer(conn, source, target, amount):
            cur = conn.cursor()
            cur.execute("UPDATE accounts SET balance = balance - %s WHERE id = %s", (amount, source))
            cur.execute("INSERT INTO entries (account, amount) VALUES (%s, %s)", (target, amount))
            conn.commit()


        def ping(dsn):
            try:
                conn = psycopg2.connect(dsn)
                conn.cursor().execute("SELECT 1 FROM accounts")
            finally:
                conn.close()


        def archive(conn, order):
            try:
                with conn.cursor() as cur:
                    cur.execute("DELETE FROM orders WHERE id = %s", (order["id"],))
            except psycopg2.Error:
                pass
            return True
    """,
    "src/replies.py": """
        import json
        from datetime import datetime


        def receipt(total):
            return json.dumps({"total": total, "at": datetime.now()})
    """,
}
N_PLUS_ONE = """
    def totals(conn, user_ids):
        found = {}
        with conn.cursor() as cur:
            for user_id in user_ids:
                cur.execute("SELECT sum(total) FROM orders WHERE user_id = %s", (user_id,))
                found[user_id] = cur.fetchone()[0]
        return found
"""
BATCHED = """
    def totals(conn, user_ids):
        with conn.cursor() as cur:
            cur.execute("SELECT user_id, sum(total) FROM orders WHERE user_id = ANY(%s) GROUP BY 1", (user_ids,))
            return {row[0]: row[-1] for row in cur.fetchall()}
"""


def apply(project, patch, *options):
    subprocess.run(["git", "apply", *options], input=patch, text=True, cwd=project.root, check=True)


def verdicts(project):
    command = [sys.executable, "-BP", "-m", "pytest", "-rA", "--tb=line", "-p", "no:cacheprovider", "tests"]
    output = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout
    lines = (line.split() for line in output.splitlines() if line.startswith(("PASSED", "FAILED", "ERROR")))
    return {words[1].partition("::")[2]: words[0] for words in lines}


def test_each_test_fails_before_its_fix_and_passes_after(project):
    project.write(FIXED_BY_THE_PATCH)
    patch = project.run("fix", "--with-tests").stdout
    apply(project, patch, "--include=tests/*")
    before = verdicts(project)
    apply(project, patch, "--exclude=tests/*")
    assert before == dict.fromkeys(
        [
            "test_load_takes_an_empty_list",
            "test_cancel_takes_an_empty_list",
            "test_find_keeps_name_out_of_the_sql",
            "test_tagged_keeps_tags_out_of_the_sql",
            "test_size_keeps_table_out_of_the_sql",
            "test_transfer_rolls_back_when_a_write_fails",
            "test_ping_survives_having_no_conn",
            "test_archive_does_not_hide_a_failure",
            "test_receipt_gives_json",
        ],
        "FAILED",
    )
    assert verdicts(project) == dict.fromkeys(before, "PASSED")
    assert project.run("fix", "--with-tests").stdout == ""


def test_a_finding_with_no_mechanical_fix_gets_a_test_for_the_author_to_pass(project):
    project.write({"totals.py": N_PLUS_ONE})
    done = project.run("fix", "--with-tests")
    assert "fails until totals.py:6 [query-per-item] is fixed by hand" in done.stderr
    apply(project, done.stdout)
    assert list(verdicts(project).values()) == ["FAILED"]
    project.write({"totals.py": BATCHED})
    assert list(verdicts(project).values()) == ["PASSED"]


@pytest.mark.parametrize(
    "opening",
    [
        "def find(cur, name):\n    audit.record(name)",
        "def find(cur, name):\n    if len(name) < 40:\n        return None",
        "@cached\ndef find(cur, name):",
        "conn = psycopg2.connect('')\n\n\ndef find(cur, name):",
    ],
)
def test_no_test_is_written_where_fakes_may_not_reach_the_trigger(project, opening):
    project.write({"a.py": opening + """\n    cur.execute(f"SELECT id FROM users WHERE name = '{name}'")\n"""})
    done = project.run("fix", "--with-tests")
    assert "a.py" in done.stdout and "tests/" not in done.stdout
    assert "gets no test" in done.stderr


def test_a_rollback_test_outlives_the_fix_of_an_injection_in_the_same_statement(project):
    source = """\
def refund(conn, order_id, reason):
    cur = conn.cursor()
    cur.execute("UPDATE orders SET state = 'refunded' WHERE id = %s", (order_id,))
    cur.execute(f"INSERT INTO notes (body) VALUES ('{reason}')")
    conn.commit()
"""
    project.write({"refunds.py": source})
    apply(project, project.run("fix", "--with-tests").stdout)
    assert verdicts(project)["test_refund_rolls_back_when_a_write_fails"] == "PASSED"

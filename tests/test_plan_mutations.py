"""The attack report's tables: how each function that writes commits and fails, and what tests cover it."""

from textwrap import dedent

import pytest
from project import repo_of

from bughunt.planning.mutations import mutations
from bughunt.planning.plan import Plan
from bughunt.planning.survey import Survey

DELETE = 'conn.cursor().execute("DELETE FROM orders WHERE id = %s", (key,))'
CANCEL = f"def cancel(conn, key):\n    {DELETE}\n"


def described(*blocks, language="python", prose=""):
    text = "".join(f"```{language}\n{dedent(each).strip()}\n```\n\n" for each in blocks)
    repo = repo_of({"migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, note text);"})
    return list(mutations(Survey(Plan({"plan.md": f"# Plan\n\n{text}{prose}\n"}), repo)))


def covered(mutation):
    return [edge for edge, test in mutation.edge_cases.items() if test]


@pytest.mark.parametrize(
    ("body", "rollback"),
    [
        (f"try:\n  {DELETE}\n  conn.commit()\n finally:\n  conn.rollback()", "explicit"),
        (f"{DELETE}\n if key:\n  conn.rollback()\n conn.commit()", "explicit, but not after an error"),
        (f"try:\n  with conn:\n   {DELETE}\n except Exception:\n  return None", "automatic"),
        (
            f"with conn:\n  try:\n   {DELETE}\n  except Exception:\n   return None",
            "not for an error that is caught inside the transaction",
        ),
    ],
)
def test_a_rollback_is_credited_only_where_an_error_leads_to_it(body, rollback):
    [found] = described(f"def cancel(conn, key):\n {body}")
    assert found.rollback == rollback


def test_results_and_errors_are_read_through_names_and_by_their_keys():
    [found] = described(
        f"""
        def cancel(conn, key):
            if not key:
                raise KeyError
            try:
                {DELETE}
            except Exception as error:
                return {{"success": False, "action": "cancel", "error": str(error)}}
            result = {{"success": True, "id": key}}
            return result
        """
    )
    assert found.results == ["{success: False, action, error}", "{success: True, id}"]
    assert found.errors == ["KeyError", "str(error)"]


def test_a_result_class_is_read_by_its_keywords():
    [found] = described(f"{CANCEL}    return Result(action='cancel', success=False, output={{'error': 'too late'}})")
    assert (found.results, found.errors) == (["Result(action, success: False, output)"], ["'too late'"])


def test_routes_batches_and_callbacks_are_described():
    route, batch, wrapped, chained = described(
        """
        router.post('/orders', async (req, res) => {
          if (!req.body.note) return res.status(400).json({ error: 'no note' });
          await pool.query('INSERT INTO orders (note) VALUES ($1)', [req.body.note]);
          res.json({ ok: true });
        });
        export async function wipe(id) {
          await prisma.$transaction([prisma.order.delete({ where: { id } }), prisma.user.delete({ where: { id } })]);
        }
        export async function open(data) {
          return prisma.$transaction(async (tx) => {
            const order = await tx.order.create({ data });
            if (!order.total) throw new Error('no total');
            return { id: order.id };
          });
        }
        export async function close(id) {
          await prisma.order.delete({ where: { id } }).catch(() => null);
        }
        """,
        language="ts",
    )
    assert (route.name, route.results, route.errors) == ("POST /orders", ["{error}", "{ok: true}"], ["'no note'"])
    assert (batch.success_path, batch.rollback) == ("commits as one batch", "automatic")
    assert (wrapped.results, wrapped.errors) == (["{id}"], ["'no total'"])
    assert chained.error_path == "catches everything and carries on"


@pytest.mark.parametrize(
    ("test", "edges"),
    [
        ("def test_cancel_twice(client):\n    assert client.post('/x')", ["retry"]),
        ("def test_cancel_all_twice():\n    assert cancel_all()", []),
        ("def test_it():\n    assert cancel(conn, 1) == retrieve(1)", []),
        ("def test_it():\n    # TODO: retry\n    assert cancel(conn, 1)", []),
        ("@pytest.mark.skip\ndef test_retry():\n    assert cancel(conn, 1)", []),
        (
            "@pytest.mark.parametrize('e', [OperationalError])\ndef test_it(e):\n    assert cancel(e, 1)",
            ["dropped connection"],
        ),
    ],
)
def test_a_test_covers_only_the_function_and_the_case_that_it_runs(test, edges):
    [found] = described(f"{CANCEL}\ndef cancel_all(): ...", test)
    assert covered(found) == edges


@pytest.mark.parametrize(("verb", "edges"), [("will", ["retry"]), ("will not", [])])
def test_a_sentence_that_declines_to_test_covers_nothing(verb, edges):
    [found] = described(CANCEL, prose=f"We {verb} test a retry of `cancel`.")
    assert covered(found) == edges


def test_methods_of_one_name_are_told_apart():
    classes = "".join(f"class {name}:\n    def save(self, conn, key):\n        {DELETE}\n" for name in ("Cart", "Bill"))
    found = described(classes, "def test_retry():\n    assert Bill().save(conn, 1)")
    assert [(each.name, covered(each)) for each in found] == [("Cart.save", []), ("Bill.save", ["retry"])]


@pytest.mark.parametrize(("suite", "edges"), [("describe", ["retry"]), ("describe.skip", [])])
def test_a_suite_names_the_function_for_its_tests(suite, edges):
    [found] = described(
        "export async function close(id) {\n  await prisma.order.delete({ where: { id } });\n}",
        f"{suite}('close', () => {{\n  it.each([1])('is safe to retry', (id) => expect(run(id)).toBe(1));\n}});",
        language="ts",
    )
    assert covered(found) == edges

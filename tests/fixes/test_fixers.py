"""The fixers on their rules' own fixtures, and on the layouts that they must keep."""

import os
import re
from textwrap import dedent

import pytest
from project import ROOT

from bughunt.engine.catalogue import built_in_rules, rule_named
from bughunt.engine.configuration import load_settings, reader_of
from bughunt.engine.fixtures import change_of
from bughunt.engine.hunt import Hunt
from bughunt.fixes import fixers
from bughunt.fixes.mending import mended
from bughunt.fixes.settling import settled
from bughunt.snapshots.change import Change

FIXED_RULES = sorted(name[:-3].replace("_", "-") for name in os.listdir(fixers.__path__[0]) if name[0] != "_")


@pytest.mark.parametrize("name", FIXED_RULES)
def test_a_fixer_mends_some_of_its_rules_fixtures_and_then_has_nothing_to_add(name, monkeypatch):
    monkeypatch.setenv("BUGHUNT_DEBUG", "1")
    rules, rule, fixed = built_in_rules(), rule_named(name, built_in_rules()), 0
    for case in sorted((ROOT / "fixtures" / rule.seam / name).iterdir()):
        change = change_of(case)
        settings = load_settings(reader_of(change.head), change.head, rules)

        def hunt_of(head, change=change, settings=settings):
            return Hunt(Change(change.base, head), [rule], settings=settings)

        first = hunt_of(change.head)
        mending = settled(first.head, rules, first.run().findings, hunt_of, {})
        second = hunt_of(change.head.edited(mending.contents))
        assert not mending.contents or not mended(second.head, rules, second.run().findings).contents, case
        for path, content in mending.contents.items():
            assert content.count(b"expect:") == change.head.read(path).count(b"expect:"), "comments survive"
            if path.endswith(".py"):
                compile(content, path, "exec")
        fixed += len(mending.fixed)
    assert fixed


def test_the_manual_lists_exactly_the_rules_that_have_a_fixer():
    table = (ROOT / "docs" / "fix.md").read_text().partition("## What is fixed")[2].partition("\n## ")[0]
    cells = "".join(line.split("|")[1] for line in table.splitlines() if line.startswith("|"))
    assert sorted(re.findall("`(.*?)`", cells)) == FIXED_RULES


# In each, a line that starts with `-` is only before the fix, and one that starts with `+` only after.
CASES = {
    "misplaced-guard routes.js": """
         const router = require("express").Router();
         const { protect, requireAdmin } = require("./auth");
         function purge(req, res) {
           res.sendStatus(204);
         }
        -router.post("/purge", purge, protect, requireAdmin);
        +router.post("/purge", protect, requireAdmin, purge);
    """,
    "unreleased-resource jobs.py": '''
         def count(kind):
             conn = pool.getconn()
        -    with conn.cursor() as cur:
        -        # Only the open ones.
        -        cur.execute("""
        +    try:
        +        with conn.cursor() as cur:
        +            # Only the open ones.
        +            cur.execute("""
                     SELECT count(*) FROM jobs""")
        -        row = cur.fetchone()
        -    pool.putconn(conn)
        +            row = cur.fetchone()
        +    finally:
        +        pool.putconn(conn)
             return row
    ''',
    "unreleased-resource jobs.ts": """
         export async function count() {
           const client = await pool.connect()
        -  const { rows } = await client.query(`
        +  try {
        +    const { rows } = await client.query(`
             SELECT count(*) FROM jobs`)
        -  client.release()
        -  return rows
        +    return rows
        +  } finally {
        +    client.release()
        +  }
         }
    """,
    "missing-rollback ledger.py": """
         def post(amount):
        +    conn = None
             try:
                 conn = pool.getconn()
                 cur = conn.cursor()
                 cur.execute("BEGIN")
                 cur.execute("INSERT INTO entries (amount) VALUES (%s)", (amount,))
                 conn.commit()
             except Exception as error:
        +        if conn is not None:
        +            conn.rollback()
                 report(error)
                 raise
    """,
    "missing-rollback domains.js": """
         export async function setDomain(id, domain) {
           const trx = await knex.transaction();
        -  await trx("domains").where({ id }).delete();
        -
           try {
        +    await trx("domains").where({ id }).delete();
             await trx("domains").insert({ id, domain });
             await trx.commit();
           } catch (error) {
             await trx.rollback();
             throw error;
           }
         }
    """,
    "unstable-pagination posts.py": """
         class Post(Base):
             __tablename__ = "posts"
             id = Column(Integer, primary_key=True)
             created_at = Column(DateTime, nullable=False)
         def page(session, start):
        -    return session.query(Post).order_by(Post.created_at.desc()).offset(start).limit(20).all()
        +    return session.query(Post).order_by(Post.created_at.desc(), Post.id.desc()).offset(start).limit(20).all()
    """,
    "no-timeout rates.py": """
         import requests
         def rates(url):
             return requests.get(
                 url,
                 headers={"Accept": "text/csv"},  # JSON is slower.
        +        timeout=10,
             )
    """,
    "no-timeout rates.ts": """
         import axios from "axios";
         export async function rates(url: string) {
           const config = { url };
        -  await axios.request(config);
        +  await axios.request({ ...config, timeout: 10_000 });
           return axios.get(url, {
             params: { at: now() as number }, // Not cached.
        +    timeout: 10_000,
           });
         }
    """,
    "effect-before-commit signup.ts": """
         export async function signUp(email: string) {
        -  return prisma.$transaction(async (tx) => {
        +  const user = await prisma.$transaction(async (tx) => {
             const user = await tx.user.create({ data: { email } });
        -    await mailQueue.add("welcome", { id: user.id });
             return user;
           });
        +  await mailQueue.add("welcome", { id: user.id });
        +  return user;
         }
    """,
    "promise-as-value issues.js": """
         async function find(id) { return db.issues.get(id); }
        -function close(id) {
        -  if (!find(id)) throw new Error("no such issue");
        +async function close(id) {
        +  if (!(await find(id))) throw new Error("no such issue");
         }
         export async function closeAll(ids) { for (const id of ids) await close(id); }
    """,
    "sql-injection users.py": '''
         def find(cur, shop, name):
             cur.execute(
        -        f"""SELECT id FROM users  -- the shop's own
        -        WHERE name = '{name}' AND shop = %s""",
        -        (shop,),
        +        """SELECT id FROM users  -- the shop's own
        +        WHERE name = %s AND shop = %s""",
        +        (name, shop),
             )
    ''',
}


@pytest.mark.parametrize("case", CASES)
def test_the_edit_keeps_the_layout(mend, case):
    rule, path = case.split()
    lines = dedent(CASES[case]).strip("\n").split("\n")
    before, after = ("".join(f"{line[1:]}\n" for line in lines if line[:1] != mark) for mark in "+-")
    assert mend(rule, {path: before}) == ({path: after}, [])


@pytest.mark.parametrize(
    ("rule", "source", "reason"),
    [
        (
            "subprocess-without-timeout",
            'import subprocess\n@app.route("/x")\ndef save():\n    subprocess.run(["pg_dump", "shop"], check=True)\n',
            "can rightly take long",
        ),
        (
            "swallowed-exception",
            'def visit(cur):\n    try:\n        cur.execute("DELETE FROM hints")\n    except Exception:\n        pass\n    draw()\n',
            "for the author to say",
        ),
        ("unawaited-call", "async def save():\n    await store()\ndef act():\n    save()\n", "`act` is not async"),
    ],
)
def test_an_edit_that_could_change_what_was_meant_is_refused(mend, rule, source, reason):
    contents, [refusal] = mend(rule, {"app.py": source})
    assert not contents and reason in refusal

import pytest


def listing(name, table, guard=""):
    return f'def {name}(cur, ids):\n{guard}    cur.execute("SELECT * FROM {table} WHERE id IN %s", (tuple(ids),))\n\n\n'


@pytest.fixture
def one_of_three_fixed(project):
    others = listing("archive", "orders") + listing("users", "users")
    project.commit({"a.py": listing("load", "orders"), "b.py": others})
    project.write({"a.py": listing("load", "orders", "    if not ids:\n        return\n")})
    return project


def places(report):
    return [(each["rule"], each["path"], each["line"], each["shares"]) for each in report["siblings"]]


def test_a_fix_is_named_with_the_same_bug_on_the_same_table(one_of_three_fixed):
    report = one_of_three_fixed.report("diff")
    assert [(each["rule"], each["path"], each["line"]) for each in report["fixed"]] == [("empty-in-list", "a.py", 2)]
    assert places(report) == [("empty-in-list", "b.py", 2, "the table `orders`")]


@pytest.mark.parametrize("name", ["text", "github", "sarif", "gitlab", "rdjson", "markdown"])
def test_every_format_names_a_sibling_and_none_fails_for_it(one_of_three_fixed, name):
    done = one_of_three_fixed.run("diff", "--format", name, "--fail-on", "low")
    assert done.returncode == 0
    assert "b.py" in done.stdout and "with the fix of a.py:2" in done.stdout


def test_siblings_share_a_helper(project):
    helpers = "async def save(x):\n    await x.store()\n\n\nasync def notify(x):\n    await x.send()\n"
    user = "from helpers import notify, save\n\n\nasync def act(x):\n    {}save(x)\n    notify(x)\n"
    project.commit({"helpers.py": helpers, "a.py": user.format(""), "b.py": user.format("")})
    project.write({"a.py": user.format("await ")})
    assert places(project.report("diff")) == [("unawaited-call", "b.py", 5, "the helper `save`")]


def test_siblings_share_a_router(project):
    route = "router.post('/{0}', async (req, res) => {{\n  if (!req.body.a) {1}res.{0}(400);\n  res.json({{}});\n}});\n"
    opening = "const router = express.Router();\n"
    project.commit({"routes.js": opening + route.format("send", "") + route.format("sendStatus", "")})
    project.write({"routes.js": opening + route.format("send", "return ") + route.format("sendStatus", "")})
    assert places(project.report("diff")) == [("continues-after-reply", "routes.js", 7, "the router in routes.js")]


@pytest.mark.parametrize(
    ("old", "new", "lack"),
    [
        ("return render(x)", "return render(x, escape=True)", "`render` lacks `escape=`"),
        ("return lookup(x)", "return lookup(x.lower())", "`lookup` lacks `lower(…)` on argument 1"),
        ("return x.user.email + '!'", "return (x.user.email or '') + '!'", "`user.email` lacks a check of its value"),
        (
            'x.execute("SELECT id FROM users WHERE email = %s", (1,))',
            'x.execute("SELECT id FROM users WHERE lower(email) = %s", (1,))',
            "the column `users.email` lacks `LOWER(…)`",
        ),
        (
            'x.execute("SELECT id FROM users WHERE age > 1")',
            'x.execute("SELECT id FROM users WHERE age > 1 AND NOT banned")',
            "the table `users` lacks a condition on `banned`",
        ),
    ],
)
def test_on_request_a_fix_that_no_rule_knows_has_siblings_too(project, old, new, lack):
    project.commit({"a.py": f"def a(x):\n    {old}\n", "b.py": f"def b(x):\n    {old}\n\n\ndef c(x):\n    {new}\n"})
    project.write({"a.py": f"def a(x):\n    {new}\n"})
    assert project.report("diff")["siblings"] == []
    [sibling] = project.report("diff", "--siblings")["siblings"]
    assert (sibling["rule"], sibling["path"], sibling["line"]) == (None, "b.py", 2)
    assert sibling["message"] == f"this use of {lack}"


def test_the_search_is_bounded_and_says_so(one_of_three_fixed):
    project = one_of_three_fixed
    project.git("stash")
    project.commit({f"far/copy_{n}.py": listing(f"copy_{n}", "orders") for n in range(20)})
    project.git("stash", "pop")
    report = project.report("diff")
    assert len(report["siblings"]) == 16
    assert report["notes"] == ["Siblings were looked for in the nearest files; 5 others may hold more."]

"""What tells a fault of a long plan in a grown project from its harmless twin."""

import pytest
from project import repo_of

from bughunt.engine.catalogue import built_in_rules
from bughunt.planning.doubts.history import NO_HISTORY, History
from bughunt.planning.plan import Plan
from bughunt.planning.review import reviewed

GROWN = {
    "package.json": '{"scripts": {"lint": "eslint ."}}',
    "migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, total integer, note text);",
    "shop/__init__.py": "",
    "conftest.py": "import pytest\n@pytest.fixture\ndef clients(): ...\n",
    "shop/orders.py": "def load_order(conn, order_id): ...\n",
    "shop/carts.py": "def total(): ...\n",
    "web/store.ts": "export const store = {};\n",
    "web/api/carts/route.ts": "import { store } from '../../store';\n",
    **{f"shop/part{n}.py": "x = 1" for n in range(40)},
}
BACKGROUND = "It matters. " * 300


def checks_of(*phases, files=None, general=BACKGROUND, history=NO_HISTORY, name="plan.md"):
    text = f"# Plan\n\n{general}\n\n" + "".join(f"## Phase {n}: work\n\n{x}\n\n" for n, x in enumerate(phases, 1))
    review = reviewed(Plan({name: text}), repo_of(GROWN | (files or {})), built_in_rules(), history=history)
    assert review.crashes == []
    return [each.check for each in review.concerns]


def block(code, language="python", path=""):
    return (f"Create `{path}`:" if path else "") + f"\n\n```{language}\n{code}\n```\n\n"


SHIPS = "It goes to production on Monday.\n\n"
WORKLIST = "".join(f"- [ ] **Step {n}: Look**\n" for n in (1, 2, 3))
DROP = block("ALTER TABLE orders DROP COLUMN note;", "sql")
COPY = "INSERT INTO notes (body) SELECT note FROM orders;\n"
SERIAL = "For each order, call the tax API and update the row."
COUNTER = "Read the count, increment it and write it back."
PER_ITEM = block(
    "def totals(cur, ids):\n    for i in ids:\n"
    '        cur.execute("SELECT total FROM orders WHERE id = %s", (i,))\n        print(cur.fetchall())'
)
PROBE = block("from shop.carts import total\n\ndef test_adds_up():\n    total()", path="tests/test_carts.py")
TAX = block("class Tax: ...", path="shop/tax.py")
EARLY = block("from shop.tax import Tax", path="shop/views.py")
FOR_TYPES = block("if TYPE_CHECKING:\n    from shop.tax import Tax", path="shop/views.py")
MISCALL = block("from shop.orders import load_order\n\ndef show(c):\n    load_order(c, id=1)", path="shop/show.py")
NEEDS_CLIENT = block("def test_it(client):\n    assert client", path="tests/test_api.py")
NO_IMPORT = block("from shop import carts\n\ndef test_it():\n    assert pytest.approx(1)", path="tests/test_sum.py")
TEST_FIRST = (
    MISCALL.replace("show(c)", "test_load(tmp_path)").replace("(c,", "(1,").replace("shop/show", "tests/test_load")
)
ROUTE = block("import { verify } from './auth';", "ts", "web/cards.ts") + "Run `npm test`.\n\n"
AUTH = block("export function verify() {}", "ts", "web/auth.ts")
MOCK = block("vi.mock('./auth', () => ({ verify: vi.fn() }));", "ts", "web/cards.test.ts")
GUARDED = block("try:\n    from shop.tax import Tax\nexcept ImportError:\n    Tax = None", path="shop/views.py")
REQUIRED = block("ALTER TABLE orders ADD COLUMN owner text NOT NULL;", "sql")
EDIT = "Modify `shop/orders.py`."
DELETE = "- Delete `web/store.ts`"
RATE = block("from shop.carts import shipping_rate\n\nshipping_rate()", path="shop/rates.py")
UNBOUND = block(
    'def find(cur):\n    cur.execute("SELECT id FROM orders WHERE id = %s LIMIT %s", [1])', path="shop/find.py"
)
OLD_COLUMN = block('def main(cur):\n    cur.execute("SELECT notes FROM orders")', path="scripts/report.py")
CHILD = block(
    "import subprocess\n\ndef render():\n    child = subprocess.Popen(['pdf'])\n    child.communicate(timeout=5)",
    path="shop/render.py",
)
LONE = block("import { store } from './store';", "ts")
ASTRAY = block("import { store } from './store';\nstore.x = 1;", "ts", "web/api/cards.ts")
PURGE = "DELETE FROM orders WHERE note = %s;"
DROP_TABLE = block("DROP TABLE orders;", "sql")
OWN_TYPE = "def fake():\n    return type('A', (), {})\n\ndef type(%s):\n    pass"
DRAFT = History(lambda: None, is_on_disk=True)

# The check, phases that draw it, and phases that do not.
TWINS = [
    ("no-backout", [DROP], [DROP, WORKLIST]),
    ("no-backout", [SHIPS + DROP, WORKLIST], [DROP, SHIPS + WORKLIST]),
    ("no-backout", [DROP], [DROP + "The rows are disposable."]),
    ("no-backout", [DROP], [DROP.replace("ALTER", COPY + "ALTER")]),
    ("serial-work", [SHIPS + SERIAL], [SERIAL]),
    ("read-modify-write", [SHIPS + COUNTER], [COUNTER]),
    ("unsafe-retry", [SHIPS + "On failure, retry the call immediately."], ["On failure, retry the call immediately."]),
    ("serial-work", [SHIPS + SERIAL], [SHIPS + "For each resource (`users`, `orders`), insert a permission."]),
    ("query-per-item", [SHIPS + "There are 4 million orders." + PER_ITEM], [SHIPS + PER_ITEM]),
    ("test-asserts-nothing", [PROBE], [PROBE + WORKLIST]),
    ("needed-before-created", [EARLY + "Run `pytest`.", TAX], [FOR_TYPES + "Run `pytest`.", TAX]),
    ("needed-before-created", [EARLY + "Run `tsc`.", TAX], [EARLY + block('{"build": "tsc"}', "json"), TAX]),
    ("needed-before-created", [ROUTE + "Expected: no errors.", AUTH], [ROUTE + "Expected: it fails.", AUTH]),
    ("needed-before-created", [ROUTE + "Expected: FAIL\n\nExpected: PASS", AUTH], [ROUTE + "Verder in Phase 2.", AUTH]),
    ("needed-before-created", [MOCK.replace("auth", "db") + ROUTE, AUTH], [MOCK + ROUTE, AUTH]),
    ("needed-before-created", [EARLY + "Run `pytest`.", TAX], [GUARDED + "Run `pytest`.", TAX]),
    ("undefined-name", [NO_IMPORT + "Run: `pytest tests`"], [NO_IMPORT + "Bovenaan: `import pytest`."]),
    ("required-column-without-default", [REQUIRED], ["There are no existing orders to migrate." + REQUIRED]),
    ("missing-fixture", ["Look.", NEEDS_CLIENT], ["Reuse whatever fixture the other tests take.", NEEDS_CLIENT]),
    ("missing-fixture", [NEEDS_CLIENT], [NEEDS_CLIENT.replace("assert client", "assert _run_it(client)")]),
    ("unsafe-retry", [SHIPS + "On failure, retry the call."], [SHIPS + "Cover failure, retry and races with tests."]),
    ("undefined-name", [NO_IMPORT], [NO_IMPORT + "Add the missing imports."]),
    ("call-arguments-mismatch", [MISCALL], [MISCALL + "Pass `id=` on to the query."]),
    ("call-arguments-mismatch", [MISCALL], [MISCALL + "Verify the actual module/function name first."]),
    ("call-arguments-mismatch", [TEST_FIRST], ["- Modify: `shop/orders.py`\n\n" + TEST_FIRST]),
    ("removed-while-in-use", [SHIPS + DELETE], [f"{SHIPS}{DELETE} legacy branch"]),
    ("removed-while-in-use", [SHIPS + DELETE], [f"{SHIPS}{DELETE}\n- Delete `/api/carts/**`"]),
    ("call-arguments-mismatch", [MISCALL], [MISCALL + "Adjust the argument names to what is there."]),
    ("missing-file", ["Update `algo/orders.py`."], ["Update `algo/orders.py`. Push to the algo repo."]),
    ("missing-file", ["Modify `shop/Carts.py`."], ["Create `shop/Carts.py`.", "Modify `shop/Carts.py`."]),
    ("missing-fixture", [NEEDS_CLIENT], [f"- Modify: `native/lib.rs`\n\n{NEEDS_CLIENT}"]),
    ("missing-script", ["Run `pnpm test:integration`."], ["Create `web/integration.ts`. Run `pnpm test:integration`."]),
    ("missing-script", ["Run `pnpm build`."], ["Commands: `pnpm build`, etc."]),
    ("missing-fixture", [NEEDS_CLIENT], [f"### Option A\n\n{NEEDS_CLIENT}"]),
    ("missing-symbol", ["Reuse the existing `load_orders()`."], ["Reuse the existing `load_orders()`. " + "Это важно. " * 9]),
    ("missing-fixture", [NEEDS_CLIENT], [NEEDS_CLIENT.replace("client", "ledger")]),
    ("undefined-name", [NO_IMPORT], [NO_IMPORT.replace("approx(1)", "approx(made_cart(), made_user())")]),
    ("missing-script", [block("npm run build", "sh")], [block("npm run build\n# or: vite", "sh")]),
    ("missing-file", ["In `web/api/cards.ts`:" + LONE], ["In `web/api/cards.ts`, list them.\n\nThe test needs:" + LONE]),
    ("call-arguments-mismatch", [MISCALL], ["Change it to `load_order(conn, id)`.\n\n" + MISCALL]),
    ("parameter-mismatch", [UNBOUND], [UNBOUND + block("params.append(limit)")]),
    ("unknown-column", [OLD_COLUMN], [OLD_COLUMN.replace("report", "migrate_notes")]),
    ("serial-work", [SHIPS + SERIAL], [SHIPS + "For each row of the audit, replace the handler with a call."]),
    ("child-survives-timeout", [SHIPS + CHILD], [CHILD]),
    ("alert-without-threshold", [SHIPS + "Alert on high latency."], [SHIPS + "Set up alerts for failed payments."]),
    ("missing-script", ["Run `npm run build`."], ["Check it, usually with `npm run build`."]),
    ("f-string-sql", [block('q = f"SELECT a FROM {t}"')], [block('q = rf"SELECT (.*?) FROM {t}"')]),
    ("f-string-sql", [block('q = f"SELECT a FROM {t}"')], [block('label = f"SELECT from {t}"')]),
    ("needed-before-created", [ROUTE, AUTH], [ROUTE + "If its imports do not exist yet, add stubs.", AUTH]),
    ("missing-file", [ASTRAY], [ASTRAY + "First verify all export names."]),
    ("missing-file", ["Modify `shop/Carts.py`."], ["Use `git mv` for the views.", "Modify `shop/Carts.py`."]),
    ("missing-fixture", ["Look.", NEEDS_CLIENT], ["Create `tests/conftest.py`.", NEEDS_CLIENT]),
    ("no-backout", [block(PURGE % "'old'", "sql")], [block(PURGE % "'<note>'", "sql")]),
    ("no-backout", [SHIPS + "Update the rows in production."], [SHIPS + "Update the data to production URL form."]),
    ("needed-before-created", [ROUTE, AUTH], [ROUTE.replace("npm test", "npm run lint"), AUTH]),
    ("needed-before-created", [ROUTE, AUTH], [ROUTE.replace("import {", "import type {"), AUTH]),
    ("needed-before-created", [ROUTE, AUTH], [ROUTE + "It shows errors for the import, which is expected.", AUTH]),
    ("missing-file", [ASTRAY], [ASTRAY.replace("import {", "// NOTE: use the path from step 1\nimport {")]),
    ("missing-symbol", ["Reuse the existing `load_orders()`."], ["Reuse the existing `load_xxx()`."]),
    ("no-backout", ["Look.", DROP_TABLE], [block(COPY, "sql"), DROP_TABLE]),
    ("call-arguments-mismatch", [block(OWN_TYPE % "text")], [block(OWN_TYPE % "self")]),
]  # fmt: skip


@pytest.mark.parametrize(("check", "fault", "twin"), TWINS, ids=[each[0] for each in TWINS])
def test_the_harmless_twin_of_a_fault_is_no_finding(check, fault, twin):
    assert check in checks_of(*fault)
    assert check not in checks_of(*twin)


def test_what_one_check_finds_in_one_phase_is_one_finding():
    first, second = block("SELECT totl FROM orders;", "sql"), block("SELECT notes FROM orders;", "sql")
    assert checks_of(first + second).count("unknown-column") == 1
    assert checks_of(first, second).count("unknown-column") == 2


@pytest.mark.parametrize(
    ("check", "fault", "twin"),
    [
        ("missing-symbol", ["Look.", RATE], ["Produces:\n\n- `shipping_rate: Callable`", RATE]),
        ("missing-symbol", [RATE], [RATE.replace("rate()", "rate(...)")]),
        ("missing-symbol", [RATE], [RATE + "If the module has no such function, use a constant."]),
        ("missing-file", ["Modify `web/routes.ts`."], ["Run `npm create vite`.", "Modify `web/routes.ts`."]),
    ],
)
def test_an_absence_that_a_draft_allows_for_is_no_finding(check, fault, twin):
    assert check in checks_of(*fault, history=DRAFT)
    assert check not in checks_of(*twin, history=DRAFT)


def test_a_prerequisite_may_create_a_file_unless_it_is_a_phase_of_the_plan():
    phases = ("Look.", "Modify `shop/ledger.py`.")
    assert "missing-file" in checks_of(*phases, general=f"{BACKGROUND}Phase 2 requires Phase 1.", history=DRAFT)
    assert "missing-file" not in checks_of(*phases, general=f"{BACKGROUND}This requires Phase 0a.", history=DRAFT)


def test_an_unknown_table_is_a_finding_only_in_a_brief_plan():
    query = block("SELECT id FROM ordrs;", "sql")
    assert "unknown-table" in checks_of(query, general="")
    assert "unknown-table" not in checks_of(query)


def test_a_fixture_may_come_from_another_plan():
    other = block("@pytest.fixture\ndef client(): ...", path="tests/conftest.py")
    assert "missing-fixture" not in checks_of(NEEDS_CLIENT, files={"plans/api.md": other})


@pytest.mark.parametrize(("sibling", "is_finding"), [("issue-7-tax", False), ("issue-9-tax", True), ("tax", True)])
def test_a_plan_of_a_numbered_series_builds_on_the_earlier_ones(sibling, is_finding):
    repo = repo_of({"shop/orders.py": "", f"plans/{sibling}.md": "Create `shop/tax.py`."})
    review = reviewed(Plan({"issue-8-vat.md": "# Plan\n\nModify `shop/tax.py`.\n"}), repo, [])
    assert ("missing-file" in [each.check for each in review.concerns]) == is_finding


def test_a_compiled_module_is_not_missing():
    user = block("from sums.sums import fast", path="shop/views.py")
    assert "missing-file" in checks_of(user, files={"python/sums/__init__.py": ""})
    assert "missing-file" not in checks_of(user, files={"python/sums/__init__.py": "from .sums import slow"})


@pytest.mark.parametrize(
    ("check", "fault", "twin"),
    [
        ("phase-without-tests", ["Modify `shop/orders.py`.", "Run `pytest`."], ["Modify `shop/orders.py`."] * 2),
        ("phase-without-tests", [SHIPS + "Modify `shop/orders.py`."], [SHIPS + "Modify `shop/orders.py`. Compile check."]),
        ("phase-without-tests", [EDIT + " Run `pytest`."] * 2 + [EDIT], [EDIT + " Run `pytest`."] + [EDIT] * 2),
        ("missing-file", ["Update `docs/progress.py`."], ["Update `docs/PROGRESS.md`."]),
        ("missing-file", ["Refactor `ops/up.sh`."], ["Refactor `up.sh`."]),
    ],
)  # fmt: skip
def test_a_brief_plan_leaves_routine_to_a_grown_project(check, fault, twin):
    files = {"docs/index.md": ""}
    assert check in checks_of(*fault, general="", files=files)
    assert check not in checks_of(*twin, general="", files=files)


def test_a_plan_may_work_in_one_of_several_sub_folders():
    part = block("export const drain = 1;", "ts", "src/store.ts").replace("Create", "In")
    user = block("import { useStore } from './store';", "ts", "src/open.ts")
    apps = {f"{app}/src/store.ts": "export const useStore = 1;" for app in ("desktop", "mobile")}
    other = {"src/store.ts": "export const useStores = 1;"}
    assert "missing-symbol" in checks_of(user, files=other)
    assert "missing-symbol" not in checks_of(user, files=other | apps)
    assert "missing-symbol" not in checks_of(part.replace("drain", "useStores"), user, files=apps)


def test_a_step_may_shorten_a_path_that_its_phase_lists():
    editor = block("export const Editor = 1;", "ts", "web/admin/parts/Editor.ts")
    page = "Then `[id]/page.ts`:" + block("import { Editor } from '../../parts/Editor';", "ts")
    files = {"web/shop/carts/[id]/page.ts": ""}
    assert "missing-file" in checks_of(editor + page, files=files)
    assert "missing-file" not in checks_of(f"- Create: `web/admin/rules/[id]/page.ts`\n\n{editor}{page}", files=files)


def test_an_error_path_may_be_tested_already_or_guard_against_misuse():
    code = block("def parse(s):\n    if not s:\n        raise ValueError(s)\n    return s", path="shop/parse.py")
    phase = SHIPS + code + block("def test_parse():\n    assert parse('a')", path="tests/test_new.py")
    covered = {"tests/test_parse.py": "def test_empty():\n    with pytest.raises(ValueError):\n        parse('')"}
    assert "error-path-untested" in checks_of(phase)
    assert "error-path-untested" not in checks_of(phase, files=covered)
    assert "error-path-untested" not in checks_of(phase.replace("ValueError(s)", "RuntimeError('not initialized')"))


def test_a_sketch_of_an_existing_file_adds_no_public_name():
    files = {"shop/__init__.py": "from .carts import total\n__all__ = ['total']\n"}
    phase = SHIPS + block("# shop/carts.py\ndef settle():\n    return 1")
    assert "name-not-exported" in checks_of(phase, files=files)
    assert "name-not-exported" not in checks_of(phase.replace("    return", "    # ...\n    return"), files=files)


def test_the_target_of_a_copy_is_made_by_it():
    step = "- Modify: `shop/baskets.py`"
    assert "missing-file" in checks_of(step, history=DRAFT)
    assert not checks_of("- Copy and modify: `shop/carts.py` -> `shop/baskets.py`", history=DRAFT)


def test_a_renamed_file_keeps_its_names():
    addition = block("def tax(): ...", path="shop/baskets.py")
    user = block("from shop.baskets import total\n\ntotal()", path="shop/rates.py")
    assert "missing-symbol" in checks_of(addition + user, history=DRAFT)
    assert not checks_of(f"- Rename: `shop/carts.py` to `shop/baskets.py`\n\n{addition}{user}", history=DRAFT)


def test_sql_that_a_sentence_quotes_adds_its_column():
    assert "unknown-column" in checks_of(OLD_COLUMN)
    assert not checks_of(f"At start-up, `ALTER TABLE orders ADD COLUMN notes text` runs.\n\n{OLD_COLUMN}")


def test_a_phase_that_counts_the_rows_first_knows_that_there_are_none():
    assert "required-column-without-default" in checks_of(REQUIRED)
    assert not checks_of(f"Stop unless `SELECT count(*) FROM orders` gives 0.{REQUIRED}")


def test_a_long_phase_in_another_language_may_allow_for_a_fault():
    assert "call-arguments-mismatch" in checks_of(MISCALL)
    assert not checks_of(
        "\u3053\u306e\u95a2\u6570\u306f\u5f8c\u3067\u5909\u66f4\u3059\u308b\u3002" * 5 + f"\n\n{MISCALL}"
    )


@pytest.mark.parametrize("mark", ["\u2705", "(done)"])
def test_a_phase_whose_title_says_done_has_been_carried_out(mark):
    plan = Plan({"plan.md": f"# Plan\n\n{BACKGROUND}\n\n## Phase 1: work {mark}\n\n{MISCALL}"})
    review = reviewed(plan, repo_of(GROWN), built_in_rules())
    assert not review.concerns
    assert "call-arguments-mismatch" in [each.check for each, _ in review.unsure]


def test_a_plan_in_the_same_folder_may_add_the_script():
    step, own = "Run `npm run typecheck`.", {"plans/plan.md": ""}
    assert "missing-script" in checks_of(step, files=own)
    assert not checks_of(step, files=own | {"plans/tools.md": '"typecheck": "tsc"'})


@pytest.mark.parametrize("note", [block("web/\n  parts/\n    store.ts", "text"), "- Generate `web/parts/*.ts`\n\n"])
def test_a_folder_that_the_plan_draws_or_fills_may_hold_the_module(note):
    user = block("import { store } from './parts/store';", "ts", "web/cards.ts")
    assert "missing-file" in checks_of(user)
    assert not checks_of(note + user)


def test_a_typescript_file_may_be_named_as_it_is_imported():
    assert "missing-file" in checks_of("- Modify: `web/shelf.js`", history=DRAFT)
    assert not checks_of("- Modify: `web/store.js`", history=DRAFT)


def test_a_race_of_the_past_is_not_proposed():
    assert "read-modify-write" in checks_of(f"{SHIPS}The queue does a read-modify-write on the list.")
    assert not checks_of(f"{SHIPS}Cause: the queue was a read-modify-write on the list.")


def test_a_task_that_names_a_race_has_chosen_it():
    assert not checks_of("The queue does a read-modify-write on the list.")


def test_a_phase_may_accept_a_failure_until_later_ones():
    assert "needed-before-created" in checks_of(ROUTE, AUTH)
    assert "needed-before-created" not in checks_of(ROUTE + "The import breaks until the next phase lands.", AUTH)


def test_a_section_on_safety_may_give_the_way_back():
    assert "no-backout" in checks_of(DROP)
    assert "no-backout" not in checks_of(f"{DROP}## Migration safety\n\nBoth stores are kept for a month.")


def test_a_scenario_for_testers_is_no_design():
    retry = "Retry the upload when it fails."
    assert "unsafe-retry" in checks_of(SHIPS + retry)
    assert "unsafe-retry" not in checks_of(f"{SHIPS}### Manual QA\n\n{retry}")


@pytest.mark.parametrize(
    ("barrel", "checks"), [("export const x = 1;", ["missing-symbol"]), ("export type * from './shapes';", [])]
)
def test_a_barrel_may_pass_on_types(barrel, checks):
    files = {"web/kinds.ts": barrel, "web/shapes.ts": "export type Card = string;"}
    user = block("import type { Card } from './kinds';", "ts", "web/cards.ts")
    assert checks_of(user, files=files, history=DRAFT) == checks


def test_a_success_flag_alone_ties_no_result_to_a_contract():
    general = f"{BACKGROUND}\n\nEvery result must include `{{ ok, freed }}`."
    code = block("export function activate() {\n  return { ok: true, state: 1 };\n}", "ts", "web/licence.ts")
    assert "result-breaks-contract" not in checks_of(code, general=general)
    assert "result-breaks-contract" in checks_of(code, general=general.replace("ok,", "ok, state,"))


def test_a_phase_may_stand_in_for_what_a_later_one_makes():
    assert "needed-before-created" not in checks_of(ROUTE + "Temporarily use a stub for it.", AUTH)


def test_the_plan_may_look_for_the_file_or_offer_another_command():
    moved = "- Modify: `web/parts/store.ts`\n\n"
    assert "missing-file" in checks_of(moved)
    assert not checks_of(moved + 'Locate it with `find web -name "store*"`.')
    assert not checks_of("Run `npm run typecheck`.", "Run `npm run typecheck` (or `npx tsc`).")


def test_a_task_spells_out_a_race_in_one_sentence():
    steps = "1. The page loads the card.\n2. The user adds a note.\n3. The form saves it."
    assert "read-modify-write" in checks_of(f"{SHIPS}{steps}")
    assert not checks_of(steps)


def test_a_phase_may_change_what_a_function_returns():
    files = {"shop/stock.py": "def refill():\n    return 1, 2, 3\n"}
    user = block("from shop.stock import refill\n\ndef run():\n    added, skipped = refill()", path="shop/jobs.py")
    assert "result-cannot-be-unpacked" in checks_of(user, files=files)
    assert not checks_of(f"Change `refill` to give both counts.\n\n{user}", files=files)


def test_a_quoted_title_is_no_step():
    assert "no-backout" in checks_of(f"{SHIPS}Delete the old rows in production.")
    assert "no-backout" not in checks_of(f"{SHIPS}Delete two lines of `## Running in production`.")


def test_a_file_may_be_created_along_with_its_test():
    listed = "- Create: `web/other.test.ts`\n- Create: `web/cards.ts`%s" + block("vitest run web/cards.test.ts", "sh")
    assert "missing-file" in checks_of(listed % "", history=DRAFT)
    assert not checks_of(listed % " + test", history=DRAFT)


def test_a_step_may_be_skipped_or_its_errors_ignored():
    build = block("npm run build", "sh")
    assert "missing-script" in checks_of(build)
    assert not checks_of(build + "Expected: success (or skip if there is none)")
    assert "needed-before-created" not in checks_of(ROUTE + "Ignore the import errors.", AUTH)


def test_an_earlier_plan_may_define_what_a_later_phase_rewrites():
    general = f"{BACKGROUND}\n\nPrerequisite: the storage plan."
    assert "needed-before-created" not in checks_of(ROUTE, AUTH, general=general)


def test_a_model_that_the_plan_rewrites_may_have_the_field():
    files = {"prisma/schema.prisma": "model Card {\n  id Int @id\n  shop Int\n  code Int\n}\n"}
    query = "export const find = (key) => prisma.card.findUnique({ where: { shop_code: key } });"
    user, model = block(query, "ts", "web/cards.ts"), block("model Card {\n  @@unique([shop, code])\n}", "prisma")
    assert "unknown-field" in checks_of(user, files=files, history=DRAFT)
    assert not checks_of(model + user, files=files, history=DRAFT)


def test_a_name_that_only_skips_the_test_is_not_missed():
    assert "undefined-name" in checks_of(NO_IMPORT)
    assert "undefined-name" not in checks_of(NO_IMPORT.replace("assert pytest.approx(1)", "pytest.skip('no data')"))


def test_several_phases_without_tests_are_left_to_a_closing_check():
    tested, bare = f"{SHIPS}{TAX}Tests: run `pytest`.", SHIPS + TAX
    assert "phase-without-tests" in checks_of(tested, bare, *[tested] * 5)
    assert "phase-without-tests" not in checks_of(tested, bare, bare, *[tested] * 5)


def test_a_section_on_motives_only_illustrates():
    assert "missing-script" in checks_of("### Steps\n\nRun `npm run typecheck`.")
    assert not checks_of("### Why\n\nRun `npm run typecheck`.")


def test_a_phase_that_must_compile_finds_the_users_of_what_it_removes():
    assert "removed-while-in-use" in checks_of(SHIPS + DELETE)
    assert not checks_of(f"{SHIPS}{DELETE}\n- The app compiles")


def test_a_placeholder_is_no_place_to_import_from():
    code = "import { store } from '../../store';"
    assert checks_of(block(code, "ts", "web/a/b/c/Page.ts")) == ["missing-file"]
    assert not checks_of(block(code, "ts", "web/a/b/.../Page.ts"))


@pytest.mark.parametrize(("rest", "checks"), [("", []), ("\n## Phase 2: more", ["malformed-plan"])])
def test_an_unclosed_last_block_loses_nothing(rest, checks):
    assert checks_of("- Look\n" * 15 + f"\n```sh\nls{rest}") == checks


@pytest.mark.parametrize(
    ("check", "fault", "twin"),
    [
        ("no-backout", block("redis-cli flushall", "sh"), block("interface Queue { flushAll(): void }", "ts")),
        ("no-backout", "Ship the page to production.", "Ship the page to production, disabled by default."),
        ("double-write", "Dual-write to both stores.", "Read both stores during the dual-write period."),
        ("phase-without-tests", f"{SHIPS}{TAX}", f"{SHIPS}{TAX}Validate: look at the page."),
    ],
)
def test_words_that_only_resemble_a_fault(check, fault, twin):
    assert check in checks_of(fault, general="")
    assert check not in checks_of(twin, general="")


def test_a_heading_with_no_break_spaces_starts_a_phase():
    plan = Plan({"plan.md": "# Plan\n\n## Phase 1: a\n\nLook.\n\n##\xa0Phase\xa02:\xa0b\n\nLook."})
    assert [each.number for each in plan.phases] == ["1", "2"]


@pytest.mark.parametrize(("status", "checks"), [("draft", ["call-arguments-mismatch"]), ("Complete", [])])
def test_a_plan_whose_status_is_complete_has_been_carried_out(status, checks):
    assert checks_of(MISCALL, general=f"**Status:** {status}\n\n{BACKGROUND}") == checks


@pytest.mark.parametrize(("date", "checks"), [("2026-01-09", ["call-arguments-mismatch"]), ("2026-03-01", [])])
def test_a_design_of_about_the_same_date_may_add_the_name(date, checks):
    files = {f"specs/{date}-lookup.md": "`order_id` becomes `order_key`."}
    assert checks_of(MISCALL.replace("id=", "order_key="), files=files, name="2026-03-02-show.md") == checks


def test_a_prerequisite_may_add_a_column():
    assert checks_of(OLD_COLUMN) == ["unknown-column"]
    assert checks_of(OLD_COLUMN, general=f"Dependencies: Block 5.\n\n{BACKGROUND}") == []


def test_a_file_that_code_is_moved_into_has_more_than_its_block():
    moved = block("import os\n\ndef home():\n    return os.sep", path="shop/tax.py")
    user = block("from shop.tax import load_order", path="shop/views.py")
    assert checks_of(moved, user, history=DRAFT) == ["missing-symbol"]
    assert checks_of("The sums in `shop/tax.py` are moved from the cart.\n\n" + moved, user, history=DRAFT) == []


def test_a_function_that_the_plan_rewrites_may_be_imported_under_another_name():
    files = {"web/rows.ts": "export async function listRows() { return []; }"}
    user = block("import { listRows as list } from './rows';\nexport const n = () => list().length;", "ts", "web/n.ts")
    rewrite = "Modify `web/rows.ts`:" + block("export function listRows() { return []; }", "ts")
    assert checks_of(user, files=files) == ["promise-as-value"]
    assert checks_of(rewrite, user, files=files) == []


@pytest.mark.parametrize(("first", "checks"), [("Read.", ["missing-script"]), ("Run `npx create-next-app`.", [])])
def test_a_phase_with_an_earlier_letter_may_scaffold_the_scripts(first, checks):
    files = {"plans/phase-A-start.md": first, "plans/phase-C-parents.md": ""}
    assert checks_of("Run `npm run build`.", files=files, name="phase-C-parents.md") == checks


def test_a_prisma_block_may_show_only_the_fields_that_it_adds():
    files = {"prisma/schema.prisma": "model Profile {\n  id Int @id\n}\n"}
    query = "export async function due() {\n  return prisma.profile.findMany({ where: { erasedAt: null } });\n}"
    user = block(query, "ts", "web/due.ts")
    assert checks_of(user, files=files, history=DRAFT) == ["unknown-field"]
    assert checks_of(block("erasedAt DateTime?", "prisma"), user, files=files, history=DRAFT) == []


@pytest.mark.parametrize(("title", "checks"), [("Rework", ["phase-without-tests"]), ("Commit", [])])
def test_a_task_that_only_commits_needs_no_test(title, checks):
    plan = Plan({"plan.md": f"# Plan\n\n## Task 1: {title} the orders\n\n{EDIT}\n"})
    assert [each.check for each in reviewed(plan, repo_of({"shop/orders.py": ""}), []).concerns] == checks


def test_markdown_between_an_agents_tags_is_read():
    task = f'<task type="auto">\n<action>\n{MISCALL.replace(chr(10) * 2, chr(10))}</action>\n</task>'
    assert checks_of(task) == ["call-arguments-mismatch"]
    assert checks_of(task.replace("task", "div").replace("action", "div")) == []


def test_a_tag_is_a_label():
    untested = f"<title>Orders</title>\n<action>\n{EDIT}\n</action>\n"
    checked = untested + "<acceptance_criteria>\nOrders load.\n</acceptance_criteria>"
    assert checks_of(SHIPS + untested, general="") == ["phase-without-tests"]
    assert checks_of(SHIPS + checked, general="") == []


def test_a_long_command_does_not_cut_a_test_id_short():
    files = {"tests/test_orders.py": "def test_loads_every_order(): ..."}
    for padding in range(30):
        command = f"pytest {'-' * padding} " + "tests/test_orders.py::test_loads_every_order " * 30
        assert checks_of(block(command, "sh"), files=files) == []


def test_a_line_that_starts_with_a_tag_starts_a_sentence():
    assert checks_of("Update the tests\nin `shop/Carts.py`") == ["missing-file"]
    assert checks_of("<name>Update the tests</name>\n<files>`shop/Carts.py`</files>") == []


def test_an_at_sign_attaches_a_file():
    assert checks_of("Modify @shop/carts.py") == []
    assert checks_of("Modify @shop/Carts.py") == ["missing-file"]


@pytest.mark.parametrize(("other", "checks"), [("02-01-PLAN.md", []), ("02-04-PLAN.md", ["missing-package"])])
def test_an_earlier_plan_of_a_numbered_series_may_install_a_package(other, checks):
    page = block("import { greet } from 'greeter';\n\nexport const title = greet();", "ts", "web/page.ts")
    files = {f"work/{other}": "npm install greeter"}
    assert checks_of(page, files=files, name="02-03-PLAN.md") == checks


def test_an_earlier_plan_may_name_a_module_by_its_file():
    page, files = block("from shop.tax_rates import RATES", path="shop/views.py"), {"old/tax_rates.py": "RATES = {}"}
    assert checks_of(page, files=files, name="02-03-PLAN.md") == ["missing-file"]
    assert checks_of(page, files=files | {"work/02-01-PLAN.md": "Create shop/tax_rates.py"}, name="02-03-PLAN.md") == []


def test_a_manual_verification_is_a_check():
    assert checks_of(SHIPS + EDIT, general="") == ["phase-without-tests"]
    assert checks_of(f"{SHIPS}{EDIT}\n\n- Task: User manual verification", general="") == []


@pytest.mark.parametrize(("box", "checks"), [(" ", ["test-not-given"]), ("x", [])])
def test_a_ticked_promise_has_been_kept(box, checks):
    assert checks_of(f"{SHIPS}- [{box}] Add a test.", general="") == checks


def test_a_block_under_a_librarys_path_only_quotes_it():
    quote = block("# gate/limits.py\nclass Limit: ...")
    use = block("from gate.limits import Limits", path="shop/views.py")
    assert checks_of(quote + use) == ["missing-symbol"]
    assert checks_of(quote + use, files={"shop/api.py": "from gate.limits import Limits"}) == []


def test_a_script_is_not_the_owner_of_a_pytest_fixture():
    probe = block("import shop\n\ndef test_adds_up(basket):\n    assert basket", path="tests/test_carts.py")
    owner = "import pytest\n@pytest.fixture\ndef basket(): ...\n"
    assert checks_of(probe, files={"tests/test_old.py": owner}) == ["missing-fixture"]
    assert checks_of(probe, files={"web/cart.test.ts": "import { basket } from './cart';"}) == []

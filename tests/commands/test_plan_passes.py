"""The hardening loop over several passes, with an author who edits the plan between them."""

import json

import pytest

SHOP = {
    "shop/orders.py": "RATE = 1\n",
    "shop/invoices.py": "RATE = 1\n",
    "migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, note text, fax text);",
}
LONG = "It matters. " * 300
DROP_FAX, DROP_NOTE = (f"Drop the `{name}` column from `orders`." for name in ("fax", "note"))
ORDER, INVOICE = "Modify `shop/order.py`.", "Modify `shop/invoice.py`."
SOUND = "Modify `shop/orders.py`."


def plan_of(*phases):
    sections = (f"## Phase {n}: Work\n\n{each}\n\nRun `pytest`; it must pass.\n\n" for n, each in enumerate(phases, 1))
    return "# Plan\n\n" + "".join(sections)


def opinion(*findings):
    fixed = {"severity": "MAJOR", "target_phase": "plan.md", "suggested_fix": "Mend it."}
    return json.dumps({"persona": "security", "findings": [fixed | {"title": t, "rationale": r} for t, r in findings]})


class Loop:
    def __init__(self, project, out):
        self.project, self.out = project, out

    def run(self, text, *arguments):
        self.project.write({"plan.md": text})
        self.project.run("plan", "plan.md", "--out", self.out, *arguments)
        return json.loads((self.out / "ledger.json").read_text())["passes"][-1]

    def accept(self, text):
        [finding] = self.run(text)["open"]
        assert self.run(text, "--accept", finding["id"], "--because", "Known")["open"] == []

    def open_in(self, text, *arguments):
        return [each["quote"] for each in self.run(text, *arguments)["open"]]


@pytest.fixture
def loop(project, tmp_path):
    project.commit(SHOP)
    return Loop(project, tmp_path / "out")


@pytest.mark.parametrize(("start", "old", "new"), [("", DROP_FAX, DROP_NOTE), (LONG, ORDER, INVOICE)])
def test_an_acceptance_does_not_cover_a_fault_that_is_added_later(loop, start, old, new):
    loop.accept(plan_of(f"{start}\n\n{old}"))
    assert loop.open_in(plan_of(f"{start}\n\n{old}\n\n{new}")) == [new]
    assert loop.open_in(plan_of(f"{start}\n\n{new}\n\n{old}")) == [new]


def test_an_acceptance_covers_every_place_that_was_reported(loop):
    loop.accept(plan_of(f"{LONG}\n\n{ORDER}\n\n{INVOICE}"))
    assert loop.open_in(plan_of(f"{LONG}\n\n{INVOICE}")) == []


def test_an_acceptance_in_an_earlier_ledger_covers_its_other_places(loop):
    text = plan_of(f"{LONG}\n\n{ORDER}\n\n{INVOICE}")
    loop.accept(text)
    ledger = json.loads((loop.out / "ledger.json").read_text())
    del ledger["passes"][-1]["files"], ledger["passes"][-1]["accepted"][1:]
    (loop.out / "ledger.json").write_text(json.dumps(ledger))
    assert loop.open_in(text) == []


def test_an_acceptance_follows_its_step_when_a_phase_is_inserted(loop):
    loop.accept(plan_of(DROP_FAX))
    assert loop.open_in(plan_of(DROP_NOTE, DROP_FAX)) == [DROP_NOTE]


def test_an_acceptance_outlives_a_rewording(loop):
    loop.accept(plan_of(DROP_FAX))
    assert loop.open_in(plan_of("Then drop the `fax` column.")) == []


def test_a_rejected_finding_hides_no_other_once_its_row_is_removed(loop):
    text = plan_of(f"{LONG}\n\n{ORDER}\n\n{INVOICE}")
    assert loop.open_in(f"{text}## Red Team Review\n\n- No `shop/order.py`: rejected\n") == [INVOICE]
    assert loop.open_in(text) == [INVOICE]


def test_a_finding_is_not_resolved_by_joining_another(loop):
    loop.run(plan_of(f"{LONG}\n\n{ORDER}"))
    assert loop.run(plan_of(f"{LONG}\n\n{INVOICE}\n\n{ORDER}"))["resolved"] == []


def test_a_finding_stays_open_in_a_renumbered_phase_of_a_longer_plan(loop):
    call = "Call the Stripe API."
    loop.run(plan_of(call))
    last = loop.run(plan_of(LONG * 3, f"{call}\n\n{LONG * 3}"))
    assert ([each["quote"] for each in last["open"]], last["resolved"]) == ([call], [])


def test_an_import_outlives_a_malformed_pass(loop):
    loop.project.write({"other.json": opinion(("A leak", "It leaks."))})
    assert loop.run("# Plan\n", "--import", "other.json")["outcome"] == "malformed"
    assert [each["title"] for each in loop.run(plan_of(SOUND))["open"]] == ["A leak"]


def test_imports_that_share_a_title_or_end_in_half_an_emoji_are_kept(loop):
    loop.project.write({"other.json": opinion(("No auth", "On refunds."), ("No auth", "On bills."), ("\ud83d", "x"))})
    assert len(loop.run(plan_of(SOUND), "--import", "other.json")["open"]) == 3


def test_one_file_of_a_folder_resolves_nothing(loop):
    loop.project.write({"p/phase-01-a.md": f"# A\n\n{ORDER}\n", "p/phase-02-b.md": f"# B\n\n{SOUND}\n"})
    loop.project.run("plan", "p", "--out", loop.out)
    done = loop.project.run("plan", loop.out / "v2/phase-02-b.md", "--out", loop.out, "--handoff")
    assert (done.returncode, "Name their folder" in done.stderr) == (2, True)


def test_a_plan_that_is_not_utf_8_is_reviewed_but_not_revised(loop):
    loop.project.write({"plan.md": plan_of(f"{SOUND} It costs 5 €.").encode("cp1252")})
    assert loop.project.run("plan", "plan.md").returncode == 0
    assert (loop.project.run("plan", "plan.md", "--out", loop.out).returncode, loop.out.exists()) == (2, False)


def test_a_saved_report_shows_a_plans_markup_as_text(loop):
    loop.run(plan_of(f"{ORDER} Return Page<Order>, `List<Order>` and ![a](b.png)."))
    assert r"Page\<Order>, `List<Order>` and ![a]\(b.png)" in (loop.out / "pass-1-report.md").read_text()

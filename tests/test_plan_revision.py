"""What a revised plan and a handoff brief keep, move and add."""

import pytest
from project import repo_of

from bughunt.planning.loop.commentary import without_commentary
from bughunt.planning.loop.template import in_order_of
from bughunt.planning.plan import Plan
from bughunt.planning.survey import Survey
from bughunt.reports.plan import handoff

START = "# Plan\n\n## Phase 1: Store\n\nKeep it small.\n"


def headed(*titles):
    return "# Plan\n\n" + "".join(f"## {title}\n\nText.\n\n" for title in titles)


def titles_of(text):
    return [line.removeprefix("## ") for line in text.split("\n") if line.startswith("## ")]


def brief_of(texts):
    return handoff.render(Survey(Plan(texts), repo_of({"app.py": ""})))


@pytest.mark.parametrize(
    "remark",
    [
        "\n> **Reviewer (Ana):** too vague.\n",
        "\n> Pass 2: added a timeout.\n",
        "\n**Reviewer note:** too vague.\nSay more.\n",
        "\n<!-- Updated: Red Team Session 1 -\nadded a timeout -->\n",
        "\n## Review Changelog\n\n- Added a `timeout`.\n",
        "\n## Review comments\n\nAdd a `timeout`.\n",
        "\n## Version history\n\n- First draft.\n",
    ],
)
def test_commentary_is_removed(remark):
    assert without_commentary("plan.md", START + remark) == START


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (f"{START}\nSee [the RFC][rfc].\n", "[RFC]: docs/rfc.md\n"),
        (f"{START}\nIt is slow.[^1]\n", "[^1]: At noon,\n    on Mondays.\n"),
        (f"<plan>\n\n{START}", "</plan>\n"),
        ("# Plan\n\n### Phase 1: Store\n\nKeep it small.\n", "### Phase 2: Ship\n\nShip it.\n"),
    ],
)
def test_what_follows_a_review_and_belongs_to_the_plan_stays(start, end):
    review = "## Red Team Review\n\n### Phase 1\n\n- Slow: accepted [x]\n\n[x]: notes.md\n\n"
    assert without_commentary("plan.md", f"{start}\n{review}{end}") == f"{start}\n{end}"


def test_a_phase_added_below_a_review_is_read():
    text = "# Plan\n\n### Phase 1\n\nStore.\n\n## Red Team Review\n\nSlow.\n\n### Phase 2\n\nShip.\n"
    plan = Plan({"plan.md": text})
    assert ("Ship." in plan.phases[1].prose, [each.text for each in plan.review]) == (
        True,
        ["Red Team Review", "Slow."],
    )


def test_a_hidden_remark_leaves_the_rest_of_its_line():
    text = "# Plan\n\n<!-- reviewer: why? --> Keep it.\n\n- And this. <!-- Red team: F5 -->\n"
    assert without_commentary("plan.md", text) == "# Plan\n\n Keep it.\n\n- And this.\n"


@pytest.mark.parametrize(
    "text",
    [
        "# Version history\n\n## Phase 1: Store\n\nKeep each version.\n",
        "# Red team findings page\n\nList them.\n",
        "# Add review comments\n\n## Review comments\n\nThey are stored by line.\n",
        START + "\n### Version history\n\nAdd `list_versions`.\n",
        START + "\n> Reviewers must not approve their own invoice.\n",
        START + "\n> Pass 1 reads the headers.\n",
        START + "\n```html\n<!-- reviewer: name -->\n```\n\nWrite `<!-- reviewer: name -->`.\n",
    ],
)
def test_a_plan_about_reviews_or_versions_is_kept_whole(text):
    assert without_commentary("plan.md", text) == text


@pytest.mark.parametrize(
    ("template", "given", "expected"),
    [
        (
            headed("Goal", "Design", "Testing"),
            ["Testing", "Phase 1", "Design", "Phase 2", "Goal"],
            ["Goal", "Design", "Testing", "Phase 1", "Phase 2"],
        ),
        (
            headed("Goal", "Phase N: <name>", "Testing"),
            ["Stage 1", "Testing", "Stage 2", "Testing", "Goal"],
            ["Goal", "Stage 1", "Testing", "Stage 2", "Testing"],
        ),
        (
            "# Name\n## Goal\n## Phase N\n### Risks\n### Testing\n## Testing\n## Risks\n",
            ["Risks", "Testing", "Goal"],
            ["Goal", "Testing", "Risks"],
        ),
        (headed("目标", "风险"), ["风险", "目标"], ["目标", "风险"]),
    ],
)
def test_sections_follow_the_template_and_phases_keep_their_order(template, given, expected):
    assert titles_of(in_order_of(template, "plan.md", headed(*given))) == expected


def test_a_moved_paragraph_does_not_join_an_underlined_heading():
    text = "# Plan\n\nRisks\n-----\nFew.\n## Goal\nTax.\n## Design\nA table.\n"
    ordered = Plan({"plan.md": in_order_of(headed("Goal", "Risks", "Design"), "plan.md", text)})
    assert [each.title for each in ordered.documents["plan.md"].headings] == ["Plan", "Goal", "Risks", "Design"]


def test_a_section_with_an_open_fence_is_not_moved_above_others():
    text = headed("Risks", "Goal") + "```\n"
    assert in_order_of(headed("Goal", "Risks"), "plan.md", text) == text


@pytest.mark.parametrize(
    ("step", "is_flagged"),
    [
        ("If the counts match, permanently delete the old rows.", True),
        ("```\nDROP TABLE events;\n```", True),
        ('```sh\npsql "$URL" -c "TRUNCATE events"\n```', True),
        ("```sh\ngit push origin main --force\n```", True),
        ("Run `npm publish`.", True),
        ("```sh\nrm -rf /srv/uploads\n```", True),
        ("```sh\nrm -rf dist /tmp/build\n```", False),
        ("Re-key the archive (irreversible).", True),
        ("```sh\nnpm publish --dry-run\n# git push --force\n```", False),
        ("Never run `git push --force`.", False),
        ("The filter refuses `DROP TABLE` and `TRUNCATE`.", False),
        ('The dialog says "This cannot be undone".', False),
    ],
)
def test_the_brief_flags_irreversible_steps(step, is_flagged):
    assert ("**IRREVERSIBLE**" in brief_of({"plan.md": f"{START}\n{step}\n"})) == is_flagged


def test_the_brief_flags_every_command_of_a_block():
    brief = brief_of({"plan.md": f"{START}\n```sh\nterraform destroy\nkubectl delete pvc <name>\n```\n"})
    assert (brief.count("**IRREVERSIBLE**"), "pvc \\<name>" in brief) == (2, True)


def test_front_matter_is_no_heading_in_the_brief():
    brief = brief_of({"plan.md": f"---\nowner: ana\n---\n{START}"})
    assert "owner: ana" in brief
    assert "owner: ana" not in [each.title for each in Plan({"brief.md": brief}).documents["brief.md"].headings]


def test_a_gate_follows_its_phase_and_not_the_overview():
    overview = "# Plan\n\n## Overview\n\n### Phase 1\n\n### Phase 2\n\n"
    brief = brief_of({"plan.md": f"{overview}## Work\n\n### Phase 1\n\nFirst.\n\n### Phase 2\n\nSecond.\n"})
    marks = ["First.", "STOP gate after phase 1", "Second.", "STOP gate after phase 2"]
    assert sorted(marks, key=brief.index) == marks


@pytest.mark.parametrize("end", ["```\n", "```sh\nmake\n", "```sh\n```\n"])
def test_an_open_fence_swallows_no_gate(end):
    brief = brief_of({"phase-01-a.md": f"# A\n\nFirst.\n\n{end}", "phase-01b-b.md": "# B\n\nSecond.\n"})
    titles = [each.title for each in Plan({"brief.md": brief}).documents["brief.md"].headings]
    assert titles[2:] == ["A", "STOP gate after phase 1", "B", "STOP gate after phase 1b"]

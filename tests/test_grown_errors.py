"""Shapes at the errors seam that are firm in a short example, and what they are in a grown project."""

import pytest

VIEW = """
import requests
from . import part0

@app.get("/search")
def search():
    url = %s
    return requests.get(url).json()
"""
ROLLBACK = """
from sqlalchemy.ext.asyncio import AsyncSession
from . import part0

async def save(session: AsyncSession):
    try:
        await session.commit()
    except Exception:
        session.rollback()
        %s
"""
DROPPED = """
import "./part0";

export function check(form) {
  if (!form.name) new Error("no name");
}
"""
OUTSIDE = VIEW % 'settings.PARTNER_URL + "/es/search"'
CASES = [
    ("no-timeout", "shop/views.py", OUTSIDE, True),
    ("no-timeout", "shop/views.py", VIEW % 'request.args["solr_url"]', True),
    ("no-timeout", "shop/views.py", VIEW % 'f"{settings.SOLR_URL}/select"', False),
    ("no-timeout", "shop/views.py", VIEW % '"http://localhost:9200/_search"', False),
    ("no-timeout", "shop/cmd/views.py", OUTSIDE, False),
    ("no-timeout", "shop/views.backup.py", OUTSIDE, False),
    ("unawaited-call", "shop/store.py", ROLLBACK % "raise", False),
    ("unawaited-call", "shop/store.py", ROLLBACK % "return False", True),
    ("error-not-raised", "frontend/form.js", DROPPED, False),
    ("error-not-raised", "shop/form.js", DROPPED, True),
]


@pytest.mark.parametrize(("rule", "path", "source", "stays_firm"), CASES)
def test_growth_lowers_what_does_little_harm(project, rule, path, source, stays_firm):
    def firmness():
        return [each["severity"] != "low" for each in project.report("scan", "--rule", rule)["findings"]]

    project.commit({path: source})
    assert firmness() == [True]
    project.commit({f"shop/part{number}.py": "" for number in range(20)})
    assert firmness() == [stays_firm]

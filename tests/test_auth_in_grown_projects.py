"""What is firm where there is nothing else to read needs more proof in a project of many files."""

import pytest

GUARDED = """
const { requireAuth } = require("./auth");
router.get("/notes/:id", requireAuth, (req, res) => res.json(findNote(req.params.id, req.user.id)));
router.put("/notes/:id", requireAuth, (req, res) => res.json(editNote(req.params.id, req.user.id)));
"""
HEADER = """
const { findUser } = require("./auth");
app.use((req, res, next) => { req.user = findUser(req.get("%s")); next(); });
"""
EXEMPT = """
from .models import Upload

@csrf_exempt
@login_required
def store(request):
    %s
    return HttpResponse()
"""
SIBLING, LOOKUP = "missing-sibling-check", "unscoped-object-lookup"
CASES = {
    "open read": (SIBLING, "js", GUARDED + 'router.get("/tags", (req, res) => res.json(Tag.findAll()));', False),
    "anonymous post": (
        SIBLING,
        "js",
        GUARDED + 'router.post("/ideas", (q, res) => res.json(createIdea(q.body)));',
        False,
    ),
    "open delete": (SIBLING, "js", GUARDED + 'router.delete("/tags", (req, res) => res.json(deleteTags()));', True),
    "id that reaches no query": (
        LOOKUP,
        "js",
        GUARDED + 'router.post("/notes/:id/stop", requireAuth, (req, res) => res.json(pool.stop(req.params.id)));',
        False,
    ),
    "id that reaches a query": (
        LOOKUP,
        "js",
        GUARDED + 'router.delete("/notes/:id", requireAuth, (req) => Note.destroy({ where: { id: req.params.id } }));',
        True,
    ),
    "gateway's header": ("trusted-identity-header", "js", HEADER % "x-user-id", False),
    "developer's header": ("trusted-identity-header", "js", HEADER % "x-debug-user", True),
    "forged upload": ("csrf-unprotected-write", "py", EXEMPT % "Upload.objects.create(owner=request.user)", False),
    "forged delete": (
        "csrf-unprotected-write",
        "py",
        EXEMPT % "Upload.objects.filter(owner=request.user).delete()",
        True,
    ),
}


@pytest.mark.parametrize(("rule", "suffix", "source", "stays_firm"), CASES.values(), ids=CASES)
def test_growth_lowers_only_what_is_unproven(project, rule, suffix, source, stays_firm):
    def firmness():
        return [each["severity"] != "low" for each in project.report("scan", "--rule", rule)["findings"]]

    project.commit({f"views.{suffix}": source})
    assert firmness() == [True]
    project.commit({f"part{number}.py": "" for number in range(20)} | {"models.py": ""})
    assert firmness() == [stays_firm]

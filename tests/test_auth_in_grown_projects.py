"""What is firm where there is nothing else to read needs more proof in a project of many files."""

import pytest

GUARDED = """
const { requireAuth } = require("./auth");
router.get("/notes/:id", requireAuth, (req, res) => res.json(findNote(req.params.id, req.user.id)));
router.put("/notes/:id", requireAuth, (req, res) => res.json(editNote(req.params.id, req.user.id)));
"""
CHECKED = 'const { requireAuth } = require("./auth");' + "".join(
    f"""
router.post("/notes/:id/{verb}", requireAuth, async (req, res) => {{
  const note = await Note.findByPk(req.params.id);
  if (note.userId !== req.user.id) return res.sendStatus(404);
  res.json(await note.{verb}());
}});
"""
    for verb in ("pin", "lock", "hide", "sign")
)
BARE_DELETE = """
router.delete("/notes/:id", requireAuth, (req) => Note.destroy({ where: { id: req.params.id } }));
"""
ADMIN = """
const { requireAdmin } = require("./auth");
router.get("/admin/users", requireAdmin, (req, res) => res.json(listUsers()));
router.get("/admin/keys", (req, res) => res.json(listKeys()));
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
PAGE = """
const { requirePermission } = require("./auth");
router.get("/", requirePermission, (req, res) => res.send(page()));
router.post("/", async (req, res) => {
  if (req.body.action === "reset") await Plan.destroy({ where: { name: req.body.name } });
  %s
});
"""
BARE_READ = BARE_DELETE.replace(".delete(", ".get(").replace("destroy", "findOne")
MODERATED = BARE_DELETE.replace("requireAuth,", "requireAuth, can('moderate'),")
CHILD = """
const { requireAuth } = require("./auth");
router.get("/tasks", requireAuth, (req) => prisma.task.findMany({ where: { courseId: req.query.courseId } }));
router.post("/courses/:courseId/tasks/:id", requireAuth, async (req, res) => {
  await assertMember(req.user, req.params.courseId);
  const task = await prisma.task.findUnique({ where: { id: req.params.id } });
  log(task.name);
  res.json(%s);
});
"""
LOADED = """
const { load } = require("./auth");
const router = express.Router();
router.get("%s", (req, res) => res.json(load(req.params.id)));
"""
DETAIL = """
router.delete("/boards/:boardId/notes/:id", requireAuth, async (req, res) => {
  const board = await Board.findByPk(req.params.boardId);
  if (board.userId !== req.user.id) return res.sendStatus(404);
  const note = await Note.findByPk(req.params.id);
  res.json(await unlink(board, note));
});
"""
OWNER = """
const { requireAuth } = require("./auth");
router.get("/plan", (req, res) => res.json(req.user.plan));
router.post("/plans", %s async (req, res) => res.json(await Plan.create({ userId: req.body.userId })));
"""
FORM = """
import { api } from "./api";
export default function EditShop({ shopId }) {
  const { data } = api.shop.one.useQuery({ shopId });
  const update = api.shop.update.useMutation({ onSuccess: () => { utils.shop.all.invalidate(); } });
  useEffect(() => form.reset(data), [data]);
}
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
    "open delete": (SIBLING, "js", GUARDED + 'router.delete("/tags", (req, res) => res.json(deleteTags()));', False),
    "open delete by id": (SIBLING, "js", CHECKED + BARE_DELETE.replace("requireAuth, ", ""), True),
    "delete whose wrapper reads the caller": (
        SIBLING,
        "js",
        CHECKED
        + "function loadBox(req, res, next) { req.box = req.user.box; next(); }"
        + BARE_DELETE.replace("requireAuth", "loadBox"),
        False,
    ),
    "admin area": (SIBLING, "js", ADMIN, True),
    "id that others only scope": (LOOKUP, "js", GUARDED + BARE_DELETE, False),
    "checked id that reaches no query": (LOOKUP, "js", CHECKED + BARE_DELETE.replace("Note.destroy", "stop"), False),
    "checked id that reaches a query": (LOOKUP, "js", CHECKED + BARE_DELETE, True),
    "read that all the others check": (LOOKUP, "js", CHECKED.replace(".post(", ".get(") + BARE_READ, True),
    "moderator's delete": (
        LOOKUP,
        "js",
        CHECKED.replace("requireAuth,", "requireAuth, can('x'),", 1) + MODERATED,
        False,
    ),
    "child that is only consulted": (
        "child-outside-parent",
        "js",
        CHILD % "pair(req.params.courseId, req.params.id)",
        False,
    ),
    "child that is read beside the work": (
        "child-outside-parent",
        "js",
        CHILD.replace("await prisma", "await Promise.all([prisma").replace(
            "id } });", "id } }), pair(req.params.courseId, req.params.id)]);"
        )
        % "1",
        False,
    ),
    "child that is answered with": ("child-outside-parent", "js", CHILD % "task", True),
    "router that a loader mounts": ("undeclared-route-param", "js", LOADED % "/", False),
    "parameter of another name": ("undeclared-route-param", "js", LOADED % "/:key", True),
    "detail of a checked object": (LOOKUP, "js", CHECKED + DETAIL, False),
    "form that no page shows": ("write-weaker-than-read", "js", PAGE.replace("res.send", "res.json") % "", False),
    "owner named to an open route": ("owner-from-client", "js", OWNER % "", False),
    "owner named behind a login": ("owner-from-client", "js", OWNER % "requireAuth,", True),
    "form that keeps what was typed": ("stale-client-query", "tsx", FORM, False),
    "page's form": ("write-weaker-than-read", "js", PAGE % "", True),
    "account behind a role": (
        LOOKUP,
        "js",
        "router.use(requireRole);"
        + (CHECKED + BARE_DELETE).replace("notes", "users").replace("Note.destroy", "Login.destroy"),
        False,
    ),
    "gateway's header": ("trusted-identity-header", "js", HEADER % "x-user-id", False),
    "developer's header": ("trusted-identity-header", "js", HEADER % "x-debug-user", True),
    "forged upload": ("csrf-unprotected-write", "py", EXEMPT % "Upload.objects.create(owner=request.user)", False),
}


@pytest.mark.parametrize(("rule", "suffix", "source", "stays_firm"), CASES.values(), ids=CASES)
def test_growth_lowers_only_what_is_unproven(project, rule, suffix, source, stays_firm):
    def firmness():
        return [each["severity"] != "low" for each in project.report("scan", "--rule", rule)["findings"]]

    project.commit({f"views.{suffix}": source})
    assert firmness() == [True]
    project.commit({f"part{number}.py": "" for number in range(20)} | {"models.py": ""})
    assert firmness() == [stays_firm]


def test_an_id_that_is_used_within_a_checked_object_is_low(project):
    within = """
    router.delete("/boards/:boardId/notes/:id", requireAuth, async (req, res) => {
      if (!(await hasAccess(gate.who, req.params.boardId))) throw new Error("no");
      res.json(await Note.destroy({ where: { id: req.params.id, boardId: req.params.boardId } }));
    });
    """
    project.commit({"views.js": CHECKED + within} | {f"part{number}.py": "" for number in range(20)})
    assert [each["severity"] for each in project.report("scan", "--rule", LOOKUP)["findings"]] == ["low"]


def test_a_form_that_hands_on_the_callers_rights_is_low(project):
    project.commit({"views.js": PAGE % "await rebuild({ mayEdit: res.locals.access.edit_permission });"})
    findings = project.report("scan", "--rule", "write-weaker-than-read")["findings"]
    assert [each["severity"] for each in findings] == ["low"]


GROWN = {f"part{number}.py": "" for number in range(20)} | {"models.py": ""}
EVENTS = """
const { checkLogin } = require("./auth");
io.on("connection", (socket) => {
  %s
  socket.on("rename", (name) => { checkLogin(socket); rename(name); });
  socket.on("mute", (name) => { checkLogin(socket); mute(name); });
  socket.on("wipe", () => wipeHistory());
});
"""


def firm_findings(project, *arguments):
    return [each for each in project.report(*arguments)["findings"] if each["severity"] != "low"]


@pytest.mark.parametrize(("gate", "count"), [("", 1), ("if (!socket.data.token) { socket.disconnect(); return; }", 0)])
def test_an_event_is_not_firm_once_strangers_are_cut_off(project, gate, count):
    project.commit(GROWN | {"server.js": EVENTS % gate})
    assert len(firm_findings(project, "scan", "--rule", SIBLING)) == count


VIEW_SET = """
from .models import Note

class Notes(ViewSet):
%s
    @action(detail=True, methods=["post"])
    def wipe(self, request, pk):
        note = %s
        Note.objects.filter(parent=note, thread=pk).delete()
"""
GUARDED_ACTION = """
    @action(detail=True, methods=["post"])
    @permission_required("notes.change")
    def %s(self, request, pk):
        Note.objects.filter(pk=pk).update(state=1)
"""


@pytest.mark.parametrize(("lookup", "count"), [("Note.objects.get(pk=pk)", 1), ("self.get_object()", 0)])
def test_a_views_own_lookup_may_check_for_it(project, lookup, count):
    siblings = "".join(GUARDED_ACTION % verb for verb in ("pin", "lock", "hide"))
    project.commit(GROWN | {"views.py": VIEW_SET % (siblings, lookup), "urls.py": "from .views import Notes\nNotes"})
    assert len(firm_findings(project, "scan", "--rule", SIBLING)) == count

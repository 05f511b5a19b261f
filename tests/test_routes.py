import json

import pytest
from project import repo_of

from bughunt.api.routes import full_path, guards_of, routes

APP = {
    "app.js": """\
        const notes = require("./notes");
        const app = express();
        app.get("/health", (req, res) => res.send("ok"));
        app.use("/notes", requireAuth, notes);
        """,
    "notes.js": """\
        const router = express.Router();
        router.get("/:id", (req, res) => res.json(load(req.params.id)));
        router.delete("/:id", requireOwner, (req, res) => res.json(drop(req.params.id)));
        module.exports = router;
        """,
}


def table(files):
    repo = repo_of(files)
    found = [route for path in files for route in routes(repo, repo.module(path))]
    return [(r.method, full_path(repo, r), [guard.name for guard in guards_of(repo, r)]) for r in found]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"a.js": "router.route('/a').get(auth, (q, s) => 1).post((q, s) => 2)"},
            [("GET", "/a", ["auth"]), ("POST", "/a", [])],
        ),
        (
            {"a.ts": "'use server'\nexport async function drop(id) { await requireUser() }\nasync function tidy() {}"},
            [("MUTATION", "drop", ["requireUser"])],
        ),
        ({"a.ts": "const note = 'use server'\nexport async function drop(id) {}"}, []),
        (
            {"a.ts": "export const drop = authActionClient.metadata({}).schema(shape).action(async () => 1)"},
            [("MUTATION", "drop", ["authActionClient"])],
        ),
        (
            {"a.ts": "export const r = { drop: protectedProcedure.route({}).input(shape).handler(() => 1) }"},
            [("ANY", "drop", ["protectedProcedure"])],
        ),
        (
            {"a.ts": "class R { @Mutation(() => Tag) @UseGuards(ThrottlerGuard) drop(@Args('id') id) {} }"},
            [("MUTATION", "R.drop", [])],
        ),
        ({"a.js": "axios.get('/a', (r) => r); cache.get('k', () => 1)"}, []),
        (
            {
                "a.ts": "import Router from 'koa-router'; const r = new Router({ prefix: '/v1' }); r.use(auth()); r.del('/a', (ctx) => 1)"
            },
            [("DELETE", "/v1/a", ["auth"])],
        ),
        (
            {
                "a.ts": """
                const member = t.procedure.use(({ ctx, next }) => { if (!ctx.me) throw new TRPCError({ code: 'UNAUTHORIZED' }) });
                const teamProcedure = member.use(logging);
                export const r = router({ list: teamProcedure.query(() => 1) });
                """
            },
            [("QUERY", "list", ["teamProcedure"])],
        ),
        (
            {
                "orders.ts": "export const orderRouter = router({ cancel: publicProcedure.mutation(() => 1) })",
                "root.ts": "import { orderRouter } from './orders'; export const app = router({ shop: { orders: orderRouter } })",
            },
            [("MUTATION", "shop.orders.cancel", ["publicProcedure"])],
        ),
        *(
            (
                {
                    "app/api/a/route.ts": "export function GET(req) { return 1 }",
                    "middleware.ts": "export function middleware(req) { requireAuth(req) }\n"
                    f"export const config = {{ matcher: {matcher} }}",
                },
                [("GET", "/api/a", guards)],
            )
            for matcher, guards in (
                ("'/api/:path*'", ["requireAuth"]),
                ("['/admin/:path*', '/api']", []),
                ("'/((?!api|_next).*)'", []),
                ("[{ source: '/((?!_next).*)' }]", ["requireAuth"]),
            )
        ),
        (
            {"pages/api/users/index.ts": "export default withAuth((req, res) => 1)"},
            [("ANY", "/api/users", ["withAuth"])],
        ),
        (
            {"a.ts": "@Controller('cats') @UseGuards(AuthGuard) class C { @Get(':id') one() {} }"},
            [("GET", "/cats/:id", ["AuthGuard"])],
        ),
        (
            {
                "items.py": "router = APIRouter(prefix='/items')\n@router.get('/{id}')\ndef one(id): ...",
                "main.py": "import items\napp.include_router(items.router, prefix='/v1', dependencies=[Depends(verify_token)])",
            },
            [("GET", "/v1/items/{id}", ["verify_token"])],
        ),
        (
            {
                "a.py": "class Base(Resource):\n decorators = [login_required]\n"
                "class ItemResource(Base):\n def get(self): ...\napi.add_resource(ItemResource, '/item')"
            },
            [("GET", "/item", ["login_required"])],
        ),
        (
            {"a.py": "class V(ModelViewSet):\n permission_classes = [IsAdminUser]\n def destroy(self, request): ..."},
            [("DELETE", "V.destroy", ["IsAdminUser"])],
        ),
        (
            {"a.py": "@view_config(route_name='edit', request_method='POST', permission='edit')\ndef e(request): ..."},
            [("POST", "edit", ["permission='edit'"])],
        ),
        (
            {"a.py": "class Q(ObjectType):\n @login_required\n def resolve_me(root, info): ..."},
            [("QUERY", "me", ["login_required"])],
        ),
        (
            {
                "a.js": "import Router from '@koa/router'; const r = new Router(); r.prefix('/v1'); r.get('all', '/a', (c) => 1)"
            },
            [("GET", "/v1/a", [])],
        ),
        ({"app/(shop)/cart/route.ts": "export function GET() {}"}, [("GET", "/cart", [])]),
        (
            {
                "a.ts": "import { initTRPC } from '@trpc/server'; const known = initTRPC.create().procedure.use(isAuthed);"
                "export const r = router({ mine: known.query(() => 1) })"
            },
            [("QUERY", "mine", ["known"])],
        ),
        (
            {"a.ts": "app.setGlobalPrefix('api'); @Controller({ path: 'cats' }) class C { @Get() all() {} }"},
            [("GET", "/api/cats", [])],
        ),
        (
            {
                "a.py": "bp = Blueprint('b', url_prefix='/old')\n@login_required\ndef buy(): ...\n"
                "bp.add_url_rule('/buy', view_func=buy, methods=['POST'])\napp.register_blueprint(bp, url_prefix='/shop')"
            },
            [("POST", "/shop/buy", ["login_required"])],
        ),
        ({"a.py": "@ns.route('/cats')\nclass Cats(Resource):\n def get(self): ..."}, [("GET", "/cats", [])]),
        (
            {
                "site/urls.py": "urlpatterns = [path('shop/', include('shop.urls'))]",
                "shop/urls.py": "from .views import Orders\nrouter = DefaultRouter()\nrouter.register('orders', Orders)\n"
                "urlpatterns = [path('api/', include(router.urls))]",
                "shop/views.py": "class Orders(ViewSet):\n @action(detail=True, methods=['post'])\n def refund(self, request): ...",
            },
            [("POST", "/shop/api/orders/<pk>/refund", [])],
        ),
        (
            {"a.py": "def note(request): ...\nc.add_route('note', '/notes/{id}')\nc.add_view(note, route_name='note')"},
            [("ANY", "/notes/{id}", [])],
        ),
        (
            {
                "a.py": "@sio.event\ndef connect(sid, environ):\n require_login(environ)\n@sio.on('say')\ndef say(sid): ..."
            },
            [("EVENT", "connect", ["require_login"]), ("EVENT", "say", ["require_login"])],
        ),
        ({"a.py": "@sio.on('say')\ndef say(sid, text): ..."}, [("EVENT", "say", [])]),
        ({"a.py": "@mock.patch('a.b')\ndef f(): ...\n@patch('/x')\ndef g(): ..."}, []),
    ],
)
def test_route_table(files, expected):
    assert table(files) == expected


def test_the_command_prints_guards_from_mounts(project):
    project.commit(APP)
    assert [" ".join(line.split()) for line in project.run("routes").stdout.splitlines()] == [
        "GET /health app.js:3 public",
        "GET /notes/:id notes.js:2 requireAuth (login)",
        "DELETE /notes/:id notes.js:3 requireAuth (login), requireOwner (permission)",
        "3 routes.",
    ]


def test_a_public_marker_sets_an_inherited_login_aside(project):
    project.commit({"a.ts": "@Controller('cats') @UseGuards(AuthGuard) class C { @Public() @Get() all() {} }"})
    assert project.run("routes").stdout.split()[:4] == ["GET", "/cats", "a.ts:1", "public"]


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        (
            "class Maps(ModelViewSet):\n queryset = Map.objects.all()\nrouter.register('maps', Maps)",
            ["GET,POST /maps", "GET,PUT,PATCH,DELETE /maps/<pk>"],
        ),
        (
            "class Maps(ModelViewSet):\n def destroy(self, request, pk): ...\nrouter.register('maps', Maps)",
            ["DELETE /maps/<pk> views.py:2", "GET,POST /maps views.py:1", "GET,PUT,PATCH /maps/<pk> views.py:1"],
        ),
        (
            "class Tags(ListModelMixin, DestroyModelMixin, GenericViewSet): ...\nrouter.register('tags', Tags)",
            ["GET /tags views.py:1", "DELETE /tags/<pk> views.py:1"],
        ),
        ("class Home(TemplateView): ...\npath('', Home.as_view())", ["GET / views.py:1"]),
        ("class Tags(GenericViewSet): ...\nrouter.register('tags', Tags)", []),
        (
            "class Contact(LoginRequiredMixin, FormView):\n def post(self, request): ...\npath('contact', Contact.as_view())",
            ["POST /contact views.py:2 LoginRequiredMixin", "GET /contact views.py:1 LoginRequiredMixin"],
        ),
        ("import socketio\nsio = socketio.Client()\n@sio.on('price')\ndef price(data): ...", []),
        ("@sio.on('subscribe')\ndef subscribe(sid, feed): ...", ["EVENT subscribe views.py:1 no guard found"]),
        (
            "@app.post('/paid')\ndef paid():\n if not hmac.compare_digest(MARK, request.headers['X-Signature']):\n  abort(401)",
            ["POST /paid views.py:1 public"],
        ),
    ],
)
def test_the_command_lists_what_is_served(project, source, rows):
    project.commit({"views.py": source})
    printed = [" ".join(line.split()) for line in project.run("routes").stdout.splitlines()[:-1]]
    assert [line[: len(row)] for line, row in zip(printed, rows, strict=True)] == rows


def test_the_command_reads_a_revision_as_json(project):
    project.commit(APP)
    project.commit({"notes.js": "module.exports = {};"})
    found = json.loads(project.run("routes", "--rev", "HEAD~1", "--format", "json", "notes.js").stdout)["routes"]
    assert [each["method"] for each in found] == ["GET", "DELETE"]
    assert found[0]["guards"] == [{"name": "requireAuth", "level": "login", "path": "app.js", "line": 4}]


def test_a_guard_of_unknown_level_is_refused(project):
    model = 'topic = "routes"\nlanguage = "javascript"\n[[guards]]\nnames = ["gate"]\nlevel = "boss"\n'
    project.commit(APP | {"bughunt.toml": 'models = ["guards.toml"]', "guards.toml": model})
    done = project.run("routes")
    assert done.returncode == 2
    assert "`level` of public, login, permission or admin" in done.stderr


def test_a_route_that_also_answers_head_is_a_read():
    source = "@app.route('/a', methods=['GET', 'HEAD'])\ndef a(): ...\n@app.route('/b', methods=['GET', 'POST'])\ndef b(): ..."
    repo = repo_of({"app.py": source})
    assert [each.is_read for each in routes(repo, repo.module("app.py"))] == [True, False]

"""The guards that reach a route from somewhere other than its own line."""

import pytest
from project import repo_of

from bughunt.api.routes import all_routes, full_path, guards_of

NEXT_ROUTE = {"app/api/a/route.ts": "export function GET() {}"}
API_DEFAULT = {"settings.py": "REST_FRAMEWORK = {'DEFAULT_PERMISSION_CLASSES': ['IsAuthenticated']}"}
CASES = {
    "all on a route": ({"a.js": "router.route('/a').all(auth).get((q, s) => 1)"}, "/a", ["auth"]),
    "all under a path": ({"a.js": "app.all('/a/*', auth); app.get('/a/b', (q, s) => 1)"}, "/a/b", ["auth"]),
    "all under another path": ({"a.js": "app.all('/c/*', auth); app.get('/a/b', (q, s) => 1)"}, "/a/b", []),
    "chained use": ({"a.js": "router.use(json).use(auth); router.get('/a', (q, s) => 1)"}, "/a", ["auth"]),
    "use in the same chain": ({"a.js": "router.use(auth).get('/a', (q, s) => 1)"}, "/a", ["auth"]),
    "parameter hook": ({"a.js": "router.param('id', owner); router.get('/:id', (q, s) => 1)"}, "/:id", ["owner"]),
    "router from a factory": (
        {
            "app.js": "import makeTags from './tags'; app.use('/tags', expressjwt(options), makeTags(db))",
            "tags.js": "export default function (db) { const router = Router(); router.get('/a', (q, s) => 1); return router }",
        },
        "/tags/a",
        ["expressjwt"],
    ),
    "Fastify plugin": (
        {
            "app.js": "import books from './books'; app.addHook('onRequest', auth); app.register(books, { prefix: '/b' })",
            "books.js": "export default async function (fastify) { fastify.get('/a', async (request) => 1) }",
        },
        "/b/a",
        ["auth"],
    ),
    "chained Hono app": (
        {
            "app.js": "import posts from './posts'; app.use('/p/*', auth); app.route('/p', posts)",
            "posts.js": "import { Hono } from 'hono'; export default new Hono().get('/a', (c) => 1)",
        },
        "/p/a",
        ["auth"],
    ),
    "Next.js middleware of a library": (
        NEXT_ROUTE | {"middleware.ts": "export { default } from 'next-auth/middleware'"},
        "/api/a",
        ["middleware"],
    ),
    "Next.js middleware for locales": (
        NEXT_ROUTE | {"middleware.ts": "export default createMiddleware(routing)"},
        "/api/a",
        [],
    ),
    "Next.js proxy": (
        NEXT_ROUTE | {"proxy.ts": "export function proxy(req) { requireAuth(req) }"},
        "/api/a",
        ["requireAuth"],
    ),
    "Flask hook by call": (
        {"a.py": "bp.before_request(require_login)\n@bp.route('/a')\ndef a(): ..."},
        "/a",
        ["require_login"],
    ),
    "Flask namespace": (
        {
            "a.py": "ns = Namespace('n', decorators=[login_required])\n@ns.route('/a')\nclass A(Resource):\n def get(self): ..."
        },
        "/a",
        ["login_required"],
    ),
    "decorators by method": (
        {
            "a.py": "class A(Resource):\n method_decorators = {'get': [login_required], 'put': [admin_only]}\n def get(self): ..."
        },
        "A.get",
        ["login_required"],
    ),
    "imported alias": (
        {
            "deps.py": "Me = Annotated[User, Depends(get_current_user)]",
            "a.py": "import fastapi\nfrom deps import Me\n@router.get('/a')\ndef a(me: Me): ...",
        },
        "/a",
        ["get_current_user"],
    ),
    "named list of dependencies": (
        {
            "a.py": "CHECKS = [Depends(require_admin), Depends(timer)]\n@router.get('/a', dependencies=CHECKS)\ndef a(): ..."
        },
        "/a",
        ["require_admin"],
    ),
    "callable dependency": (
        {
            "a.py": "class Needs:\n def __call__(self, user):\n  if user.level < 2:\n   raise HTTPException(403)\n"
            "@router.get('/a')\ndef a(_=Depends(Needs())): ..."
        },
        "/a",
        ["Needs"],
    ),
    "added API route": (
        {"a.py": "me = users.current_user()\ndef a(user=Depends(me)): ...\nrouter.add_api_route('/a', a)"},
        "/a",
        ["me"],
    ),
    "API default on an API view": (
        API_DEFAULT | {"views.py": "@api_view(['GET'])\ndef a(request): ..."},
        "a",
        ["DEFAULT_PERMISSION_CLASSES"],
    ),
    "API default on a plain view": (
        API_DEFAULT | {"views.py": "from django.views import View\nclass A(View):\n def get(self, request): ..."},
        "A.get",
        [],
    ),
    "dispatch that raises for the rest": (
        {
            "views.py": "class A(DetailView):\n def dispatch(self, request):\n  if request.user.has_perm('a'):\n"
            "   return show()\n  raise Http404\nre_path(r'^a/(?P<pk>\\d+)/$', A.as_view())"
        },
        "/a/<pk>",
        ["has_perm"],
    ),
    "consumer's connect": (
        {"a.py": "class A(JsonConsumer):\n def connect(self):\n  require_login(self)\n def receive(self, text): ..."},
        "A.receive",
        ["require_login"],
    ),
    "gateway's connection": (
        {"a.ts": "class G { handleConnection(client) { requireAuth(client) } @SubscribeMessage('say') say() {} }"},
        "say",
        ["requireAuth"],
    ),
    "another namespace's middleware": (
        {
            "a.js": "admin.use(requireAdmin); admin.on('connection', (socket) => {});"
            "io.use(auth); io.on('connection', (socket) => { socket.on('say', (text) => 1) })"
        },
        "say",
        ["auth"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_route_has_the_guards_put_before_it(name):
    files, path, expected = CASES[name]
    repo = repo_of(files)
    found = {full_path(repo, route): route for each in files for route in all_routes(repo, repo.module(each))}
    assert [guard.name for guard in guards_of(repo, found[path])] == expected

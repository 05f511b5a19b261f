import pytest
from project import repo_of

from bughunt.api import ir
from bughunt.api.routes import client_input_in


def reaching_sink(path, source):
    repo = repo_of({path: source})
    sink = next(call for call in repo.module(path).find(ir.Call, deep=True) if call.name == "sink")
    found = client_input_in(repo, sink.args[0])
    return found and found.text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("app.get('/a', (req, res) => sink(`x ${req.query.name}`))", "req.query.name"),
        ("app.get('/a', (req, res) => { const { name } = req.body; sink('x' + name.trim()) })", "req.body"),
        ("app.get('/a', (req, res) => sink(Number(req.query.n)))", None),
        ("app.get('/a', (req, res) => sink(COLUMNS[req.query.sort]))", None),
        ("app.get('/a', (req, res) => sink(req.user.name))", None),
        ("app.get('/a', (req, res) => sink(req.get('X-Name')))", "req.get('X-Name')"),
        ("app.get('/a', (req, res) => { const s = req.query.s; if (!OK.includes(s)) return; sink(s) })", None),
        ("app.get('/a', (req, res) => sink(req.body.ids.map(() => '?').join(',')))", None),
        ("app.get('/a', (req, res) => sink(req.body.ids.map((id) => `'${id}'`).join(',')))", "req.body.ids"),
        ("io.on('connection', (socket) => socket.on('run', (name, ack) => sink(name)))", "name"),
        ("const socket = io(); socket.on('run', (name) => sink(name))", None),
        (
            "wss.on('connection', (ws, req) => { const u = new URL(req.url); sink(u.searchParams.get('id')) })",
            "req.url",
        ),
        ("const a = procedure.input(z.object({ s: z.string() })).query(({ input }) => sink(input.s))", "input.s"),
        ("const a = procedure.input(z.object({ s: z.enum(['a']) })).query(({ input }) => sink(input.s))", None),
        ("class A { @Get(':id') one(@Param('id') id: string) { sink(id) } }", "id"),
    ],
)
def test_javascript(source, expected):
    assert reaching_sink("server.ts", source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f():\n q = request.args.get('q')\n sink('%s' % q)", "request.args.get('q')"),
        ("def f():\n sink(request.args.get('q', type=int))", None),
        ("def f(self):\n sink(self.request.GET['q'])", "self.request.GET['q']"),
        ("def f():\n s = 'a'\n s += request.get_json()['q']\n s += 'b'\n sink(s)", "request.get_json()['q']"),
        ("def f():\n q = request.form['q']\n if q not in OK:\n  abort(400)\n  return\n sink(q)", None),
        ("@app.route('/<name>')\ndef f(name):\n sink(f'{name}')", "name"),
        ("@app.route('/<int:n>')\ndef f(n):\n sink(f'{n}')", None),
        ("@app.get('/')\ndef f(q: str, n: int, db=Depends(x)):\n sink(f'{n}{db}{q}')", "q"),
        ("def f(name):\n sink(name)", None),
        ("def f():\n d = {'a': request.form['a']}\n for k, v in d.items():\n  sink(k)", None),
        ("def f():\n d = {'a': request.form['a']}\n for k, v in d.items():\n  sink(v)", "request.form['a']"),
        ("def f():\n for k, v in request.form.items():\n  sink(k)", "request.form.items()"),
    ],
)
def test_python(source, expected):
    assert reaching_sink("views.py", source) == expected

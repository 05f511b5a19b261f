"""generated projects at one size and at ten times it"""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.running import hunt

Files = dict[str, str]


def _function(number: int) -> str:
    return f"""
def orders_{number}(cursor, ids, page):
    if not ids:
        return []
    try:
        cursor.execute("SELECT id, c{number} FROM orders WHERE id IN %s LIMIT 9 OFFSET %s", (tuple(ids), page))
    finally:
        cursor.close()
    return [orders_{number // 2}(cursor, [each], page) for each in ids]
"""


def _files(size: int) -> Files:
    return {f"app/m{n}.py": f"from app.m{n // 2} import orders_{n // 2}\n{_function(n)}" for n in range(size)}


def _file_length(size: int) -> Files:
    return {"app/orders.py": "".join(map(_function, range(size)))}


def _function_length(size: int) -> Files:
    steps = (
        f"  const r{n} = await db.query('SELECT a FROM t WHERE id = $1', [id]);\n  if (!r{n}) return;\n"
        for n in range(size)
    )
    return {"app/long.ts": f"export async function load(id) {{\n{''.join(steps)}}}\n"}


def _migrations(size: int) -> Files:
    steps = {f"migrations/{n + 1:05}_add.sql": f"ALTER TABLE orders ADD COLUMN c{n} text;\n" for n in range(size)}
    return {"migrations/00000_create.sql": "CREATE TABLE orders (id bigint PRIMARY KEY);\n", **steps, **_files(1)}


def _routes(size: int) -> Files:
    handler = "async (req, res) => res.json(await prisma.order.findFirst({ where: { id: req.params.id } }))"
    routes = "".join(f"router.get('/orders{n}/:id', requireLogin, {handler});\n" for n in range(size))
    return {"app/routes.ts": f"import express from 'express';\nconst router = express.Router();\n{routes}"}


def _view(number: int) -> str:
    return f"""
@login_required
def item_{number}(request, pk):
    item = Item{number}.objects.get(pk=pk, owner=request.user)
    with transaction.atomic():
        item.name = request.POST["name"]
        item.save(update_fields=["name"])
    return render(request, "item.html", {{"all": Item{number}.objects.filter(owner__id=pk).order_by("name")}})
"""


def _models(size: int) -> Files:
    fields = "    name = models.TextField()\n    owner = models.ForeignKey('auth.User', models.CASCADE)\n"
    models = "".join(f"class Item{n}(models.Model):\n{fields}" for n in range(size))
    imports = (
        "from django.contrib.auth.decorators import login_required\nfrom django.db import transaction\n"
        f"from django.shortcuts import render\nfrom .models import {', '.join(f'Item{n}' for n in range(size))}\n"
    )
    views = imports + "".join(map(_view, range(size)))
    return {"app/__init__.py": "", "app/models.py": f"from django.db import models\n{models}", "app/views.py": views}


def _methods(size: int) -> Files:
    method = "    async def step_{}(self, key):\n        return await self.step_{}(self.store[key])\n"
    methods = "".join(method.format(n, n // 2) for n in range(size))
    return {"app/steps.py": f"class Steps:\n    def __init__(self):\n        self.store = {{}}\n{methods}"}


_SHAPES = (_files, _file_length, _function_length, _migrations, _routes, _models, _methods)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=int, default=200, help="the smaller size")


def run(arguments: Namespace) -> None:
    for shape in _SHAPES:
        for size in (arguments.size, arguments.size * 10):
            with tempfile.TemporaryDirectory() as folder:
                for name, text in shape(size).items():
                    Path(folder, name).parent.mkdir(exist_ok=True)
                    Path(folder, name).write_text(text)
                done = hunt(Path(folder), "scan", watches_memory=True)
            print(
                f"{shape.__name__[1:]} {size}: {done.seconds:.1f} s, {done.megabytes} MB, exit {done.code}", flush=True
            )

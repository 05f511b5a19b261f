"""generated projects at one size and at ten times it"""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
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


_SHAPES: tuple[Callable[[int], Files], ...] = (_files, _file_length, _function_length, _migrations, _routes)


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

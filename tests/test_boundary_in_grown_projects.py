"""Shapes at the process, socket and state seams that are firm in a short example, and what they are in a grown one."""

from textwrap import dedent

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

GROWN = {f"shop/part_{n}.py": "" for n in range(20)}
PARTS_IN_USE = {"shop/main.py": "from . import part_0, part_1, part_10, part_11"}
OWN_IMPORT = {"py": "from . import part_1\n", "js": 'import "./setup.js";\n'}

STAMPED = """
    from datetime import datetime

    class Order(Base):
        placed_at = Column(DateTime, default=datetime.now())

    def place(cart):
        return Order(cart=cart{})
"""
UNUSED_MODEL = STAMPED.partition("def place")[0]
ROOMS = """
    io.on("connection", (socket) => socket.join(`team-${{socket.user.teamId}}`));
    export const tell = (id) => io.to(`{}:${{id}}`).emit("news");
"""
CLEAN_UP = """
    import {{ bus }} from "bus";

    export function {}() {{
      useEffect(() => {{
        bus.on("saved", () => toast());
        return () => bus.off("saved", () => toast());
      }}, []);
    }}
"""
NO_CLEAN_UP = """
    import {{ io }} from "socket.io-client";

    const socket = io();
    export function Help({{ topic }}) {{
      useEffect(() => {{
        socket.on("help", (text) => {}(text));
      }}, [{}]);
    }}
"""
OTHER_DIRECTION = """
    def unfollow(source_id, target_id):
        follows.remove(source_id, target_id)

    def block(source_id, target_id):
        blocks.add(source_id, target_id)
        unfollow(target_id, source_id)
"""
UNLIKE_VALUES = """
    def run_on(server_id, command):
        connect(server_id).run(command)

    def restart(server_id, command):
        log(command)
        run_on(command, server_id)

    register(restart)
"""
UNPACKED = """
    def size_of(path):
        try:
            image = load(path)
        except OSError:
            return {}
        return image.width, image.height

    def area(path):
        width, height = size_of(path)
        return width * height
"""
RENDERED = """
    def render(element_html, data):
        data["{}"]["sketch"] = "empty"
"""
TRIAL_RUN = """
    def send(address):
        return address

    if __name__ == "__main__":
        send()
"""
FIELD_NOBODY_READS = """
    from dataclasses import dataclass
    from datetime import datetime

    @dataclass
    class Caller:
        created: datetime = datetime.now()
"""
ARGUMENT_NOBODY_PASSES = """
    def popular(owner_id, limit=10):
        key = f"popular:{owner_id}"
        tags = cache.get(key)
        if tags is None:
            tags = load_tags(owner_id, limit)
            cache.set(key, tags)
        return tags
"""
MAY_BE_DECIMAL = """
    def cents(fund):
        return int(fund.amount_left() * 100)
"""
SAMPLE_DATA = """
    import random

    def make_samples(number):
        random.seed(number)
        return random.random()
"""
GROUP_THAT_EXPIRES = """
    from channels.generic.websocket import AsyncWebsocketConsumer

    class LogConsumer(AsyncWebsocketConsumer):
        async def connect(self):
            await self.channel_layer.group_add("log", self.channel_name)
"""
RESULT_OF_TASK = """
    from celery import shared_task

    @shared_task
    def distinct(names):
        return set(names)
"""
SET_IN_PLACE = """
    import json

    def refuse():
        return json.dumps({"error: bad date"})
"""
CACHED = """
    from functools import lru_cache

    @lru_cache
    def roles_of(user):
        return load_roles(user)

    def shown(user):
        roles = roles_of(user)
        roles.{}
        return roles
"""
THREAD = """
    import { Worker } from "node:worker_threads";

    export const render = () => new Promise((resolve) => {
      new Worker("./render.js").on("message", resolve);
    });
"""


def ratings(rule, suffix, source, others):
    files = {f"shop/store.{suffix}": OWN_IMPORT[suffix] + dedent(source), **others}
    rules = [each for each in built_in_rules() if each.name == rule]
    outcome = Hunt(Change(None, Snapshot.of_texts(files)), rules).run()
    assert not outcome.crashes
    return ["low" if each.severity.label == "low" else "firm" for each in outcome.findings]


@pytest.mark.parametrize(
    ("rule", "suffix", "source", "expected"),
    [
        ("swapped-arguments", "py", OTHER_DIRECTION, "low"),
        ("swapped-arguments", "py", UNLIKE_VALUES, "firm"),
        ("call-arguments-mismatch", "py", TRIAL_RUN, "low"),
        ("default-computed-once", "py", FIELD_NOBODY_READS, "low"),
        ("default-computed-once", "py", STAMPED.format(", placed_at=cart.closed"), "low"),
        ("default-computed-once", "py", STAMPED.format(""), "firm"),
        ("default-computed-once", "py", UNUSED_MODEL, "low"),
        ("room-never-joined", "js", ROOMS.format("team"), "firm"),
        ("room-never-joined", "js", ROOMS.format("guest"), "low"),
        ("listener-never-removed", "js", CLEAN_UP.format("Editor"), "low"),
        ("listener-piles-up", "js", NO_CLEAN_UP.format("setText", "socket"), "low"),
        ("listener-piles-up", "js", NO_CLEAN_UP.format("setText", "topic"), "low"),
        ("listener-piles-up", "js", NO_CLEAN_UP.format("toast", "socket"), "firm"),
        ("result-cannot-be-unpacked", "py", UNPACKED.format("None"), "low"),
        ("result-cannot-be-unpacked", "py", UNPACKED.format("0, 0, 0"), "firm"),
        ("read-only-input-mutated", "py", RENDERED.format("format_errors"), "low"),
        ("read-only-input-mutated", "py", RENDERED.format("params"), "firm"),
        ("cache-key-omits-input", "py", ARGUMENT_NOBODY_PASSES, "low"),
        ("truncated-amount", "py", MAY_BE_DECIMAL, "low"),
        ("global-reseed", "py", SAMPLE_DATA, "low"),
        ("work-outlives-connection", "py", GROUP_THAT_EXPIRES, "low"),
        ("value-json-cannot-carry", "py", RESULT_OF_TASK, "low"),
        ("value-json-cannot-carry", "py", SET_IN_PLACE, "firm"),
        ("cached-value-mutated", "py", CACHED.format("sort()"), "low"),
        ("cached-value-mutated", "py", CACHED.format("append(user)"), "firm"),
        ("pending-call-never-settled", "js", THREAD, "low"),
    ],
)
def test_rating_in_a_grown_project(rule, suffix, source, expected):
    assert ratings(rule, suffix, source, {}) == ["firm"]
    assert ratings(rule, suffix, source, GROWN) == [expected]


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("", "low"),
        ("# from shop.feeds import latest", "low"),
        ("from blog.feeds import latest", "low"),
        ("from .feeds import latest", "high"),
        ("from shop import (\n    feeds,\n)", "high"),
        ("include('shop.feeds')", "high"),
    ],
)
def test_a_broken_import_is_low_in_a_module_that_nothing_loads(user, expected):
    kept = (
        GROWN
        | PARTS_IN_USE
        | {"shop/__init__.py": "", "shop/feeds.py": "from .models import Offer\n", "shop/app.py": user}
    )
    base, head = (Snapshot.of_texts(kept | {"shop/models.py": f"class {name}: ...\n"}) for name in ("Offer", "Deal"))
    rules = [each for each in built_in_rules() if each.name == "missing-export"]
    assert [each.severity.label for each in Hunt(Change(base, head), rules).run().findings] == [expected]


@pytest.mark.parametrize(("name", "expected"), [("draft", "low"), ("tasks", "high")])
def test_a_new_module_that_nothing_imports_counts_if_a_framework_finds_it(name, expected):
    base = GROWN | PARTS_IN_USE | {"shop/__init__.py": "", "shop/models.py": "class Deal: ...\n"}
    head = base | {f"shop/{name}.py": "from .models import Offer\n"}
    rules = [each for each in built_in_rules() if each.name == "missing-export"]
    outcome = Hunt(Change(Snapshot.of_texts(base), Snapshot.of_texts(head)), rules).run()
    assert [each.severity.label for each in outcome.findings] == [expected]


def test_an_edit_does_not_make_an_old_broken_import_new():
    base = (
        GROWN
        | PARTS_IN_USE
        | {"shop/__init__.py": "", "shop/models.py": "", "shop/tasks.py": "from .models import Offer\n"}
    )
    head = base | {"shop/tasks.py": "from .models import Offer\n\nprint(Offer)\n"}
    rules = [each for each in built_in_rules() if each.name == "missing-export"]
    assert not Hunt(Change(Snapshot.of_texts(base), Snapshot.of_texts(head)), rules).run().findings


def test_a_removed_module_breaks_only_the_imports_that_are_left():
    views = "def pay():\n    from shop.billing import charge, refund\n    from shop.local import KEY\n"
    views += "    if IS_PAID:\n        from shop.premium import perks\n"
    kept = GROWN | PARTS_IN_USE | {"shop/__init__.py": "", "shop/views.py": views, ".gitignore": "local.py\n"}
    base = Snapshot.of_texts(kept | {"shop/billing.py": "charge = refund = print\n"})
    rules = [each for each in built_in_rules() if each.name == "missing-export"]
    outcome = Hunt(Change(base, Snapshot.of_texts(kept)), rules).run()
    assert [(each.path, each.line) for each in outcome.findings] == [("shop/views.py", 2)]


@pytest.mark.parametrize(("sender", "expected"), [("addTag", ["firm"]), ("submit", [])])
def test_a_namesake_of_an_unused_handler_counts_where_senders_are_named_for_events(sender, expected):
    server = """
        import { Server } from "socket.io";

        new Server(3000).on("connection", (socket) => {
          socket.on("addTag", (tag) => store(tag));
          socket.on("deleteTag", (tag) => forget(tag));
        });
    """
    client = f"""
        import {{ io }} from "socket.io-client";

        const socket = io();
        export function {sender}(tag) {{ socket.emit("addTag", tag); }}
        export function deleteTag(tag) {{ hide(tag); }}
    """
    assert ratings("event-never-sent", "js", server, GROWN | {"web/tags.js": dedent(client)}) == expected


@pytest.mark.parametrize(("program", "expected"), [("pg_dump", "low"), ("lessc", "firm")])
def test_a_job_may_wait_as_long_as_a_dump_takes(program, expected):
    job = f"""
        import subprocess

        class NightlyJob(Job):
            def execute(self):
                subprocess.run(["{program}", "shop"], check=True)
    """
    assert ratings("subprocess-without-timeout", "py", job, {}) == [expected]


@pytest.mark.parametrize(("stub", "expected"), [("other.pyi", ["firm"]), ("native/__init__.pyi", [])])
def test_a_module_with_a_stub_is_compiled(stub, expected):
    files = GROWN | {"shop/__init__.py": "", "shop/main.py": "from . import store", f"stubs/shop/{stub}": ""}
    assert ratings("missing-export", "py", "from shop.native.rules import match\n", files) == expected

"""In a project too large to be in full sight, a finding is medium only where its harm is shown."""

from textwrap import dedent

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.fixtures import faults_in

OTHER_FILES = 30
CASES = {
    "effect-before-commit/orders.py": """
        from celery import shared_task
        from django.db import transaction

        @shared_task
        def pack(order_id):
            ship_to(Order.objects.get(pk=order_id).address)

        @shared_task
        def thank(order_id):
            mail(Order.objects.get(pk=order_id).email)

        @shared_task(autoretry_for=(Exception,))
        def weigh(order_id):
            return Order.objects.get(pk=order_id).weight

        @queued_as_a_row
        def bill(order_id): ...

        def task(): ...

        @task()
        def ship(order_id): ...

        @transaction.atomic
        def move(order, address):
            order.address = address
            order.save()
            pack.delay(order.pk)  # expect: effect-before-commit
            thank.delay(order.pk)  # expect: effect-before-commit low

        @transaction.atomic
        def clear(order_id):
            Order.objects.filter(pk=order_id).update(address="")
            pack.delay(order_id)  # expect: effect-before-commit
            hidden.delay(order_id)  # expect: effect-before-commit low

        @receiver(post_save)
        def saved(instance):
            pack.delay(instance.pk)  # expect: effect-before-commit low

        @transaction.atomic
        def place(basket):
            order = Order.objects.create(basket=basket)
            weigh.delay(order.pk)  # expect: effect-before-commit low
            pack.delay(order.pk)  # expect: effect-before-commit
            pack.apply_async([order.pk], countdown=60)  # expect: effect-before-commit low
            bill.delay(order.pk)  # expect: effect-before-commit low
            ship.delay(order.pk)  # expect: effect-before-commit low
            greet.delay(order.email)  # expect: effect-before-commit low
            send_receipt_email(order.pk)  # expect: effect-before-commit low

        def store(session, order):
            session.add(order)
            session.commit()

        def place_stored(session, order):
            store(session, order)
            pack.delay(order.id)  # expect: effect-before-commit low
            session.commit()
        """,
    "effect-before-commit/signals.py": """
        from celery import shared_task
        from django.db import transaction

        @shared_task
        def render(pk):
            return Page.objects.get(pk=pk), Note.objects.filter(pk=pk).first()

        @shared_task
        def warm(pk):
            return list(Visitor.objects.filter(page=pk))

        @transaction.atomic
        def publish(title):
            Page.objects.create(title=title)
            Note.objects.bulk_create([Note(title=title)])

        @receiver(post_save, sender=Page)
        def page_saved(instance):
            render.delay(instance.pk)  # expect: effect-before-commit medium
            warm.delay(instance.pk)  # expect: effect-before-commit low

        @receiver(post_save, sender=Page)
        def page_renamed(instance, update_fields):
            if "title" in update_fields:
                render.delay(instance.pk)  # expect: effect-before-commit low

        @receiver(post_save, sender=Note)
        def note_saved(instance):
            render.delay(instance.pk)  # expect: effect-before-commit low
        """,
    "effect-before-commit/tickets.ts": """
        export const open = (title) =>
          prisma.$transaction(async (tx) => {
            const made = await tx.ticket.create({ data: { title } });
            const ticket = await tx.ticket.findFirst({ where: { id: made.id }, include: { owner: true } });
            await triageQueue.add("triage", { ticketId: ticket.id }); // expect: effect-before-commit medium
          });

        export const close = (ticketId) =>
          prisma.$transaction(async (tx) => {
            await tx.ticket.update({ where: { id: ticketId }, data: { isOpen: false } });
            await mailQueue.add("closed", { ticketId }); // expect: effect-before-commit low
          });
        """,
    "query-escapes-transaction/ships.ts": """
        async function secret() {
          if (!cached) await prisma.setting.create({ data: {} });
        }

        export const launch = (shipId, name) =>
          prisma.$transaction(async (tx) => {
            await prisma.port.findFirst({ where: { name } }); // expect: query-escapes-transaction low
            await prisma.berth.deleteMany({ where: { shipId } }); // expect: query-escapes-transaction
            await secret(); // expect: query-escapes-transaction low
            await tx.ship.update({ where: { id: shipId }, data: { name } });
            await prisma.ship.findFirst({ where: { id: shipId } }); // expect: query-escapes-transaction "just written"
            await prisma.ship.findFirst({ where: { name: "flagship" } }); // expect: query-escapes-transaction low
            await prisma.ship.count({ where: { id: shipId } }); // expect: query-escapes-transaction low
            const log = await tx.log.create({ data: { name } });
            await prisma.page.create({ data: { logId: log.id } }); // expect: query-escapes-transaction
            await prisma.note.create({ data: { shipId } }); // expect: query-escapes-transaction low
          });
        """,
    "failed-transaction-continued/imports.py": """
        from django.db import IntegrityError, transaction

        @transaction.atomic
        def find_or_add(name):
            try:
                return Tag.objects.create(name=name)  # expect: failed-transaction-continued high
            except IntegrityError:
                return Tag.objects.get(name=name)

        @transaction.atomic
        def add_all(names):
            for name in names:
                try:
                    Tag.objects.create(name=name)  # expect: failed-transaction-continued medium
                except Exception:
                    skipped.append(name)

        @transaction.atomic
        def rename(tag, text):
            try:
                Tag.objects.filter(pk=tag).update(name=parse(text))  # expect: failed-transaction-continued low
            except Exception:
                pass
            return Tag.objects.count()

        ACTIONS = [find_or_add, add_all, rename]
        """,
    "missing-rollback/routes.js": """
        app.post("/imports", async (req, res) => {
          const trx = await knex.transaction(); // expect: missing-rollback medium
          await load(req.body, trx);
          await trx.commit();
          res.end();
        });

        export async function tick() {
          const trx = await knex.transaction(); // expect: missing-rollback low
          await load([], trx);
          await trx.commit();
        }
        """,
    "unreleased-resource/counts.py": """
        def leave(room):
            room.lock.acquire()  # expect: unreleased-resource medium "returns when"
            if not room.guests:
                return
            room.guests -= 1
            room.lock.release()
        """,
    "unreleased-resource/reports.py": """
        def total(day):
            connection = pool.getconn()  # expect: unreleased-resource medium
            cursor = connection.cursor()
            cursor.execute("SELECT sum(amount) FROM sales WHERE day = %s", (day,))
            pool.putconn(connection)
        """,
    "unreleased-resource/turns.ts": """
        import { Mutex } from "async-mutex";
        const mutex = new Mutex();

        export async function bump(id) {
          const release = await mutex.acquire(); // expect: unreleased-resource medium
          await pool.query("UPDATE posts SET bumped = now() WHERE id = $1", [id]);
          release();
        }
        """,
    "lost-update/shop.py": """
        @app.post("/buy")
        def buy(request):
            item = Item.objects.get(pk=request.POST["item"])
            item.stock -= 1  # expect: lost-update medium
            item.save()

        @app.post("/look")
        def look(request):
            item = Item.objects.get(pk=request.POST["item"])
            item.views += 1  # expect: lost-update low
            item.save()
        """,
    "query-escapes-transaction/moves.js": """
        export async function archive(id) {
          const client = await pool.connect();
          await client.query("BEGIN");
          await pool.query("DELETE FROM mail WHERE id = $1", [id]); // expect: query-escapes-transaction medium
          await client.query("INSERT INTO archive (id) VALUES ($1)", [id]);
          await client.query("COMMIT");
        }
        """,
    "lock-outside-transaction/claims.js": """
        export async function take() {
          const free = await pool.query("SELECT id FROM seats FOR UPDATE"); // expect: lock-outside-transaction medium
          await pool.query("UPDATE seats SET taken = true WHERE id = $1", [free.rows[0].id]);
        }
        """,
    "effect-before-commit/activity.py": """
        from celery import shared_task
        from django.db import transaction

        @shared_task
        def note(key): ...

        def record_event(key):
            note.delay(key)

        @transaction.atomic
        def open_account(name):
            account = Account.objects.create(name=name)
            record_event(account.pk)  # expect: effect-before-commit low
        """,
    "max-plus-one/numbers.py": """
        def issue():
            Invoice.objects.create(number=Invoice.objects.count() + 1)  # expect: max-plus-one

        def revise():
            Draft.objects.create(version=Draft.objects.count() + 1)  # expect: max-plus-one low
        """,
    "racy-limit-check/caps.py": """
        def book(event):
            if Booking.objects.filter(event=event).count() < event.size:
                Booking.objects.create(event=event)  # expect: racy-limit-check low

        def spend(pk, cost):
            if Wallet.objects.get(pk=pk).balance >= cost:
                Wallet.objects.filter(pk=pk).update(balance=F("balance") - cost)  # expect: racy-limit-check
        """,
    "racy-claim/codes.py": """
        def redeem(pk):
            if not Coupon.objects.get(pk=pk).used:
                Coupon.objects.filter(pk=pk).update(used=True)  # expect: racy-claim

        def reset(pk):
            if not ResetLink.objects.get(pk=pk).used:
                ResetLink.objects.filter(pk=pk).update(used=True)  # expect: racy-claim low
        """,
    "racy-status-change/work.py": """
        def pay(pk):
            if Order.objects.get(pk=pk).status == "pending":
                charge_card(pk)
                Order.objects.filter(pk=pk).update(status="paid")  # expect: racy-status-change

        def export(pk):
            if Export.objects.get(pk=pk).status == "queued":
                Export.objects.filter(pk=pk).update(status="running")  # expect: racy-status-change low
        """,
    "split-writes/books.py": """
        @shared_task
        def transfer(source, target, amount):
            source.balance -= amount
            source.save()
            target.balance += amount
            target.save()  # expect: split-writes

        def refund(source, target, amount):
            source.balance -= amount
            source.save()
            target.balance += amount
            target.save()  # expect: split-writes low

        def close(pk):
            Desk.objects.filter(pk=pk).delete()
            AuditEntry.objects.create(subject=pk)  # expect: split-writes low
        """,
    "lock-outside-transaction/jobs.js": """
        export async function take(id) {
          await knex("jobs").where({ id }).forUpdate(); // expect: lock-outside-transaction low
          await knex("jobs").where({ id }).update({ owner: 1 });
        }

        export async function start(id) {
          const job = await Job.findByPk(id, { lock: true }); // expect: lock-outside-transaction
          await job.update({ runs: job.runs + 1 });
        }

        export async function assign(id) {
          const job = await Job.findByPk(id, { lock: true }); // expect: lock-outside-transaction low
          await job.update({ owner: 1 });
        }

        export async function peek(id) {
          return await Job.findByPk(id, { lock: true }); // expect: lock-outside-transaction low
        }
        """,
    "unreleased-resource/holds.js": """
        export async function rebuild(lock) {
          await lock.acquire(); // expect: unreleased-resource low
          await build();
          lock.release();
        }

        export async function find(id) {
          const client = await pool.connect(); // expect: unreleased-resource "returns when"
          if (!id) return null;
          try {
            return await client.query("SELECT 1");
          } finally {
            client.release();
          }
        }

        export async function count(id) {
          const client = await pool.connect(); // expect: unreleased-resource medium "`client.query` fails"
          await client.query("SELECT $1", [id]);
          client.release();
        }

        export async function findLate() {
          const client = await pool.connect(); // expect: unreleased-resource low
          await startTimer();
          try {
            return await client.query("SELECT 1");
          } finally {
            client.release();
          }
        }

        export async function copyFrom(address) {
          const sourcePool = poolAt(address);
          const client = await sourcePool.connect(); // expect: unreleased-resource low
          await client.query("SELECT 1");
          client.release();
        }

        export async function hide(id) {
          const connection = await pool.connect(); // expect: unreleased-resource low
          await change("chores").set({ hidden: true }).where("id", id).run(connection);
        }

        export async function dimmed(dispatch) {
          dispatch(lockScreen()); // expect: unreleased-resource low
          await load();
          dispatch(unlockScreen());
        }

        export async function prepare() {
          const connection = await mysql.createConnection(SETTINGS); // expect: unreleased-resource low
          await connection.query("CREATE DATABASE shop");
        }
        """,
}


@pytest.mark.parametrize("name", CASES)
def test_only_shown_harm_is_medium(name, tmp_path):
    rule, _, file_name = name.partition("/")
    case, suffix = tmp_path / rule / "case", file_name.rpartition(".")[2]
    case.mkdir(parents=True)
    for number in range(OTHER_FILES):
        (case / f"part{number}.{suffix}").write_text("")
    own_import = "import part0\n" if suffix == "py" else "import './part0';\n"
    (case / file_name).write_text(own_import + dedent(CASES[name]))
    assert not faults_in(case, built_in_rules())

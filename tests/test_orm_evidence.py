"""What a query's shape needs beside it to stay at medium or above once other code may bear on it."""

from textwrap import dedent

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

SHOP = {
    "db.py": "",
    "db.ts": "",
    "schema.sql": """
        CREATE TABLE logins (id int PRIMARY KEY, day date, tries int, created_at timestamptz DEFAULT now());
        CREATE TABLE notes (id int PRIMARY KEY, owner_id int, slug text, deleted_at timestamptz);
    """,
}
OTHER_CODE = {f"part_{number}.py": "" for number in range(20)}
HEADERS = {"py": "from db import app\n", "ts": "import { app } from './db';\n"}
LIVE_NOTES = "def {}(cur, o):\n    cur.execute('SELECT * FROM notes WHERE owner_id = %s AND slug = %s AND deleted_at IS NULL', o)\n"

# The rule, the language, code that it rates low in a grown project, and the edit that proves the harm.
CASES = [
    (
        "lazy-load-per-row",
        "py",
        """
        from django.db import models
        class Author(models.Model):
            name = models.TextField()
        class Book(models.Model):
            author = models.ForeignKey(Author, on_delete=models.CASCADE)
        def show(request, start):
            return [book.author.name for book in Book.objects.order_by("id")]
        """,
        ('("id")', '("id")[start : start + 50]'),
    ),
    (
        "lazy-load-per-row",
        "py",
        """
        from django.db import models
        from rest_framework import permissions, serializers, viewsets
        REST_FRAMEWORK = {"DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination", "PAGE_SIZE": 9}
        class Author(models.Model):
            name = models.TextField()
        class Book(models.Model):
            author = models.ForeignKey(Author, on_delete=models.CASCADE)
        class BookSerializer(serializers.Serializer):
            author = serializers.CharField(source="author.name")
        class Books(viewsets.ModelViewSet):
            serializer_class = BookSerializer
            permission_classes = [permissions.IsAdminUser]
            def get_queryset(self):
                return Book.objects.order_by("id")
        app.register("books", Books)
        """,
        ("IsAdminUser", "IsAuthenticated"),
    ),
    (
        "lazy-load-per-row",
        "py",
        """
        from django.db import models
        from rest_framework import serializers, viewsets
        REST_FRAMEWORK = {"DEFAULT_PAGINATION_CLASS": "shop.paging.ByTens"}
        class Author(models.Model):
            name = models.TextField()
        class Book(models.Model):
            shelf = models.IntegerField()
            author = models.ForeignKey(Author, on_delete=models.CASCADE, related_name="+")
            editor = models.ForeignKey(Author, on_delete=models.CASCADE, related_name="+")
        class BookSerializer(serializers.Serializer):
            author = serializers.CharField(source="author.name")
            editor = serializers.IntegerField(source="editor_id")
        class Books(viewsets.ModelViewSet):
            serializer_class = BookSerializer
            def get_queryset(self):
                return Book.objects.filter(shelf=self.kwargs["shelf"]).order_by("id")
        app.register("books", Books)
        """,
        (".order_by(", '.select_related("editor").order_by('),
    ),
    (
        "unjoined-model",
        "py",
        """
        from sqlalchemy import Column, Integer
        from sqlalchemy.orm import declarative_base
        Base = declarative_base()
        class Rider(Base):
            __tablename__ = "riders"
            id = Column(Integer, primary_key=True)
        class Race(Base):
            __tablename__ = "races"
            year = Column(Integer, primary_key=True)
        class Lap(Base):
            __tablename__ = "laps"
            rider_id = Column(Integer, primary_key=True)
        def show(request, session):
            return session.query(Rider).filter(Race.year == 2020, Lap.rider_id == Rider.id).all()
        """,
        (", Lap.rider_id == Rider.id", ""),
    ),
    (
        "unchecked-first-row",
        "py",
        """
        def show(request):
            try:
                return Team.objects.filter(id=request.GET["id"]).first().name
            except TimeoutError:
                return ""
        """,
        ("TimeoutError", "Team.DoesNotExist"),
    ),
    (
        "unordered-pagination",
        "ts",
        """
        export const page = (by, offset) => Tag.findAll({ offset, limit: 9, order: by.id ? ["id"] : undefined });
        """,
        ("order: ", 'order: by.slug ? ["slug"] : '),
    ),
    (
        "missing-soft-delete-filter",
        "py",
        "".join(map(LIVE_NOTES.format, "abcd"))
        + dedent("""
            def find(cur, o):
                cur.execute("SELECT * FROM notes WHERE owner_id = %s", o)
        """),
        ('%s", o', '%s AND slug = %s", o'),
    ),
    (
        "discarded-filter",
        "py",
        """
        def sign_out(keep=None):
            logins = Login.objects.all()
            if keep:
                logins.exclude(id=keep)
            logins.delete()
        @app.post("/reset")
        def reset(request):
            sign_out()
        """,
        ("sign_out()", "sign_out(request.login)"),
    ),
    (
        "orm-join-fan-out",
        "py",
        """
        from django.db import models
        class Shop(models.Model): ...
        class Sale(models.Model):
            shop = models.ForeignKey(Shop, related_name="sales", on_delete=models.CASCADE)
            total = models.IntegerField()
        class Review(models.Model):
            shop = models.ForeignKey(Shop, related_name="reviews", on_delete=models.CASCADE)
        def show(request):
            return Shop.objects.annotate(sold=Count("sales__total"), last=Max("reviews__id"))
        """,
        ("Count(", "Sum("),
    ),
    (
        "builder-or-escapes",
        "ts",
        """
        export const open = (team) => knex("docs").where("team", 1).where("state", "new").orWhere("state", "seen");
        """,
        ('"team", 1', '"team", team'),
    ),
]


def ratings(rule, head, base=None):
    change = Change(base and Snapshot.of_texts(base), Snapshot.of_texts(head))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name == rule]).run()
    assert not outcome.crashes
    return ["low" if each.severity.label == "low" else "firm" for each in outcome.findings]


@pytest.mark.parametrize(("rule", "suffix", "code", "edit"), CASES, ids=[f"{c[0]}: {c[3][0]}" for c in CASES])
def test_a_grown_project_needs_proof_of_harm(rule, suffix, code, edit):
    source = HEADERS[suffix] + dedent(code)
    assert ratings(rule, SHOP | {f"shop.{suffix}": source}) == ["firm"]
    assert ratings(rule, SHOP | OTHER_CODE | {f"shop.{suffix}": source}) == ["low"]
    assert ratings(rule, SHOP | OTHER_CODE | {f"shop.{suffix}": source.replace(*edit)}) == ["firm"]


# Nothing shows that these lists grow with the data, or that anybody asks for a row that is missing.
UNREMARKABLE = [
    ("query-per-item", "def tags_of(form):\n    return [Tag.objects.get(id=each) for each in form.tags]\n"),
    ("unchecked-first-row", "def logo():\n    return SiteSettings.objects.first().logo\n"),
    ("lazy-load-per-row", "def authors():\n    return [book.author.name for book in Book.objects.all()]\n"),
    ("unfiltered-orm-write", "def renew():\n    Quota.objects.update(used=0)\n"),
]


@pytest.mark.parametrize(("rule", "code"), UNREMARKABLE, ids=[rule for rule, _ in UNREMARKABLE])
def test_a_bare_shape_is_reported_only_where_it_is_the_whole_story(rule, code):
    files = SHOP | {"shop.py": HEADERS["py"] + code}
    assert (ratings(rule, files), ratings(rule, files | OTHER_CODE)) == (["firm"], [])


NEW_FUNCTIONS = [
    (
        "unchecked-first-row",
        'def show(request):\n    return Team.objects.filter(id=request.GET["id"]).first().name\n',
        ('request.GET["id"]', "7"),
        ["low"],
    ),
    (
        "unstable-pagination",
        'def show(key, at):\n    return Post.objects.filter(state=key).order_by("created_at")[at : at + 9]\n',
        ("state=", "blog_id="),
        ["low"],
    ),
    (
        "query-per-item",
        "def recount():\n    for team in Team.objects.all():\n        Seat.objects.filter(team=team).count()\n    done()\n",
        ("done()", 'print("done")'),
        [],
    ),
]


@pytest.mark.parametrize(("rule", "code", "edit", "rated"), NEW_FUNCTIONS, ids=[case[0] for case in NEW_FUNCTIONS])
def test_a_new_function_in_a_grown_project_may_be_harmless(rule, code, edit, rated):
    base = SHOP | OTHER_CODE | {"shop.py": HEADERS["py"]}
    assert ratings(rule, base | {"shop.py": HEADERS["py"] + code}, base) == ["firm"]
    assert ratings(rule, base | {"shop.py": HEADERS["py"] + code.replace(*edit)}, base) == rated


NAMES = (
    "def names_of(ids):\n    return [User.objects.get(id=each.user_id) for each in Seat.objects.filter(id__in=ids)]\n"
)


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("discarded-filter", "posts.filter(shown=True)"),
        ("language-operator-in-filter", "posts = posts.filter(Q(a=1) or Q(b=1))"),
    ],
)
def test_a_certain_slip_is_low_in_dead_code(rule, line):
    source = f"{HEADERS['py']}def listed_posts():\n    posts = Post.objects.all()\n    {line}\n    return list(posts)\n"
    files = SHOP | OTHER_CODE | {"shop.py": source}
    assert ratings(rule, files) == ["low"]
    assert ratings(rule, files | {"user.py": "from shop import listed_posts\nlisted_posts()\n"}) == ["firm"]


def test_a_file_that_stands_apart_is_judged_by_itself():
    files = SHOP | OTHER_CODE | {"shop.py": NAMES}
    assert ratings("query-per-item", files) == ["firm"]
    assert ratings("query-per-item", files | {"shop.py": "from . import db\n" + NAMES}) == ["low"]
    assert ratings("query-per-item", files | {"user.py": "from shop import names_of\n"}) == ["low"]


def test_a_new_function_may_be_given_anything_but_an_old_unused_one_is_dead():
    base = SHOP | OTHER_CODE | {"shop.py": HEADERS["py"]}
    head = base | {"shop.py": HEADERS["py"] + NAMES}
    assert (ratings("query-per-item", head, base), ratings("query-per-item", head)) == (["firm"], ["low"])


def test_a_skipping_walk_is_low_in_a_script_that_is_not_being_changed():
    source = HEADERS["py"] + dedent("""
        def purge(total):
            for start in range(0, total, 50):
                for login in Login.objects.order_by("id")[start : start + 50]:
                    login.delete()
    """)
    rule, files = "offset-over-shrinking-rows", SHOP | OTHER_CODE
    assert ratings(rule, files | {"shop.py": source}) == ["firm"]
    assert ratings(rule, files | {"tools/shop.py": source}) == ["low"]
    assert ratings(rule, files | {"tools/shop.py": source}, files) == ["firm"]

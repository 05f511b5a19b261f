"""The `alembic_*` and `django_*` fixtures under their real runner, on PostgreSQL: a firing one fails, a quiet one runs."""

import shutil
import subprocess
import sys

import pytest
from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.script import ScriptDirectory
from project import ROOT
from sqlalchemy import create_engine

FIXTURES = ROOT / "fixtures" / "migrations"
FAILURES = {
    "multiple-migration-heads/alembic": "Multiple head revisions are present",
    "multiple-migration-heads/django_one_app": "Conflicting migrations detected",
    "broken-migration-link/alembic_fires_missing": "b2",
    "broken-migration-link/alembic_fires_cycle": "Self-loop",
    "broken-migration-link/alembic_fires_twin": "Multiple head revisions are present",
    "broken-migration-link/alembic_fires_long_id": "value too long",
    "broken-migration-link/django_fires_renumbered": "NodeNotFoundError",
    "enum-type-missing-or-repeated/alembic_fires_missing": 'type "order_size" does not exist',
    "enum-type-missing-or-repeated/alembic_fires_repeated": 'type "order_state" already exists',
    "historical-model-lacks-member/django_fires_method": "no attribute 'make_slug'",
    "historical-model-lacks-member/django_fires_constant": "no attribute 'ANONYMOUS'",
    "historical-model-lacks-member/django_fires_save_option": "unexpected keyword argument 'notify'",
    "historical-model-lacks-member/django_fires_added_later": "Cannot resolve keyword 'slug'",
    "historical-model-lacks-member/django_fires_renamed": "no attribute 'name'",
    "pending-trigger-events/django_fires_delete": "pending trigger events",
    "pending-trigger-events/django_fires_insert": "pending trigger events",
}
QUIET = [
    "multiple-migration-heads/alembic_merged",
    *(
        f"{case.parent.name}/{case.name}"
        for runner in ("alembic", "django")
        for case in sorted(FIXTURES.glob(f"*/{runner}_quiet*"))
    ),
]
# Django's settings and apps belong to a process. The shop gets rows once its first migration has made its tables.
MIGRATE = """
import os, sys, django
from django.conf import settings
from django.core.management import call_command
from django.db import connection

database = {"ENGINE": "django.db.backends.postgresql", "HOST": sys.argv[1], "NAME": sys.argv[2], "USER": "postgres"}
apps = ["django.contrib.contenttypes", *filter(os.path.isdir, ["shop", "billing"])]
settings.configure(DATABASES={"default": database}, INSTALLED_APPS=apps, DEFAULT_AUTO_FIELD="django.db.models.AutoField")
django.setup()
call_command("migrate", "shop", "0001_initial")
if "shop_order" in connection.introspection.table_names():
    connection.cursor().execute(
        "INSERT INTO shop_customer (name) VALUES ('ann'), (NULL); INSERT INTO shop_order (customer_id) VALUES (1)"
    )
call_command("migrate")
"""


def upgrade(folder, connect):
    script = ScriptDirectory(str(folder / "alembic"))
    environment = EnvironmentContext(Config(), script, fn=lambda at, _: script._upgrade_revs("head", at))
    with environment, create_engine("postgresql+psycopg2://", creator=connect).begin() as connection:
        environment.configure(connection=connection)
        environment.run_migrations()


def failure_of(name, connect, tmp_path):
    """What the runner says as it stops; None if it applies everything."""
    case = shutil.copytree(FIXTURES / name, tmp_path / name)
    if case.name.startswith("django"):
        for folder in case.glob("*/migrations"):
            (folder / "__init__.py").touch()
        server = connect().info
        command = [sys.executable, "-c", MIGRATE, server.host, server.dbname]
        done = subprocess.run(command, cwd=case, capture_output=True, text=True, check=False)
        return done.stderr if done.returncode else None
    try:
        for folder in [case / "base", case / "head"] if (case / "head").exists() else [case]:
            upgrade(folder, connect)
    except Exception as error:
        return str(error)
    return None


@pytest.mark.filterwarnings("ignore:Revision")
@pytest.mark.parametrize("case", FAILURES)
def test_the_runner_stops(case, connect, tmp_path):
    assert FAILURES[case] in (failure_of(case, connect, tmp_path) or "")


@pytest.mark.parametrize("case", QUIET)
def test_the_runner_applies_the_twin(case, connect, tmp_path):
    assert failure_of(case, connect, tmp_path) is None

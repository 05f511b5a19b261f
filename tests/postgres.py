"""A throwaway PostgreSQL server, from the machine's binaries, that listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import psycopg2
import pytest


class PostgresServer:
    def __enter__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = installed[-1] if installed else shutil.which("initdb")
        if initdb is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server binaries are not installed")
        self.binaries = Path(initdb).resolve().parent
        self.folder = tempfile.mkdtemp(prefix="bughunt-pg-")
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        self._numbers = count()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")
        options = f"-c listen_addresses= -c fsync=off -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)
        return self

    def __exit__(self, *failure):
        self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self.folder)

    @contextmanager
    def fresh_database(self):
        name, opened = f"test_{next(self._numbers)}", []
        with closing(self._connect("postgres", autocommit=True)) as admin:
            admin.cursor().execute(f"CREATE DATABASE {name}")

        def connect(*, autocommit=False):
            opened.append(self._connect(name, autocommit=autocommit))
            return opened[-1]

        yield connect
        for connection in opened:
            connection.close()

    def _connect(self, database, *, autocommit):
        connection = psycopg2.connect(host=self.folder, user="postgres", dbname=database)
        connection.autocommit = autocommit
        return connection

    def _run(self, program, *arguments):
        command = [self.binaries / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

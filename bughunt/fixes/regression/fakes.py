"""The fakes that a written test holds. Their source is copied into it, so they use nothing but built-ins."""

# mypy: ignore-errors


class Row(tuple):
    """Can be read by position or by name."""

    def __getitem__(self, key):
        return self[0] if isinstance(key, str) else super().__getitem__(key)


class FakeConnection:
    """Records what is sent. It is also its own pool. A statement that holds `fails_on` raises `error`."""

    def __init__(self, rows=1, columns=1, fails_on=None, error=RuntimeError):
        self.rows = [Row([number + 1] * columns) for number in range(rows)]
        self.fails_on, self.error = fails_on, error
        self.statements, self.events = [], []

    def cursor(self, *args, **kwargs):
        return FakeCursor(self)

    def execute(self, sql, values=()):
        return self.cursor().execute(sql, values)

    def commit(self):
        self.events.append("commit")

    def rollback(self):
        self.events.append("rollback")

    def close(self, *args):
        self.events.append("close")

    def connect(self, *args, **kwargs):
        return self

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.events.append("rollback" if kind else "commit")

    executemany, putconn, getconn = execute, close, connect


class FakeCursor:
    def __init__(self, connection):
        self.connection, self.rowcount, self.lastrowid = connection, len(connection.rows), 1

    def execute(self, sql, values=()):
        connection = self.connection
        connection.statements.append((sql, list(values.values() if isinstance(values, dict) else values)))
        if connection.fails_on and connection.fails_on in " ".join(str(sql).split()):
            connection.events.append("failure")
            raise connection.error("the statement failed")
        if str(sql).strip(" ;").lower() in ("commit", "rollback"):
            connection.events.append(str(sql).strip(" ;").lower())
        return self

    def fetchall(self):
        return list(self.connection.rows)

    def fetchone(self):
        return self.connection.rows[0]

    def close(self):
        pass

    def __iter__(self):
        return iter(self.connection.rows)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        pass

    executemany = execute

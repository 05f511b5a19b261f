"""The seams and severities of the command contract."""

from enum import IntEnum, StrEnum


class Seam(StrEnum):
    SQL = "sql"
    MIGRATIONS = "migrations"
    TRANSACTIONS = "transactions"
    ERRORS = "errors"
    CODE_CALLER = "code-caller"
    STATE = "state"
    SOCKETS = "sockets"
    AUTH = "auth"


class Severity(IntEnum):
    LOW = 1
    MEDIUM = 2
    HIGH = 3
    CRITICAL = 4

    @property
    def label(self) -> str:
        return self.name.lower()

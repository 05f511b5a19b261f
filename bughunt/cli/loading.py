"""Loads the engine while git works: for a small change, the two take longer than the analysis."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Thread

# Each answer from git must wait this long for the interpreter, and there are dozens. The default is 5 ms.
_SECONDS_BETWEEN_TURNS = 0.0002


@contextmanager
def engine_loading() -> Iterator[None]:
    """No thread is left running afterwards, so it is safe to fork."""
    sys.setswitchinterval(_SECONDS_BETWEEN_TURNS)
    loading = Thread(target=_load)
    loading.start()
    try:
        yield
    finally:
        loading.join()


def _load() -> None:
    import_module("bughunt.cli.hunting")
    import_module("bughunt.engine.catalogue").built_in_rules()

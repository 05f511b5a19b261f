"""Whatever state the cache is in, it never changes a result."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bughunt.core import cache

BUG = "def remove(db, ids):\n    db.execute('DELETE FROM t WHERE id IN %s', (tuple(ids),))\n"


@pytest.fixture
def scan(project, tmp_path):
    project.commit({"bug.py": BUG, "silenced.py": BUG.rstrip() + "  # bughunt: ignore[empty-in-list] why\n"})
    project.commit({f"m{number}.py": "x = 1\n" for number in range(60)})
    return lambda *options, folder=tmp_path / "cache": project.report("scan", *options, BUGHUNT_CACHE_DIR=str(folder))


def test_warm_corrupt_and_unwritable_caches_give_the_cold_result(scan, tmp_path):
    cold = scan("--no-cache")
    assert cold["findings"]
    assert scan() == cold
    [entry] = (tmp_path / "cache" / "entries").iterdir()
    assert scan() == cold
    entry.write_bytes(entry.read_bytes()[:-9] + b"corrupted")
    assert scan() == cold
    assert scan(folder=entry / "under-a-file") == cold


def test_concurrent_writers_agree(scan):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: scan(), range(3))) == [scan("--no-cache")] * 3


def test_an_edit_elsewhere_or_a_setting_is_never_served_stale(scan, project):
    scan()
    project.write({"bughunt.toml": '[rules]\nempty-in-list = "low"\n'})
    assert [finding["severity"] for finding in scan()["findings"]] == ["low"]
    project.write({"m0.py": "from bug import remove\ndef f(db):\n    remove(db, [1])\n"})
    assert scan()["findings"] == []


def test_size_is_bounded(monkeypatch, tmp_path):
    monkeypatch.setenv("BUGHUNT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 100_000)
    store = cache.Cache(enabled=True)
    for number in range(20):
        store.put(number, str(number))
    store.trim()
    assert 0 < len(list((tmp_path / "entries").iterdir())) < 20

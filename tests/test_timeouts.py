"""`no-timeout` fires where a silent peer holds a call, and in a grown project is firm only where someone waits."""

import socket
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

HTTP_REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
CLIENTS = {
    "requests": ('requests.get(f"http://{host}:{port}/"%s)', HTTP_REPLY),
    "urllib.request": ('urllib.request.urlopen(f"http://{host}:{port}/"%s)', HTTP_REPLY),
    "smtplib": ('smtplib.SMTP(host, port, "localhost"%s)', b"220 ready\r\n"),
}
GIVE_UP_SECONDS = 30


def severities(files):
    rules = [each for each in built_in_rules() if each.name == "no-timeout"]
    snapshot = Snapshot.of_texts({path: dedent(text) for path, text in files.items()})
    return [each.severity.label for each in Hunt(Change(None, snapshot), rules).run().findings]


@pytest.mark.parametrize("library", CLIENTS)
def test_only_a_call_with_no_timeout_outlasts_a_silent_peer(library, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    call, reply = CLIENTS[library]

    def loaded(option):
        source, names = f"import {library}\ndef run(host, port):\n    {call % option}.close()\n", {}
        exec(source, names)
        return names["run"], bool(severities({"shop.py": source}))

    (patient, patient_fires), (hasty, hasty_fires) = loaded(""), loaded(", timeout=0.05")
    with ThreadPoolExecutor(1) as threads, socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(GIVE_UP_SECONDS)
        waiting = threads.submit(patient, *server.getsockname())
        with server.accept()[0] as held:
            with pytest.raises(OSError, match="timed out"):
                hasty(*server.getsockname())
            assert not waiting.done()
            held.sendall(reply)
            waiting.result(GIVE_UP_SECONDS)
    assert patient_fires
    assert not hasty_fires


CLIENT = "import requests\nfrom . import part0\n\ndef fetch():\n    return requests.get(%s)\n"
CONFIGURED, FIXED = CLIENT % "settings.PARTNER_URL", CLIENT % '"https://partner.example/%s" % today()'
VIEW = 'from .client import fetch\n\n@app.get("/rates")\n%sdef rates():\n    return fetch()\n'
JOB = "from django_rq import job\nfrom .client import fetch\n\n@job\ndef refresh():\n    fetch()\n"
TASK = "from celery import shared_task\nfrom .client import fetch\n\n@shared_task\ndef refresh():\n    fetch()\n"
PLUG_IN = """
    from .client import fetch

    class Source:
        def pull(self): ...

    class Partner(Source):
        def pull(self):
            fetch()
"""
GROWN = {
    "a request waits": (CONFIGURED, {"shop/use.py": VIEW % ""}, ["medium"]),
    "a job waits": (FIXED, {"shop/use.py": TASK}, ["medium"]),
    "a plug-in waits": (CONFIGURED, {"shop/use.py": PLUG_IN}, ["medium"]),
    "an event loop waits": (FIXED, {"shop/use.py": VIEW % "async "}, ["medium"]),
    "its file sets limits": (
        FIXED + "\ndef ping():\n    requests.head(PING, timeout=3)\n",
        {"shop/use.py": VIEW % ""},
        ["medium"],
    ),
    "one request waits for a fixed host": (FIXED, {"shop/use.py": VIEW % ""}, ["low"]),
    "nothing is seen to call it": (CONFIGURED, {"shop/use.py": "from .client import fetch\n"}, ["low"]),
    "the queue ends the job": (CONFIGURED, {"shop/use.py": JOB}, ["low"]),
    "the server ends the request": (CONFIGURED, {"shop/use.py": VIEW % "", "uwsgi.ini": "harakiri = 30\n"}, ["low"]),
    "a second call": (
        CONFIGURED.replace("    return", "    requests.head(settings.PARTNER_URL)\n    return"),
        {"shop/use.py": VIEW % ""},
        ["medium", "low"],
    ),
}


@pytest.mark.parametrize("case", GROWN)
def test_a_grown_project_needs_someone_who_waits(case):
    client, users, expected = GROWN[case]
    parts = {f"shop/part{number}.py": "" for number in range(20)}
    assert severities({**parts, **users, "shop/client.py": client}) == expected

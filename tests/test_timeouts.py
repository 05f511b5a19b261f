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


CLIENT = "import requests\nfrom . import part0, settings\n\ndef fetch(hook):\n    return requests.get(%s)\n"
STORED, CONFIGURED = CLIENT % "hook.url", CLIENT % "settings.PARTNER_URL"
HOOK = CONFIGURED.replace("PARTNER", "WEBHOOK").replace("requests.get", "requests.post")
FIXED, HANDED = CLIENT % '"https://partner.example/%s" % today()', CLIENT % "hook"
VIEW = 'from .client import fetch\n\n@app.get("/rates")\n%sdef rates():\n    return fetch(%s)\n'
SYNC_VIEW = VIEW % ("", "load()")
JOB = "from django_rq import job\nfrom .client import fetch\n\n@job\ndef refresh():\n    fetch(load())\n"
TASK = JOB.replace("django_rq", "celery").replace("job", "shared_task")
PLUG_IN = """
    from .client import fetch

    class Source:
        def pull(self, hook): ...

    class Partner(Source):
        def pull(self, hook):
            fetch(hook)
"""
GROWN = {
    "a request waits for a stored host": (STORED, SYNC_VIEW, ["medium"]),
    "a plug-in is handed the host": (HANDED, PLUG_IN, ["medium"]),
    "a job posts to a configured webhook": (HOOK, TASK, ["medium"]),
    "a job waits for a configured host": (CONFIGURED, TASK, ["low"]),
    "a file that stands apart fixes its host": (FIXED.replace("from . import part0, settings", ""), "", ["low"]),
    "an event loop waits": (CONFIGURED, VIEW % ("async ", "load()"), ["medium"]),
    "an event loop waits for a fixed host": (FIXED, VIEW % ("async ", "load()"), ["low"]),
    "one request waits for a configured host": (CONFIGURED, SYNC_VIEW, ["low"]),
    "a job waits for a fixed host": (FIXED, TASK, ["low"]),
    "the caller fixes the host": (HANDED, VIEW % ("", '"https://partner.example"'), ["low"]),
    "nothing is seen to call it": (STORED, "from .client import fetch\n", ["low"]),
    "the queue ends the job": (HOOK, JOB, ["low"]),
    "a request waits for the mail relay": (
        CONFIGURED.replace("requests.get", "smtplib.SMTP")
        .replace("requests", "smtplib")
        .replace("settings.PARTNER_URL", ""),
        SYNC_VIEW,
        ["low"],
    ),
    "a second call": (
        STORED.replace("    return", "    requests.head(hook.url)\n    return"),
        SYNC_VIEW,
        ["medium", "low"],
    ),
}


@pytest.mark.parametrize("case", GROWN)
def test_a_grown_project_needs_someone_who_waits(case):
    client, user, expected = GROWN[case]
    parts = {f"shop/part{number}.py": "" for number in range(20)}
    assert severities({**parts, "shop/use.py": user, "shop/client.py": client}) == expected

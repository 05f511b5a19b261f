"""Credentials are built from parts, so that no scanner takes this file for a leak."""

import subprocess
import sys

import pytest

from bughunt.investigation.secrets import Secrets

TOKEN = "ghp" + "_" + "a1B2" * 9
PASSWORD = "s3cr" + "et-Pa55"
KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (f"using {TOKEN} now", TOKEN[4:]),
        ("id AKIA" + "Q7" * 8, "Q7" * 8),
        (f"postgres://app:{PASSWORD}@db/shop", PASSWORD),
        ("redis://:p@ss!word@cache:6379", "ss!word"),
        (f"DB_PASSWORD={PASSWORD} ./run", PASSWORD),
        (f"{{'password': '{PASSWORD}', 'user': 'app'}}", PASSWORD),
        (f"GET /hook?access_token={PASSWORD}&page=2", PASSWORD),
        ("Authorization: Basic YXBwOmh1bnRlcjI=", "YXBwOmh1bnRlcjI"),
        ("got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl-x_1", "c2lnbmF0dXJl"),
        ("-----BEGIN PRIVATE " + f"KEY-----\\n{KEY_BODY}\\n-----END", KEY_BODY),
    ],
)
def test_a_secret_is_reported_and_hidden(line, secret):
    secrets = Secrets()
    secrets.search("log", 7, f"fine\n{line}\n".encode())
    assert [place for _, place in secrets.leaks] == ["log:8"]
    assert secret not in Secrets().redacted(line)


@pytest.mark.parametrize(
    "line",
    [
        'password authentication failed for user "app"',
        "SyntaxError: Unexpected token: punc",
        "password=*** token=${TOKEN}",
        "login(user, password=password, token=self.token)",
        "http://localhost:8000/users/a@b.example",
    ],
)
def test_ordinary_text_is_left_alone(line):
    assert Secrets().redacted(line) == line


@pytest.mark.parametrize("command", ["investigate", "rca"])
@pytest.mark.parametrize("form", ["text", "json"])
def test_no_format_shows_a_secret(project, command, form):
    project.commit({"app.py": f"print('url postgres://app:{PASSWORD}@db')\nraise ValueError('rejected {PASSWORD}')\n"})
    done = project.run(
        command, "-", "--repro", "python app.py", "--runs", 1, "--format", form, stdin=f"ValueError: bad {TOKEN}\n"
    )
    assert TOKEN not in done.stdout + done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    assert "GitHub Token" in done.stdout
    assert "Basic Auth Credentials" in done.stdout


def test_the_detector_opens_no_connection():
    script = f"""
import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise SystemExit(event)
sys.addaudithook(refuse)
from bughunt.investigation.secrets import Secrets
secrets = Secrets()
secrets.search("log", 1, b"sk_live" b"_{"a1" * 12}")
print(len(secrets.leaks))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"

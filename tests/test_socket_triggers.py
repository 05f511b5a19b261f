"""Claims about Socket.IO, run on a real server on loopback: the source that fires misbehaves, and its twin does not."""

import runpy
from socketserver import ThreadingMixIn
from threading import Semaphore, Thread
from wsgiref.simple_server import WSGIServer, make_server

import pytest
import requests
import socketio

PATIENCE = 30
SERVER = """
    import socketio

    sio = socketio.Server(async_mode="threading", async_handlers=False, transports=["polling"], ping_interval=(0.2, 30))

    @sio.on("subscribe")
    def subscribe(sid):
        sio.enter_room(sid, "topic:news")

    @sio.on("total")
    def total(sid, numbers):
        return sum(numbers)

    def publish(text):
        sio.emit("note", text, to="topic:news")

    def tell(members, text):
        rooms = [f"topic:{each}" for each in members]
        if rooms:
            sio.emit("note", text, to=rooms)
"""
CLIENT = """
    import socketio

    sio = socketio.Client(http_session=session, reconnection_delay=0.01, randomization_factor=0, handle_sigint=False)

    @sio.on("connect")
    def connected():
        sio.emit("subscribe")
        connections.release()

    sio.connect(url, transports=["polling"], wait_timeout=30)

    def ask():
        return sio.call("total", [1, 2])
"""


class ThreadingServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Pair:
    """The project's server and client, connected."""

    def __init__(self, root):
        self.server = runpy.run_path(root / "server.py")
        self.http = make_server("127.0.0.1", 0, socketio.WSGIApp(self.server["sio"]), ThreadingServer)
        Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        self.connections, self.received, session = Semaphore(0), [], requests.Session()
        session.trust_env = False
        session.hooks["response"].append(lambda response, **_: self.received.append(response.text))
        given = {"url": f"http://127.0.0.1:{self.http.server_port}", "session": session}
        self.client = runpy.run_path(root / "client.py", given | {"connections": self.connections})
        self.await_connection()

    def await_connection(self):
        assert self.connections.acquire(timeout=PATIENCE)
        self.settle()

    def settle(self):
        """Packets keep their order both ways, so after one round trip nothing earlier is on its way."""
        self.client["sio"].call("total", [], timeout=PATIENCE)

    def drop_connection(self):
        for connection in list(self.server["sio"].eio.sockets.values()):
            connection.close(wait=False, abort=True)
        self.await_connection()

    def receives(self, send, *arguments):
        self.received.clear()
        self.server[send](*arguments, "headline")
        self.settle()
        return any("headline" in each for each in self.received)

    def close(self):
        self.client["sio"].disconnect()
        self.http.shutdown()
        self.http.server_close()


@pytest.fixture
def start(project):
    pairs = []

    def start(rule, server=SERVER, client=CLIENT):
        project.commit({"server.py": server, "client.py": client})
        findings = project.report("scan", "--rule", rule)["findings"]
        pairs.append(Pair(project.root))
        return pairs[-1], any(each["severity"] != "low" for each in findings)

    yield start
    for pair in pairs:
        pair.close()


@pytest.mark.parametrize("is_faulty", [True, False])
def test_a_room_is_lost_on_reconnect(start, is_faulty):
    once = CLIENT.replace('        sio.emit("subscribe")\n', "") + '    sio.emit("subscribe")\n'
    pair, fires = start("join-lost-on-reconnect", client=once if is_faulty else CLIENT)
    assert pair.receives("publish")
    pair.drop_connection()
    assert (fires, pair.receives("publish")) == (is_faulty, not is_faulty)


@pytest.mark.parametrize("is_faulty", [True, False])
def test_an_empty_room_list_reaches_everyone(start, is_faulty):
    pair, fires = start("empty-room-list", SERVER.replace("if rooms:", "if text:") if is_faulty else SERVER)
    assert (fires, pair.receives("tell", [])) == (is_faulty, is_faulty)


@pytest.mark.parametrize("is_faulty", [True, False])
def test_a_misspelt_room_reaches_nobody(start, is_faulty):
    pair, fires = start("room-never-joined", SERVER.replace('to="topic:', 'to="topic-') if is_faulty else SERVER)
    assert (fires, pair.receives("publish")) == (is_faulty, not is_faulty)


@pytest.mark.parametrize("is_faulty", [True, False])
def test_a_handler_that_returns_nothing_acknowledges_with_no_value(start, is_faulty):
    pair, fires = start("acknowledgement-mismatch", SERVER.replace("return sum", "sum") if is_faulty else SERVER)
    assert (fires, pair.client["ask"]()) == (is_faulty, None if is_faulty else 3)

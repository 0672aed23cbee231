"""The playground's server, without a browser."""

import json
import signal
import socket
import threading
import webbrowser
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support.web import playground, running

import dicelang
from dicelang.deadline import Cancelled, cancelled_when
from dicelang.rpc import Handler
from dicelang.web import STATIC, WebServer


@pytest.fixture
def handler():
    return Handler()


@pytest.fixture
def url(handler):
    with running(WebServer(0, handler)) as url:
        yield url


def connect(url):
    return HTTPConnection(urlsplit(url).netloc, timeout=60)


def fetch(url, path, body=None, method=None, **headers):
    connection = connect(url)
    connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.headers, response.read()


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def call(url, method, **params):
    return json.loads(fetch(url, "/rpc", message(method, **params))[2])


def test_every_file_of_the_page_is_served_under_a_strict_policy(url):
    for path in STATIC.iterdir():
        status, headers, body = fetch(url, f"/{path.name}?any")
        assert (status, body) == (200, path.read_bytes())
        assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
    _, headers, body = fetch(url, "/backend.js", method="HEAD")
    assert (headers.get_content_type(), body) == ("text/javascript", b"")


@pytest.mark.parametrize(
    "path", ["/../server.py", "/%2e%2e/exported/backend.js", "/..\\server.py", "/%00", "/x/"]
)
def test_no_other_file_is(url, path):
    assert fetch(url, path)[0] == 404


def test_rpc_is_plain_json_rpc(url):
    assert call(url, "roll", text="2d6", dice=[3, 4])["result"]["total"] == 7
    assert json.loads(fetch(url, "/rpc", b"\xff")[2])["error"]["code"] == -32700
    status, headers, _ = fetch(url, "/rpc", '{"jsonrpc": "2.0", "method": "roll"}')
    assert (status, headers["Content-Length"]) == (204, None)
    status, headers, _ = fetch(url, "/rpc")
    assert (status, headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "dice.example"}, 403),
        ({"Host": "localhost.dice.example"}, 403),
        ({"Host": "dice.example", "Origin": "http://dice.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://dice.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(url, headers, status):
    assert fetch(url, "/rpc", message("roll", text="1"), **headers)[0] == status
    assert fetch(url, "/backend.js", **headers)[0] == status


@pytest.mark.parametrize(("length", "status"), [("4000001", 413), ("-1", 411), ("many", 411), ("", 411)])
def test_a_body_is_refused_before_it_comes(url, length, status):
    assert fetch(url, "/rpc", "", **{"Content-Length": length})[0] == status


def test_the_refusal_reaches_a_client_that_sends_it_all(url):
    assert fetch(url, "/rpc", b" " * 20_000_000)[0] == 413


def test_a_silent_client_holds_up_nobody(url, capfd):
    silent = connect(url)
    silent.request("POST", "/rpc", "{", {"Content-Length": "100"})
    assert call(url, "roll", text="1")["result"]["total"] == 1
    silent.close()
    assert capfd.readouterr() == ("", "")


def test_work_stops_when_its_client_hangs_up(url, handler):
    handle, ended, replies = handler.handle, threading.Event(), []

    def watched(body):
        try:
            replies.append(handle(body))
        finally:
            ended.set()

    handler.handle = watched
    client = connect(url)
    client.request("POST", "/rpc", message("odds", text="100d6kh50", simulate=True, rolls=10**9))
    client.close()
    assert ended.wait(60) and replies == []


@pytest.mark.parametrize(
    "work",
    [
        lambda: dicelang.odds("100d20kh50"),
        lambda: dicelang.simulate("100d6kh50", rolls=10**5),
        lambda: dicelang.loads("".join(f'example "{n}" {{ expect true }}\n' for n in range(9))).test(),
    ],
    ids=["odds", "simulation", "examples"],
)
def test_work_that_has_begun_can_be_cancelled(work):
    answers = iter([False, False, False, True])
    with pytest.raises(Cancelled), cancelled_when(answers.__next__):
        work()
    assert dicelang.odds("d6").mean == 3.5


def test_the_command_serves_no_file_or_macro_and_stops_at_ctrl_c(home, macros, monkeypatch, capfd):
    macros.write_text("rule secret() = 1")
    (home / "mine.dice").write_text("rule secret() = 1")
    monkeypatch.setenv("DICELANG_PATH", str(home))
    with playground("--port", "0", "--no-open", "--limit", "dice=5") as process:
        for text in ("secret()", "mine.secret()", "macros.secret()", "6d6"):
            assert call(process.url, "roll", text=text)["error"]["code"] == 1
        assert call(process.url, "roll", text="5d1")["result"]["total"] == 5
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert capfd.readouterr().err == ""


def test_a_busy_port_is_an_error_if_asked_for_and_else_passed_over(command, monkeypatch):
    opened, has_opened = [], threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda url: (opened.append(url), has_opened.set()))
    monkeypatch.setattr(WebServer, "serve_forever", lambda server: has_opened.wait(60))
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        status, _, errors = command("web", "--port", port)
        assert status == 1 and f"port {port}: it is in use" in errors
        monkeypatch.setattr("dicelang.web._PORTS", [port, 0])
        status, output, _ = command("web")
    assert status == 0 and opened[0] in output and f":{port}/" not in output

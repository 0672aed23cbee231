"""`dicelang serve --workers`. A slow request here lasts until it is stopped, so no test is timed."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from queue import Queue
from threading import Thread, active_count

import pytest

from dicelang import Limits
from dicelang.rpc.workers import Workers

ENDLESS = {"text": "d6", "simulate": True, "rolls": 10**12}
LIMIT = 10**15


def request(id, method="roll", /, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def cancel(id):
    return {"jsonrpc": "2.0", "method": "cancel", "params": {"id": id}}


def outcome(reply):
    if isinstance(reply, list):
        return list(map(outcome, reply))
    return reply["id"], reply["error"]["code"] if "error" in reply else (reply["result"] or {}).get("total")


class Client:
    def __init__(self):
        self.lines, self.replies = Queue(), Queue()
        serve = Workers(1, Limits(odds=LIMIT), (), None).serve
        self.thread = Thread(target=serve, args=(iter(self.lines.get, None), self.replies.put), daemon=True)
        self.thread.start()

    def send(self, *messages):
        for message in messages:
            self.lines.put(message if isinstance(message, bytes) else json.dumps(message).encode())

    def read(self):
        return outcome(json.loads(self.replies.get(timeout=60)))


@pytest.fixture
def client():
    yield (client := Client())
    client.lines.put(None)
    client.thread.join(60)
    assert not client.thread.is_alive() and client.replies.empty()


def test_rolls_pass_slow_requests_which_can_be_cancelled(client):
    client.send(request("running", "odds", **ENDLESS), request(1, text="3"))
    assert client.read() == (1, 3)
    client.send(request("waiting", "odds", **ENDLESS), request(2, text="4"))
    assert client.read() == (2, 4)
    for id in ("waiting", "running"):
        client.send(cancel(id), cancel(id))
        assert client.read() == (id, -32800)
    client.send(request(3, "cancel", id="nobody"))
    assert client.read() == (3, None)
    client.send(request("running", "odds", text="d6"))
    assert client.read() == ("running", None)


def test_a_batch_has_one_reply_and_holds_up_nobody(client):
    client.send([request(1, text="1"), request(2, "odds", **ENDLESS), 5, cancel(0), request(3, text="3")])
    client.send(request(4, text="4"))
    assert client.read() == (4, 4)
    client.send(cancel(2))
    assert client.read() == [(1, 1), (2, -32800), (None, -32600), (3, 3)]


def test_a_waiting_request_takes_no_thread(client):
    client.send(request(1, text="1"))
    assert client.read() == (1, 1)
    before = active_count()
    client.send(*[request(2, "odds", **ENDLESS)] * 50, request(3, text="3"))
    assert client.read() == (3, 3) and active_count() <= before
    client.send(cancel(2))
    assert [client.read() for _ in range(50)] == [(2, -32800)] * 50


def test_a_cancel_in_a_batch_reaches_only_what_is_before_it(client):
    client.send([request(1, "odds", **ENDLESS), request(2, "cancel", id=1), request(1, text="5")])
    assert client.read() == [(1, -32800), (2, None), (1, 5)]


def test_a_dead_worker_is_replaced_and_its_request_is_answered(client):
    client.send(request(1, "odds", **ENDLESS))
    while client.replies.empty():  # a worker that dies before it is given the request is only replaced
        for worker in multiprocessing.active_children():
            worker.kill()
    assert client.read() == (1, -32603)
    client.send(request(2, "odds", text="d6"))
    assert client.read() == (2, None)


def test_bad_messages_get_their_errors(client):
    deep = json.dumps(request(1, text="x", variables={"x": 0})).replace("0}", "[" * 700 + "]" * 700 + "}")
    for message, reply in [
        (b"{", (None, -32700)),
        ([], (None, -32600)),
        (request([1], text="1"), (None, -32600)),
        (request(1, "nope"), (1, -32601)),
        (request(1, "cancel", id=[1]), (1, -32602)),
        (deep.encode(), (1, -32602)),
        (request(1.5, text="x * 10", variables={"x": 0.1}), (1.5, 1)),
    ]:
        client.send(message)
        assert client.read() == reply


def started():
    words = [sys.executable, "-m", "dicelang", "serve", "--workers", "2", "--limit", f"odds={LIMIT}"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would ignore Ctrl-C
    return subprocess.Popen(words, text=True, preexec_fn=hear, start_new_session=True, **pipes)


def test_all_that_was_read_is_answered_at_the_end_of_input():
    lines = [json.dumps(request(id, text=f"{id}d1")) for id in range(1, 101)]
    with started() as server:
        output, errors = server.communicate("\n".join(lines), timeout=120)
    assert sorted(outcome(json.loads(line)) for line in output.splitlines()) == [
        (n, n) for n in range(1, 101)
    ]
    assert (server.returncode, errors) == (0, "")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_server_that_is_stopped_cancels_what_it_has(stop, status):
    with started() as server:
        for message in (*(request(id, "odds", **ENDLESS) for id in range(3)), request(3, text="7")):
            print(json.dumps(message), file=server.stdin, flush=True)
        assert outcome(json.loads(server.stdout.readline())) == (3, 7)
        server.send_signal(stop)
        replies = sorted(outcome(json.loads(line)) for line in server.stdout)
        assert replies == [(0, -32800), (1, -32800), (2, -32800)] and server.wait(60) == status


def test_ctrl_c_does_not_reach_a_worker_that_is_starting():
    with started() as server:
        print("{", file=server.stdin, flush=True)
        server.stdout.readline()
        os.killpg(server.pid, signal.SIGINT)  # as a terminal sends it
        assert (server.wait(60), server.stderr.read()) == (130, "stopped\n")


def test_a_server_stops_though_nobody_reads_its_reply():
    with started() as server:
        print(json.dumps(request(1, text="20000d6")), file=server.stdin, flush=True)
        server.stdout.read(1)  # the rest is more than a pipe holds
        server.terminate()
        assert (server.wait(60), server.stderr.read()) == (-signal.SIGTERM, "")


def test_a_signal_cuts_no_reply_short(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with started() as server:
        print(json.dumps(request(1, text="20000d1")), file=server.stdin, flush=True)
        first = server.stdout.read(1)
        server.terminate()
        assert outcome(json.loads(first + server.stdout.read())) == (1, 20000)


def test_a_server_ends_when_its_output_is_closed():
    with started() as server:
        server.stdout.close()
        print(json.dumps(request(1, text="1")), file=server.stdin, flush=True)
        assert (server.wait(60), server.stderr.read()) == (141, "")

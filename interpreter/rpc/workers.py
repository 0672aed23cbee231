"""Answers many messages at once, for `dicelang serve --workers`.

One loop in the server's process decodes each message, hands its method calls to worker processes, and writes
its reply. A worker only computes, so exactly one reply is written even if the worker dies.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from threading import Thread
from typing import Any

from .. import Limits
from ..deadline import Cancelled, cancelled_when
from ..host_values import Json
from . import CANCELLED, INTERNAL_ERROR, INVALID_PARAMS, Exchange, Handler, failure, id_text, is_well_formed

_LONG_METHODS = {"odds", "chart", "sweep", "test"}
_MOST_WAITING = 1000  # with this many messages unanswered, reading pauses until one has its reply
_PROCESSES = multiprocessing.get_context("spawn")  # a fork would copy the lock that the reading thread holds
_Settings = tuple[Limits, tuple[str, ...], str | None]


def _work(pipe: Any, settings: _Settings, digits: int) -> None:
    """A worker's main loop. The pipe brings each request, or `None` to cancel the current one."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides what Ctrl-C does
    sys.set_int_max_str_digits(digits)
    handler = Handler(*settings)
    with suppress(EOFError, OSError), cancelled_when(pipe.poll):
        while True:
            if request := pipe.recv():
                try:
                    pipe.send(handler.call(request))
                except Cancelled:
                    pipe.send(None)


class _Worker:
    def __init__(self, settings: _Settings) -> None:
        self.pipe, theirs = _PROCESSES.Pipe()
        arguments = theirs, settings, sys.get_int_max_str_digits()
        self.process = _PROCESSES.Process(target=_work, args=arguments, daemon=True)
        # The process inherits the blocked signal, so Ctrl-C cannot interrupt it before it reaches `_work`.
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting the tracker would unblock the signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self.process.start()
        finally:
            theirs.close()
            if sys.platform != "win32":
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class _Job:
    """A message that has been read, and has no reply yet."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.request: Json = {}  # the current request, which is waiting or running
        # For each request that is not cancelled, by Python's `id`: its JSON-RPC `id` as text.
        self.wanted: dict[int, str | None] = {}

    @property
    def is_wanted(self) -> bool:
        return id(self.request) in self.wanted

    @property
    def is_long(self) -> bool:
        return self.request["method"] in _LONG_METHODS

    def cancel(self, spelled: str) -> bool:
        """Cancels the requests with this `id`. Returns whether the current request is one of them."""
        cancelled = [key for key, each in self.wanted.items() if each == spelled]
        for key in cancelled:
            del self.wanted[key]
        return id(self.request) in cancelled

    def failure(self) -> str:
        """The reply to the request if no worker answers it."""
        if self.is_wanted:
            message = "The worker that had this request has stopped."
            return failure(self.request["id"], INTERNAL_ERROR, message)
        return failure(self.request["id"], CANCELLED, "The request was cancelled.")


class Workers(Handler):
    """Runs requests in `count + 1` workers. The long methods use at most `count`, so rolls go on."""

    def __init__(self, count: int, limits: Limits, paths: Iterable[str], dialect: str | None) -> None:
        super().__init__(limits, paths, dialect)
        self._count, self._settings = count, (limits, self.paths, dialect)
        self._idle: list[_Worker] = []  # the worker that was used last has warm caches, so it is reused first
        self._running: dict[_Job, _Worker] = {}
        self._waiting: list[_Job] = []
        self._stop_signal, self._stopper = _PROCESSES.Pipe(duplex=False)

    def stop(self) -> None:
        """Makes `serve` cancel every unanswered request and return. A signal's handler may call this."""
        self._stopper.close()

    def serve(self, messages: Iterable[bytes], write: Callable[[str], object]) -> None:
        """Returns once each message has its reply. `messages` is read in a thread of its own."""
        self._write, faults = write, list[OSError]()
        inbox, sender = _PROCESSES.Pipe(duplex=False)

        def read() -> None:
            with sender:
                try:
                    for message in messages:
                        sender.send_bytes(message)
                except OSError as fault:
                    faults.append(fault)

        Thread(target=read, daemon=True).start()
        try:
            self._idle += (_Worker(self._settings) for _ in range(self._count + 1))
            while (unanswered := len(self._waiting) + len(self._running)) or not inbox.closed:
                running = {worker.pipe: job for job, worker in self._running.items()}
                reading = [] if inbox.closed or unanswered >= _MOST_WAITING else [inbox]
                ready = wait([self._stop_signal, *running, *reading])
                if self._stopper.closed:
                    for job in (*self._running, *self._waiting):
                        job.wanted.clear()
                        self._advance(job, job.failure())
                    return
                for pipe in running.keys() & ready:
                    self._collect(running[pipe])
                if inbox in ready:
                    try:
                        self._admit(self.decode(inbox.recv_bytes()))
                    except EOFError:
                        inbox.close()
                self._dispatch()
        finally:
            for worker in (*self._idle, *self._running.values()):
                worker.end()
        if faults:
            raise faults[0]

    def _admit(self, decoded: Any) -> None:
        """Queues a message. A `cancel` in it reaches every earlier request, and no later request."""
        job = _Job(self.exchange(decoded))
        for request in filter(is_well_formed, decoded if type(decoded) is list else [decoded]):
            params = request.get("params")
            if request["method"] != "cancel":
                job.wanted[id(request)] = id_text(request.get("id"))
            elif type(params) is dict and (spelled := id_text(params.get("id"))):
                job.cancel(spelled)
                self._cancel(spelled)
        self._advance(job, None)

    def _cancel(self, spelled: str) -> None:
        for job in [job for job in self._waiting if job.cancel(spelled)]:
            self._waiting.remove(job)
            self._advance(job, job.failure())
        for job, worker in self._running.items():
            if job.cancel(spelled):
                with suppress(OSError):  # `_collect` deals with a dead worker
                    worker.pipe.send(None)

    def _advance(self, job: _Job, reply: Any) -> None:
        """Gives a job its request's reply. Then queues the job's next request, or writes the whole reply."""
        try:
            job.request = job.exchange.send(reply)
            while not job.is_wanted:
                is_cancel = job.request["method"] == "cancel"  # `_admit` has done its work
                job.request = job.exchange.send(self.call(job.request) if is_cancel else job.failure())
            self._waiting.append(job)
        except StopIteration as end:
            if end.value:
                self._write(end.value)

    def _dispatch(self) -> None:
        """Hands waiting requests to idle workers, in order. A short request may pass the long ones."""
        while self._idle:
            allows_long = sum(job.is_long for job in self._running) < self._count
            job = next((job for job in self._waiting if allows_long or not job.is_long), None)
            if job is None:
                return
            self._waiting.remove(job)
            try:
                if not self._idle[-1].process.is_alive():
                    self._idle[-1] = _Worker(self._settings)
                self._idle[-1].pipe.send(job.request)
            except RecursionError:
                message = "The parameters are nested too deeply."
                self._advance(job, failure(job.request["id"], INVALID_PARAMS, message))
            except OSError:
                self._idle[-1].end()
                self._advance(job, job.failure())
            else:
                self._running[job] = self._idle.pop()

    def _collect(self, job: _Job) -> None:
        """Takes the reply from a job's worker, which has either sent one or died."""
        self._idle.append(worker := self._running.pop(job))
        try:
            reply = worker.pipe.recv()
        except (EOFError, OSError):
            worker.end()  # so that `_dispatch` is sure to see that it is dead
            reply = None
        self._advance(job, reply or job.failure())

"""The language server: keeps the open files, and answers an editor from the language service.

The event loop only reads and writes messages. Odds, checks and examples each have a thread of their own,
so none of them holds up another, or any other request.
"""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os.path import realpath
from threading import Event
from time import monotonic
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from .. import Engine, Span, __version__
from ..deadline import Cancelled, cancelled_when, stop_if_cancelled
from ..service import Document, Fault
from .answers import LEGEND, OpenFile

_Result = TypeVar("_Result")

# In seconds.
_FOR_ODDS = 1.5
_FOR_STALE_ODDS = 0.25  # the time for a hover's odds, once a later hover is waiting
_FOR_EXAMPLES = 3
_FOR_QUICK_EXAMPLES = 0.03  # results this quick are published with the faults, to avoid flicker
_PAUSE = 0.3  # once typing has paused this long, the other open files are checked

_REQUESTS: list[tuple[str, Any, Callable[[OpenFile, Any], Any]]] = [
    (
        types.TEXT_DOCUMENT_COMPLETION,
        types.CompletionOptions(trigger_characters=["."]),
        lambda file, params: file.completions(params.position),
    ),
    (
        types.TEXT_DOCUMENT_SIGNATURE_HELP,
        types.SignatureHelpOptions(trigger_characters=["(", ","]),
        lambda file, params: file.signature(params.position),
    ),
    (types.TEXT_DOCUMENT_DEFINITION, None, lambda file, params: file.definition(params.position)),
    (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, None, lambda file, _: file.symbols()),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND, lambda file, _: file.colours()),
    (types.TEXT_DOCUMENT_FORMATTING, None, lambda file, _: file.formatting()),
]


class Server(LanguageServer):
    def __init__(self, engine: Engine) -> None:
        # The editor sends whole texts, so pygls need not work out where a change falls.
        super().__init__("dicelang", __version__, types.TextDocumentSyncKind.Full)
        self._engine = engine
        self._files: dict[str, OpenFile] = {}  # a cache, which any change empties
        self._checks: dict[str, asyncio.Task[None]] = {}  # the latest check of each open file
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._last_hover: object = None
        self._for_odds, self._for_checks, self._for_examples = (ThreadPoolExecutor(1) for _ in range(3))
        for method, options, answer in _REQUESTS:
            self.feature(method, options)(self._handler(answer))
        for method in (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE):
            self.feature(method)(lambda params: self._changed(params.text_document.uri))
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._closed(params.text_document.uri))

        @self.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> types.Hover | None:
            file = self._file(params.text_document.uri)
            if file is None:
                return None
            return await asyncio.to_thread(
                file.hover, params.position, await self._odds(file, params.position)
            )

    def _handler(self, answer: Callable[[OpenFile, Any], Any]) -> Callable[[Any], Any]:
        async def handle(params: Any) -> Any:
            file = self._file(params.text_document.uri)
            return file and await asyncio.to_thread(answer, file, params)

        return handle

    def _file(self, uri: str) -> OpenFile | None:
        """The open file at the URI, or `None`. A request cannot make the server read an unopened file."""
        if uri in self._checks and uri not in self._files:
            texts = {each: self.workspace.get_text_document(each) for each in self._checks}
            unsaved = {path: text.source for each, text in texts.items() if (path := _path_of(each))}
            document = Document(texts[uri].source, self._engine, path=_path_of(uri), unsaved=unsaved)
            self._files[uri] = OpenFile(uri, texts[uri].version, document, self.workspace.position_codec)
        return self._files.get(uri)

    async def _odds(self, file: OpenFile, position: types.Position) -> tuple[Span, str] | None:
        self._last_hover = this = object()
        stale_at = monotonic() + _FOR_STALE_ODDS
        return await _work(
            self._for_odds,
            lambda: file.document.odds(file.positions.offset(position), _FOR_ODDS),
            lambda: self._last_hover is not this and monotonic() > stale_at,
        )

    def _changed(self, uri: str) -> None:
        self._published.pop(uri, None)
        self._check_all({*self._checks, uri})

    def _closed(self, uri: str) -> None:
        self._published.pop(uri, None)
        self._check_all(self._checks.keys() - {uri})
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _check_all(self, uris: Iterable[str]) -> None:
        """Checks a changed file at once, and after a pause the other open files, since they may use it."""
        self._files.clear()
        for task in self._checks.values():
            task.cancel()
        self._checks = {uri: asyncio.create_task(self._check(uri)) for uri in uris}

    async def _check(self, uri: str) -> None:
        is_changed = uri not in self._published
        await asyncio.sleep(0 if is_changed else _PAUSE)
        if not (file := self._file(uri)):
            return
        faults = await _work(self._for_checks, file.document.faults) or []
        running = _work(self._for_examples, lambda: list(file.document.failed_examples(_FOR_EXAMPLES)))
        examples = asyncio.ensure_future(running)
        try:
            await asyncio.wait([examples], timeout=_FOR_QUICK_EXAMPLES)
            if is_changed and not examples.done():
                self._publish(file, faults)
            self._publish(file, [*faults, *(await examples or [])])
        finally:
            examples.cancel()

    def _publish(self, file: OpenFile, faults: Iterable[Fault]) -> None:
        diagnostics = file.diagnostics(faults)
        if self._published.get(file.uri) != diagnostics:
            self._published[file.uri] = diagnostics
            params = types.PublishDiagnosticsParams(file.uri, diagnostics, file.version)
            self.text_document_publish_diagnostics(params)


async def _work(
    thread: ThreadPoolExecutor, work: Callable[[], _Result], is_stale: Callable[[], bool] = lambda: False
) -> _Result | None:
    """Runs `work` in the thread. The work stops if `is_stale()`, giving `None`, or if it is cancelled."""
    is_over = Event()

    def run() -> _Result | None:
        with suppress(Cancelled), cancelled_when(lambda: is_over.is_set() or is_stale()):
            stop_if_cancelled()
            return work()
        return None

    try:
        return await asyncio.get_running_loop().run_in_executor(thread, run)
    finally:
        is_over.set()


def _path_of(uri: str) -> str | None:
    """The real path of a file; `None` for a buffer that has none."""
    path = to_fs_path(uri)
    return realpath(path) if path and "\0" not in path else None


def serve(engine: Engine) -> None:
    """Serves on standard input and output, until the editor leaves."""
    logging.basicConfig(level=logging.ERROR)  # pygls warns of each request that is cancelled too late
    # pygls closes its output at `exit`, and the command still has to flush `sys.stdout`.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        Server(engine).start_io(stdout=output)

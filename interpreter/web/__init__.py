"""Serves the playground to this machine only: the page's files in `static/`, and JSON-RPC at `POST /rpc`.

The page asks for everything through `static/backend.js`, and each request has a thread. `export` writes the
page as a static site, where the files in `exported/` replace `backend.js` and answer in the browser.
"""

import errno
import re
import socket
import sys
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from .. import DiceError, Limits
from ..deadline import Cancelled, cancelled_when
from ..rpc import Handler

STATIC = Path(__file__).with_name("static")

# `mimetypes` is not used: it reads the system's lists, which on Windows may give a script `text/plain`.
TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}

POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "worker-src": "'self'",
    "connect-src": "'self'",
    "img-src": "'self' data: blob:",
    "base-uri": "'none'",
    "form-action": "'none'",
}


def policy_text(policy: dict[str, str]) -> str:
    return "; ".join(f"{directive} {sources}" for directive, sources in policy.items())


def files_in(folder: Path) -> dict[str, Path]:
    """The page's files by name. A request's path is only looked up here, so it can reach no other file."""
    return {path.name: path for path in folder.iterdir() if path.suffix in TYPES}


_PORTS = range(4620, 4640)  # a browser stores the page's draft under its address, so the port should not vary
_FIRST_REQUEST = '{"jsonrpc": "2.0", "id": 0, "method": "odds", "params": {"text": "2d6"}}'
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")  # any port, since one may be forwarded
_HEADERS = {
    "Content-Security-Policy": policy_text(POLICY | {"frame-ancestors": "'none'"}),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(port: int | None, limits: Limits, open_browser: bool) -> None:
    """Serves the playground until Ctrl-C."""
    # While a thread computes odds, another request waits this long for the GIL after each read.
    sys.setswitchinterval(0.001)
    handler = Handler(limits)  # a link may hold a stranger's program, so it sees only the shipped rulesets
    with _listen(port, handler) as server, suppress(KeyboardInterrupt):
        url = f"http://127.0.0.1:{server.server_address[1]}/"
        print(f"The playground is at {url} (Ctrl-C stops it)", flush=True)
        # This loads the parser and the odds engine while the browser starts.
        Thread(target=handler.handle, args=[_FIRST_REQUEST], daemon=True).start()
        if open_browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.serve_forever()


def _listen(port: int | None, handler: Handler) -> "WebServer":
    for candidate in _PORTS if port is None else [port]:
        try:
            return WebServer(candidate, handler)
        except OSError as error:
            reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
    hint = "Choose another with `--port`; `--port 0` takes any that is free."
    raise DiceError(f"Cannot listen on port {candidate}: {reason}.", hint=hint)


class WebServer(ThreadingTCPServer):
    """The playground's server. It avoids `HTTPServer`, whose host name lookup can take seconds offline."""

    daemon_threads = True  # Ctrl-C waits for no request
    request_queue_size = 128
    allow_reuse_address = sys.platform != "win32"  # on Windows, this option would share a port that is in use

    def __init__(self, port: int, handler: Handler) -> None:
        super().__init__(("127.0.0.1", port), _HttpHandler)
        self.handler = handler

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _HttpHandler(BaseHTTPRequestHandler):
    server: WebServer

    def _respond(self) -> None:
        host = self.headers.get("Host", "").lower()
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        file = files_in(STATIC).get(name)
        allowed = "GET, HEAD" if file else "POST"
        # Another site's page can send requests here, or point a name of its own at this address.
        if not _OWN_HOST.fullmatch(host):
            self._refuse(403, "This server answers only as 127.0.0.1 or localhost.")
        elif self.headers.get_all("Origin") not in (None, [f"http://{host}"]):
            self._refuse(403, "This server answers only its own page.")
        elif not file and name != "rpc":
            self._refuse(404, "There is nothing at this address.")
        elif self.command not in allowed.split(", "):
            self._refuse(405, f"This address takes only {allowed}.", Allow=allowed)
        elif file:
            self._send(200, file.read_bytes(), TYPES[file.suffix])
        else:
            self._call(self.server.handler)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _respond

    def _call(self, handler: Handler) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,30}", length):
            self._refuse(411, "A request needs a Content-Length.")
        elif int(length) > handler.longest:
            self._refuse(413, f"The message is longer than {handler.longest:,} bytes.")
        else:
            try:
                with cancelled_when(self._has_client_left):
                    reply = handler.handle(self.rfile.read(int(length))) or ""
                self._send(200 if reply else 204, reply.encode(), TYPES[".json"])
            except Cancelled:
                self._refuse(400, "The connection was closed, so the work was stopped.")

    def _refuse(self, status: int, reason: str, **headers: str) -> None:
        self._send(status, f"{reason}\n".encode(), "text/plain", **headers)

    def _send(self, status: int, body: bytes, content_type: str, **headers: str) -> None:
        self.send_response(status)
        content = {"Content-Type": content_type, "Content-Length": str(len(body))} if body else {}
        for header in (headers | content | _HEADERS).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _has_client_left(self) -> bool:
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self.connection.setblocking(True)

    def finish(self) -> None:
        """Reads the rest of a refused request. Closing while it arrives would lose the reply."""
        super().finish()
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            self.connection.settimeout(2)
            while self.connection.recv(1 << 16):
                pass

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since the page sends requests at every keystroke."""

"""Serve the live page at `/`, and what it asks for at `/news`, `/land` and `/events.csv`."""

import ipaddress
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl

from flink_job.errors import UserError
from flink_job.report.land import Square, patch
from flink_job.report.window import Window


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, page: bytes, window: Window) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.page, self.window = page, window
        self.host = f"[{host}]" if ":" in host else host.lower()
        self.on_loopback = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def answers_to(self, host_header: str) -> bool:
        """A site can point its own name at loopback, to have a browser read this page for it."""
        name = re.sub(r":\d+$", "", host_header.lower())
        return not self.on_loopback or name in (self.host, "localhost", "127.0.0.1", "[::1]")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page was closed
            super().handle()

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        asked = dict(parse_qsl(query))
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost, or see --host")
        elif path == "/":
            self._send("text/html; charset=utf-8", self.server.page)
        elif path == "/news" and re.fullmatch(r"[0-9]{1,18}", since := asked.get("since", "0")):
            news = self.server.window.news(asked.get("server", ""), int(since))
            self._send("application/json", news)
        elif path == "/events.csv":
            self._send("text/csv; charset=utf-8", self.server.window.event_table())
        elif square := _square_at(path):
            self._send("application/json", patch(square))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, content_type: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Each open page asks once a second, which would fill the terminal."""


def _square_at(path: str) -> Square | None:
    found = re.fullmatch("/land" + 3 * "/(-?[0-9]{1,3})", path)
    return square if found and (square := Square(*map(int, found.groups()))).exists else None


@contextmanager
def serving(host: str, port: int, page: str, window: Window) -> Iterator[str]:
    """Yields the page's address."""
    try:
        server = _Server(host, port, page.encode(), window)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"cannot listen on {host} port {port} ({error}); change --host or --port"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{server.host}:{server.server_address[1]}/"
        finally:
            server.shutdown()

"""A small HTTP server on loopback, to stand in for a live service."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """A body of text or bytes is sent as it is, and any other as JSON."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    request_queue_size = 256  # parallel branches connect all at once


@contextmanager
def serve(handler):
    """Yield the URL of a server that answers with `handler(request)`; None drops the connection."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = handler(
                Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent)
            )
            if response is None:
                return
            body, kind = response.body, "text/html; charset=utf-8"
            if not isinstance(body, str | bytes):
                body, kind = json.dumps(body), "application/json"
            data = body.encode() if isinstance(body, str) else body
            with suppress(ConnectionError):  # the client may have timed out and left
                self.send_response(response.status)
                for name, value in {
                    "Content-Type": kind,
                    "Content-Length": len(data),
                    **response.headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = answer

        def log_message(self, *args):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

"""A webhook receiver on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Delivery(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Answers 503 on the paths in `down`."""

    def __init__(self):
        self.deliveries, self.down = [], set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path, scheme="http"):
        return f"{scheme}://127.0.0.1:{self._server.server_port}{path}"

    def got(self, path, status=200):
        return [each for each in self.deliveries if (each.path, each.status) == (path, status)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 503 if self.path in receiver.down else 200
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.deliveries.append(Delivery(self.path, headers, body, status))

    def log_message(self, *_):
        pass

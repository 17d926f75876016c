"""An HTTP relay whose answers a test can replace."""

import http.client
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

OWN_HEADERS = {"connection", "content-length", "transfer-encoding"}


class Request(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes


class Response(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = ()


class Relay(ThreadingHTTPServer):
    """Passes requests to a port on loopback while it is used as a context manager. `tls` is a server's SSLContext.

    `answer(request)` gives each Response. Replace it, and call `forward(request)` as often as the test needs.
    """

    request_queue_size = 256

    def __init__(self, upstream_port, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream_port = upstream_port
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        return self.forward(request)

    def forward(self, request):
        with closing(http.client.HTTPConnection("127.0.0.1", self.upstream_port)) as server:
            server.request(request.method, request.target, request.body or None, dict(request.headers))
            response = server.getresponse()
            return Response(response.status, response.read(), tuple(response.getheaders()))

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients hang up, and are killed, on purpose
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.answer(Request(self.command, self.path, self.headers, body))
        self.send_response_only(response.status)
        for name, value in response.headers:
            if name.lower() not in OWN_HEADERS:
                self.send_header(name, value)
        lengths = [value for name, value in response.headers if name.lower() == "content-length"]
        self.send_header("Content-Length", lengths[0] if lengths and self.command == "HEAD" else len(response.body))
        self.end_headers()
        self.wfile.write(response.body)

    do_DELETE = do_HEAD = do_POST = do_PUT = do_GET

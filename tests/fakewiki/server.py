"""The HTTP server: it logs a request, finds its wiki, and answers truly or with a scripted fault."""

import gzip
import re
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.fakewiki import action_api, rest_api
from tests.fakewiki.answer import Answer
from tests.fakewiki.samples import WIKIS
from tests.fakewiki.traffic import Request
from tests.fakewiki.wiki import Wiki

LONGEST_URL = 8192  # a gateway's limit
WIKI_OF_HOST = {entry["host"]: wiki_id for wiki_id, entry in WIKIS.items()}


@dataclass
class Script:
    fault: Callable
    matches: Callable
    skip: int
    times: float


class FakeWikis(socketserver.ThreadingTCPServer):
    """Serves while it is used as a context manager. `tls` is an `ssl.SSLContext`."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, address="127.0.0.1", port=0, tls=None):
        super().__init__((address, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"
        self.requests = []
        self.wikis = {wiki_id: Wiki(wiki_id, self.now) for wiki_id in WIKIS}
        self._ahead = 0
        self._scripts = []
        self._arrival = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def __getitem__(self, wiki_id):
        return self.wikis[wiki_id]

    def now(self):
        return time.time() + self._ahead

    def tick(self, seconds=600):
        """Moves the wikis' clock, which `touched` and the Date header follow."""
        self._ahead += seconds

    def script(self, fault, *, when=lambda request: True, skip=0, times=float("inf"), **fields):
        """Answers with `fault` where a `Request` has these `fields` (wiki, api, title) and `when` holds.

        It lets `skip` such requests pass and ends after `times` more. The earliest script that applies wins.
        """
        self._scripts.append(Script(fault, lambda request: has(request, fields) and when(request), skip, times))

    def heal(self):
        """Drops all scripts, and empties the log."""
        self._scripts, self.requests = [], []

    def seen(self, **fields):
        return [request for request in self.requests if has(request, fields)]

    def wait_for(self, count=1, **fields):
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.seen(**fields)) >= count, 60), f"no request with {fields}"

    def answer(self, request):
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()
            fault = self._fault_for(request)
        return fault(lambda: self._true_answer(request))

    def _fault_for(self, request):
        for script in self._scripts:
            if script.times and script.matches(request):
                script.skip -= 1
                if script.skip < 0:
                    script.times -= 1
                    return script.fault
        return lambda honest: honest()

    def _true_answer(self, request):
        if len(request.target) > LONGEST_URL:
            return Answer(414, b"URI too long\n")
        if request.wiki is None or request.api is None:
            return Answer(404, b"<html><body>Not found</body></html>", {"Content-Type": "text/html"})
        if request.api == "action":
            return action_api.query(self[request.wiki], request.params)
        if request.title is None:
            return rest_api.error(404, "rest-no-match")
        return rest_api.with_html(self[request.wiki], asked_title(request.target), request.params)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients hang up, and are killed, on purpose
            super().handle_error(request, client_address)


def has(request, fields):
    return all(getattr(request, name) == value for name, value in fields.items())


def asked_title(target):
    match = re.fullmatch("/w/rest.php/v1/page/([^/]+)/with_html", urlsplit(target).path)
    return match and unquote(match[1])


def describe_target(target, form=""):
    """The fields of a `Request` that follow from its URL and form."""
    url, title = urlsplit(target), asked_title(target)
    return {
        "api": "action" if url.path == "/w/api.php" else "rest" if url.path.startswith("/w/rest.php/") else None,
        "target": target,
        "title": title and title.replace("_", " "),
        "params": dict(parse_qsl(f"{url.query}&{form}", keep_blank_values=True)),
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = self.read_request()
        answer = self.server.answer(request)
        request.status, request.answered = answer.status, time.time()
        self.close_connection = answer.status is None or answer.cut
        if answer.status is not None:
            self.send(answer)

    do_POST = do_PUT = do_CONNECT = do_GET

    def read_request(self):
        at = time.time()
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        return Request(
            at=at,
            wiki=WIKI_OF_HOST.get(self.headers["Host"]),
            method=self.command,
            headers={name.lower(): value for name, value in self.headers.items()},
            **describe_target(self.path, form),
        )

    def send(self, answer):
        body, headers = answer.body, {"Date": formatdate(self.server.now(), usegmt=True), **answer.headers}
        if body and "gzip" in self.headers.get("Accept-Encoding", "") and "Content-Encoding" not in headers:
            body, headers["Content-Encoding"] = gzip.compress(body, compresslevel=1), "gzip"
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if answer.cut:
            body = body[: len(body) // 2]
        if not answer.drip:
            self.wfile.write(body)
            return
        for byte in body:
            self.wfile.write(bytes([byte]))
            time.sleep(answer.drip)

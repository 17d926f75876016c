"""One server for every wiki. It shares the cores with what it measures, so it compresses nothing and copies little.

`python3 -m bench.server` runs it alone.
"""

import argparse
import contextlib
import ctypes
import os
import socket
import socketserver
import struct
import threading
import time
import zlib
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from bench.archive import Archive, Body, end_of_answer
from bench.shapes import WIKIS
from bench.wikis import BenchWiki

DAY = 24 * 3600
GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
crc32_combine = ctypes.CDLL("libz.so.1").crc32_combine
crc32_combine.argtypes = [ctypes.c_ulong, ctypes.c_ulong, ctypes.c_long]
crc32_combine.restype = ctypes.c_ulong


class Server(socketserver.ThreadingTCPServer):
    """`times` multiplies the archive. When `slow`, a page takes 0.3 s and 1.8 s a megabyte, and a listing 0.1 s."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, archive: Archive, times: int = 1, slow: bool = False, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.slow = slow
        self.pack = archive.pack.open("rb")
        self.arrivals: list[float] = []
        # The wikis' clock starts in the past, so that nights can pass and it is never ahead of the real one.
        self.behind = 300.0 * DAY
        self.wikis = {wiki_id: BenchWiki(wiki_id, archive, times, self.now) for wiki_id in WIKIS}
        self.hosts = {entry["host"]: self.wikis[wiki_id] for wiki_id, entry in WIKIS.items()}
        self.wait(DAY)

    def now(self) -> float:
        return time.time() - self.behind

    def wait(self, seconds: float) -> None:
        """Lets time pass on the wikis."""
        self.behind -= seconds


@contextlib.contextmanager
def serving(archive: Archive, times: int = 1, slow: bool = False) -> Iterator[Server]:
    with Server(archive, times, slow) as server, server.pack:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def frame(start: bytes, body: Body) -> tuple[bytes, bytes]:
    """What makes one gzip stream of a body's ready blocks: the answer's start as stored blocks, and the trailer."""
    stored = zlib.compressobj(0, wbits=-15, memLevel=1)
    before = GZIP_HEADER + stored.compress(start) + stored.flush(zlib.Z_SYNC_FLUSH)
    after = struct.pack("<II", crc32_combine(zlib.crc32(start), body.crc, body.length), len(start) + body.length)
    return before, after


class Handler(socketserver.StreamRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while line := self.rfile.readline():
                self.server.arrivals.append(time.monotonic())
                path, _, query = line.decode().split()[1].partition("?")
                headers = dict(self.headers())
                wiki = self.server.hosts[headers["host"]]
                if path == "/w/api.php":
                    form = self.rfile.read(int(headers.get("content-length", 0))).decode()
                    self.send_listing(wiki, dict(parse_qsl(f"{query}&{form}", keep_blank_values=True)))
                else:
                    self.send_page(wiki, unquote(path.split("/")[-2]).replace("_", " "))

    def headers(self) -> Iterator[tuple[str, str]]:
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            yield name.lower(), value.strip()

    def send_listing(self, wiki: BenchWiki, params: dict[str, str]) -> None:
        if self.server.slow:
            time.sleep(0.1)
        self.send_plain(wiki.listing(params))

    def send_page(self, wiki: BenchWiki, title: str) -> None:
        content = wiki.contents.get(title)
        if content is None:
            self.send_plain(b'{"errorKey": "rest-nonexistent-title", "httpCode": 404}', "404 Not Found")
            return
        if self.server.slow:
            time.sleep(0.3 + 1.8 * content.html_bytes / 1e6)
        body = content.body
        if body is None:
            self.send_plain(wiki.start_of_answer(title) + end_of_answer(""))
            return
        if title not in wiki.frames:
            wiki.frames[title] = frame(wiki.start_of_answer(title), body)
        before, after = wiki.frames[title]
        head = self.head(len(before) + body.packed + len(after), more="Content-Encoding: gzip\r\n")
        self.connection.sendall(head + before, socket.MSG_MORE)
        sent = 0
        while sent < body.packed:
            sent += os.sendfile(
                self.connection.fileno(), self.server.pack.fileno(), body.offset + sent, body.packed - sent
            )
        self.connection.sendall(after)

    def send_plain(self, body: bytes, status: str = "200 OK") -> None:
        self.connection.sendall(self.head(len(body), status) + body)

    def head(self, length: int, status: str = "200 OK", more: str = "") -> bytes:
        date = formatdate(self.server.now(), usegmt=True)
        headers = f"Date: {date}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n"
        return f"HTTP/1.1 {status}\r\n{headers}{more}\r\n".encode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.server", description=Server.__doc__)
    parser.add_argument("--port", type=int, default=8150)
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("--html", type=Path, metavar="FOLDER", help="real pages, in place of made-up ones")
    args = parser.parse_args()
    with Server(Archive(args.html), args.times, args.slow, args.port) as alone, contextlib.suppress(KeyboardInterrupt):
        print(alone.url, flush=True)
        alone.serve_forever()

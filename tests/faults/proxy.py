"""A TCP proxy that lets a test see, delay or lose what passes."""

import contextlib
import socket
import threading
import time


class Cut(Exception):
    """Raised by a hook: the chunk is lost and its connection closed, after the client was sent `last_words`."""

    def __init__(self, last_words=b""):
        self.last_words = last_words


class Late(Exception):
    """Raised by `on_request`: the client's connection is closed, and the server gets the chunk `seconds` later."""

    def __init__(self, seconds):
        self.seconds = seconds


class Proxy:
    """Relays to a port on loopback while it is used as a context manager.

    `on_request` and `on_reply` are called with each chunk before it is passed on. They may block,
    or raise `Cut` or `Late`.
    """

    def __init__(self, upstream_port, listener=None):
        self.upstream_port = upstream_port
        self.listener = listener or socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self.listener.getsockname()[1]
        self.connections = []
        self.heal()

    def heal(self):
        self.on_request = self.on_reply = lambda chunk: None

    def drain(self):
        """Waits until the server has dealt with all that clients sent before they left."""
        while self.connections:
            connection = self.connections.pop()
            connection.join(180)
            assert not connection.is_alive(), "the server keeps a connection open"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        hang_up(self.listener)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True)
                connection.start()
                self.connections.append(connection)

    def _serve(self, client):
        with (
            client,
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.upstream_port)) as server,
        ):
            replies = threading.Thread(target=self._relay, args=[server, client, client], daemon=True)
            replies.start()
            self._relay(client, server, client)
            replies.join()

    def _relay(self, source, sink, client):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                while chunk := source.recv(1 << 20):
                    (self.on_request if source is client else self.on_reply)(chunk)
                    sink.sendall(chunk)
                # One side may have finished talking and still listen, as a writer to HDFS does.
                return sink.shutdown(socket.SHUT_WR)
            except Cut as cut:
                client.sendall(cut.last_words)
            except Late as late:
                hang_up(client)
                time.sleep(late.seconds)
                sink.sendall(chunk)
                return sink.shutdown(socket.SHUT_WR)
        hang_up(source)
        hang_up(sink)


def hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)

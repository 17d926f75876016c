"""A private chain of certificates like Wikimedia's internal one: ECDSA on P-521, signed with SHA-512. Needs openssl.

    chain = Chain(tmp_path)  # or Chain(tmp_path, "IP:10.0.0.1", "DNS:gateway.test") for more names
    FakeWikis(tls=chain.server_context())  # other servers take the files chain.certificate and chain.key
    program.run(..., env={"SSL_CERT_FILE": chain.authority})

A second Chain, in another folder, has an authority that does not vouch for the first.
"""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from pathlib import Path

REQUEST = "openssl req -x509 -days 30 -nodes -sha512 -newkey ec -pkeyopt ec_paramgen_curve:P-521"


class Chain:
    """A root, an intermediate, and a server's certificate for localhost, 127.0.0.1 and `names`."""

    def __init__(self, folder, *names):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.authority = self._issue("root")
        intermediate = self._issue("intermediate", issuer="root")
        names = ",".join(["DNS:localhost", "IP:127.0.0.1", *names])
        server = self._issue("server", "basicConstraints=CA:FALSE", f"subjectAltName={names}", issuer="intermediate")
        self.key = self.folder / "server.key"
        self.certificate = self.folder / "chain.pem"
        self.certificate.write_text(server.read_text() + intermediate.read_text())

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    @contextlib.contextmanager
    def before(self, url, protocol="http/1.1"):
        """Serves a plain server's URL over TLS, and gives the new URL. For gRPC, `protocol` is "h2"."""
        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
            server.daemon_threads = True
            server.context = self.server_context()
            server.context.set_alpn_protocols([protocol])
            server.target = url.removeprefix("http://").split(":")
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield f"https://127.0.0.1:{server.server_address[1]}"
            finally:
                server.shutdown()

    def _issue(self, name, *extensions, issuer=None):
        command = f"{REQUEST} -subj /CN={name} -keyout {name}.key -out {name}.pem".split()
        command += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
        command += [word for extension in extensions for word in ("-addext", extension)]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        return self.folder / f"{name}.pem"


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            contextlib.suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(self.server.target) as target,
        ):
            while True:
                source = select.select([client, target], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (target if source is client else client).sendall(data)

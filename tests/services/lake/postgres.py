"""Debian's PostgreSQL, asking for a password, and PgBouncer before it."""

import shutil
import subprocess
from pathlib import Path

from tests.services.certificates import Chain
from tests.services.lake.server import Server, wait_until

# The server refuses to run as root, and the checkout may lie where only root can look.
AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"]
AS_POSTGRES += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


class Postgres(Server):
    """It offers TLS, with a P-521 chain whose root is `authority`."""

    user, password = "postgres", "throwaway-pg-secret"

    def __init__(self):
        super().__init__("postgres", 5432)
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.authority = self.folder / "tls/root.pem"

    def sql(self, statement, database="postgres"):
        uri = f"postgres://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}?sslmode=disable"
        return self.run(self.bin / "psql", uri, "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement)

    def prepare(self):
        password = self.folder.with_suffix(".password")
        password.write_text(self.password)
        shutil.chown(self.folder, "postgres")
        # SCRAM takes a debug build long. A role whose password is stored for SCRAM is still asked that way.
        self.run(*AS_POSTGRES, self.bin / "initdb", "--auth=md5", f"--pwfile={password}", "-N", self.folder)
        shutil.chown(Chain(self.authority.parent).key, "postgres")
        with (self.folder / "postgresql.conf").open("a") as settings:
            settings.write("ssl = on\nssl_cert_file = 'tls/chain.pem'\nssl_key_file = 'tls/server.key'\n")

    def command(self):
        return [*AS_POSTGRES, self.bin / "postgres", "-D", self.folder, "-h", "127.0.0.1", "-k", "", "-F"]

    def start(self):
        super().start()
        ready = [self.bin / "pg_isready", "--quiet", "--host=127.0.0.1"]
        wait_until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL to accept clients")


class PgBouncer(Server):
    """In transaction mode, and otherwise with its defaults. It knows the roles `postgres` and `reader`."""

    def __init__(self, postgres):
        super().__init__("pgbouncer", 6432)
        self.postgres = postgres

    def prepare(self):
        password = self.postgres.password
        (self.folder / "users").write_text(f'"{self.postgres.user}" "{password}"\n"reader" "{password}"\n')
        settings = [
            "[databases]",
            f"* = host=127.0.0.1 port={self.postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            "unix_socket_dir =",
            "auth_file = users",
            "pool_mode = transaction",
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(settings) + "\n")

    def command(self):
        return [*AS_POSTGRES, "/usr/sbin/pgbouncer", "pgbouncer.ini"]

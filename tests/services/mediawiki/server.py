"""Starts and stops MediaWiki behind nginx, from a seed that is made once."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fakewiki.server import WIKI_OF_HOST, describe_target
from tests.fakewiki.traffic import Request
from tests.services.mediawiki.archives import BUILDERS, layouts
from tests.services.mediawiki.languages import namespaces
from tests.services.mediawiki.wiki import Wiki

HERE = Path(__file__).resolve().parent
HOME = HERE.parents[2] / ".cache/mediawiki"


class MediaWiki:
    """`state` is a folder for databases and logs. Port 0 is a free one."""

    def __init__(self, state, address="127.0.0.1", port=0, netns=None):
        self.state = Path(state).resolve()
        self.address = address
        self.port = port or free_port()
        self.netns = netns
        self.url = f"http://{address}:{self.port}"
        # A socket's path holds only 108 bytes, so it cannot be under `state`.
        self.sockets = Path(tempfile.gettempdir()) / f"dyk-mediawiki-{digest(str(self.state))}"
        self.wikis = {name: Wiki(self, layout) for name, layout in layouts().items()}
        self._env = os.environ | {
            "MW_CONFIG_FILE": str(HERE / "LocalSettings.php"),
            "WIKI_HOME": str(HOME),
            "WIKI_STATE": str(self.state),
        }

    def __getitem__(self, wiki_id):
        return self.wikis[wiki_id]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Starts from the seed, whatever `state` held. The servers outlive this process until `stop`."""
        HOME.mkdir(parents=True, exist_ok=True)
        with open(HOME / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.run([HERE / "install", HOME], check=True)
            data = seed()
        return self.start_from(data)

    def start_from(self, data):
        self.stop()
        self._seed = data
        self.reset()
        self.sockets.mkdir(mode=0o700)
        wikis = {
            wiki.host: {"id": wiki.id, "namespaces": namespaces(wiki.layout.language)} for wiki in self.wikis.values()
        }
        (self.state / "wikis.json").write_text(json.dumps(wikis))
        servers = HOME / "root/usr/sbin"
        inside = ["ip", "netns", "exec", self.netns] if self.netns else []
        php = [servers / "php-fpm8.2", "--allow-to-run-as-root", "--fpm-config", self._configure("php-fpm.conf")]
        nginx = [*inside, servers / "nginx", "-e", self.state / "nginx.log", "-c", self._configure("nginx.conf")]
        try:
            for command in (php, nginx):  # each listens before it turns into a daemon
                subprocess.run(command, env=self._env | {"PHP_INI_SCAN_DIR": "/etc/php/8.2/cli/conf.d"}, check=True)
        except subprocess.CalledProcessError:
            self.stop()
            raise
        return self

    def reset(self):
        """Puts every wiki back as it was seeded. No request may be in flight."""
        for folder in ("data", "down"):
            shutil.rmtree(self.state / folder, ignore_errors=True)
        shutil.copytree(self._seed, self.state / "data")
        (self.state / "data/was-reset").touch()
        (self.state / "down").mkdir()
        self.forget_requests()
        self.wikis = {name: Wiki(self, layout) for name, layout in layouts().items()}

    def rearrange(self, wiki_id, change):
        """Calls `change` with a wiki's seeded `Layout`, and makes the wiki so. Language links to it follow."""
        for name, layout in layouts(wiki_id, change).items():
            self[name].lay_out(layout)

    def stop(self):
        for name in ("nginx", "php-fpm"):
            pid_file = self.state / f"{name}.pid"
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                pid = int(pid_file.read_text())
                # A stale file can name another process by now.
                if str(self.state).encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                    os.kill(pid, signal.SIGTERM)
                    while Path(f"/proc/{pid}/cmdline").read_bytes():
                        time.sleep(0.02)
        shutil.rmtree(self.sockets, ignore_errors=True)

    def settle(self):
        """Waits until a row fetched from now on is later than every edit so far: `touched` counts whole seconds."""
        time.sleep(3)

    def take_down(self, wiki_id):
        """That wiki answers only 503 until `bring_up`."""
        (self.state / "down" / self[wiki_id].host).touch()

    def bring_up(self, wiki_id):
        (self.state / "down" / self[wiki_id].host).unlink()

    @property
    def requests(self):
        """The answered requests in order of arrival, for `tests.fakewiki.burst` and `busiest_second`."""
        lines = map(json.loads, (self.state / "requests.jsonl").read_text().splitlines())
        requests = [
            Request(
                at=line["end"] - line["seconds"],
                wiki=WIKI_OF_HOST.get(line["host"]),
                method=line["method"],
                headers={"user-agent": line["agent"]},
                status=int(line["status"]),
                answered=line["end"],
                **describe_target(line["target"]),
            )
            for line in lines
        ]
        return sorted(requests, key=lambda request: request.at)

    def forget_requests(self):
        (self.state / "requests.jsonl").write_text("")

    def save_pages(self, host, pages, *options):
        """Runs SavePages.php. PHP keeps what it compiles, which would otherwise take most of the time."""
        (HOME / "compiled").mkdir(exist_ok=True)
        php = ["php", "-dopcache.enable_cli=1", "-dopcache.file_cache_only=1", f"-dopcache.file_cache={HOME}/compiled"]
        command = [*php, HOME / "root/usr/share/mediawiki/maintenance/run.php", HERE / "SavePages.php", *options]
        subprocess.run(command, input=json.dumps(pages), text=True, env=self._env | {"WIKI_HOST": host}, check=True)

    def _configure(self, name):
        text = (HERE / name).read_text()
        values = {
            "home": HOME,
            "state": self.state,
            "sockets": self.sockets,
            "address": self.address,
            "port": self.port,
        }
        for placeholder, value in values.items():
            text = text.replace(f"@{placeholder}@", str(value))
        (self.state / name).write_text(text)
        return self.state / name


def seed():
    """The folder of the 25 seeded databases, made if it is not in the cache."""
    scripts = [(HERE / name).read_text() for name in ("LocalSettings.php", "SavePages.php")]
    recipe = [(layout.pages, namespaces(layout.language)) for layout in layouts().values()]
    folder = HOME / "seeds" / digest(repr((scripts, recipe)))
    if not folder.exists():
        server = MediaWiki(HOME / "seeding")
        try:
            server.start_from(blank_databases())
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(Wiki.fill, server.wikis.values()))
        finally:
            server.stop()
        folder.parent.mkdir(exist_ok=True)
        (server.state / "data").rename(folder)
    return folder


def blank_databases():
    """An empty database for each wiki, with the job queue, which the installer keeps apart, inside it."""
    folder = HOME / "blank/wikis"
    folder.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(HOME / "blank/blank.sqlite")) as blank:
        blank.execute("PRAGMA journal_mode=WAL")
    for wiki_id in BUILDERS:
        shutil.copy(HOME / "blank/blank.sqlite", folder / f"{wiki_id}.sqlite")
    return folder


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]

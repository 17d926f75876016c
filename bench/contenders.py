"""The binary and its peers, each doing the same job into a table of its own."""

import json
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import NamedTuple

from bench.backends import LOCAL, TITLES, Backend
from bench.measure import Cost, measure
from bench.shapes import WIKIS

PRODUCT = "dyk-archive"
# Each peer, and its back ends. dlt takes no Hive catalog.
PEERS = {"PyIceberg": tuple(TITLES), "Spark": tuple(TITLES), "dlt": ("local", "postgres", "rest")}


class Job(NamedTuple):
    endpoint: str
    wikis: tuple[str, ...] = tuple(WIKIS)
    rate: float = 1_000_000
    concurrency: int = 5

    def flags(self) -> list[str]:
        return [f"--endpoint={self.endpoint}", f"--rate={self.rate}", f"--concurrency={self.concurrency}"]


class Contender:
    def __init__(self, name: str, backend: Backend, folder: Path) -> None:
        self.name = name
        self.backend = backend
        self.folder = folder / f"{name}-{uuid.uuid4().hex[:8]}"
        self.out = self.folder / "warehouse"
        self.log = self.folder.with_suffix(".log")
        self.empty()

    def empty(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.namespace = "wmf_content" if self.backend is LOCAL else f"bench_{uuid.uuid4().hex[:8]}"

    def fetch(self, job: Job) -> Cost:
        raise NotImplementedError

    def backfill(self, job: Job) -> Cost:
        self.empty()
        # Otherwise this run would wait for the disk to take the last one's files.
        os.sync()
        return self.fetch(job)

    def files(self, pattern: str = "*") -> dict[Path, int]:
        """The sizes of a local warehouse's files, without Hadoop's checksum files."""
        found = self.out.rglob(pattern)
        return {file: file.stat().st_size for file in found if file.is_file() and file.suffix != ".crc"}

    def stored(self) -> float:
        """Megabytes of data and metadata."""
        return sum(self.files().values()) / 1e6


class Peer(Contender):
    def fetch(self, job: Job) -> Cost:
        return self.run(job, {wiki_id: WIKIS[wiki_id] for wiki_id in job.wikis})

    def upsert(self, job: Job, titles: dict[str, str]) -> Cost:
        """It is told which page of each wiki has changed, and lists nothing."""
        entries = {wiki_id: {"host": WIKIS[wiki_id]["host"], "titles": [title]} for wiki_id, title in titles.items()}
        return self.run(job, entries, "--upsert")

    def run(self, job: Job, entries: object, *flags: str) -> Cost:
        wikis_file = self.folder / "wikis.json"
        wikis_file.write_text(json.dumps(entries))
        peer = [sys.executable, "-m", f"bench.peers.{self.name.lower()}_peer", f"--wikis-file={wikis_file}"]
        table = [f"--out={self.out}", f"--namespace={self.namespace}", f"--catalog={json.dumps(self.backend.catalog)}"]
        return measure([*peer, *table, *job.flags(), *flags], self.log, self.backend.env)


class Product(Contender):
    def __init__(self, binary: Path, backend: Backend, folder: Path) -> None:
        super().__init__(PRODUCT, backend, folder)
        self.binary = binary

    def run(self, command: str, *flags: str) -> Cost:
        place = [f"--warehouse={self.out}"] if self.backend is LOCAL else []
        table = f"--table={self.namespace}.dyk_archive_pages_html_content"
        return measure([self.binary, command, *place, table, *flags], self.log, self.backend.env)

    def ask(self, command: str, job: Job) -> Cost:
        """Runs a command that talks to the wikis."""
        return self.run(command, "--contact=bench@example.org", *job.flags(), *(f"--wiki={wiki}" for wiki in job.wikis))

    def fetch(self, job: Job) -> Cost:
        return self.ask("fetch", job)

    def snapshot(self) -> str:
        cursor = self.folder / "cursor"
        self.run("changes", "--wiki=bgwiki", f"--next-cursor={cursor}")
        return cursor.read_text().strip()

    def validate_with_pyiceberg(self) -> Cost:
        return measure([sys.executable, "-m", "bench.peers.pyiceberg_validate", self.out, *WIKIS], self.log, {})

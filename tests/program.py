"""Runs the binary as a user would, and reads its table back with PyIceberg.

    program = Program(tmp_path, endpoint=fake.url)
    report = program.json("fetch", "--wiki", "enwiki")  # fails the test unless it exits 0
    assert "shrink" in program.run("fetch", "--all", exits=1).stderr
    assert len(program.rows("enwiki")) == report["wikis"][0]["found"]

For another back end, give the binary's settings and PyIceberg's view of the same catalog:

    Program(tmp_path, endpoint=url, env={"DYK_CATALOG": uri}, catalog={"type": "rest", "uri": uri})
"""

import json
import os
import subprocess
from pathlib import Path

from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import AlwaysTrue, EqualTo

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("BINARY") or ROOT / "target/debug/dyk-archive").resolve()
TABLE = "wmf_content.dyk_archive_pages_html_content"
CONTACT = "tests@example.org"


class Program:
    """The binary with one warehouse, `<folder>/warehouse`. It inherits no environment variable but PATH.

    In any `env`, None removes a variable. `prefix` is a command to run it under, such as `ip netns exec NAME`.
    """

    def __init__(self, folder, endpoint=None, env=None, catalog=None, prefix=(), table=TABLE):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.warehouse = self.folder / "warehouse"
        self.prefix = prefix
        self.table_name = table
        self.catalog_properties = catalog or {
            "type": "sql",
            "uri": f"sqlite:///{self.warehouse}/catalog.db",
            "warehouse": f"file://{self.warehouse}",
        }
        self.env = {
            "PATH": os.environ["PATH"],
            "AWS_EC2_METADATA_DISABLED": "true",
            "DYK_CONTACT": CONTACT,
            "DYK_ENDPOINT": endpoint,
            "DYK_RATE": "1000",
            "DYK_TABLE": None if table == TABLE else table,
            **(env or {}),
        }

    def start(self, *args, env=None, **popen):
        """Starts a command and returns its Popen; `finish` collects it."""
        args = [str(arg) for arg in args]
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        if {"fetch", "discover", "completeness"} & set(args[:1]) and not {"--help", "--endpoint"} & set(args):
            assert env.get("DYK_ENDPOINT"), "without an endpoint, this test would reach Wikipedia"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
        return subprocess.Popen([*self.prefix, BINARY, *args], cwd=self.folder, env=env, encoding="utf-8", **streams)

    def run(self, *args, exits=0, env=None, timeout=120, **popen):
        """Runs a command to its end and checks its exit code; `exits=None` takes any."""
        return finish(self.start(*args, env=env, **popen), exits, timeout)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def fetch(self, wiki_id, *args, **options):
        """Fetches one wiki, and returns its part of the report."""
        (report,) = self.json("fetch", "--wiki", wiki_id, *args, **options)["wikis"]
        assert report["found"] == sum(report[count] for count in ("fetched", "reused", "kept", "failed", "untried")), (
            report
        )
        return report

    def catalog(self):
        return load_catalog("default", **self.catalog_properties)

    def table(self):
        return self.catalog().load_table(self.table_name)

    def rows(self, wiki_id=None, **scan):
        """The table's rows as dicts, in order of wiki and title. `scan` goes to PyIceberg's `Table.scan`."""
        scan.setdefault("row_filter", EqualTo("wiki_id", wiki_id) if wiki_id else AlwaysTrue())
        rows = self.table().scan(**scan).to_arrow().to_pylist()
        return sorted(rows, key=lambda row: (row["wiki_id"], row["archive_path"]))

    def pages(self, wiki_id):
        """One wiki's good rows, as {archive_path: (rev_id, html)}: what a test wiki's `archive()` returns."""
        rows = self.rows(wiki_id)
        assert len({row["archive_path"] for row in rows}) == len(rows), f"{wiki_id} has a page twice"
        return {row["archive_path"]: (row["rev_id"], row["content_body"]) for row in rows if row["error"] is None}

    def errors(self, wiki_id):
        """One wiki's error rows, as {archive_path: http_status}."""
        rows = [row for row in self.rows(wiki_id) if row["error"] is not None]
        assert all(row["error"] and row["content_body"] is row["rev_id"] is row["rev_dt"] is None for row in rows), rows
        return {row["archive_path"]: row["http_status"] for row in rows}

    def snapshots(self):
        """The table's snapshots, oldest first; none where there is no table."""
        if str(self.warehouse) in self.catalog_properties["uri"] and not self.warehouse.exists():
            return []
        catalog = self.catalog()
        if not catalog.table_exists(self.table_name):
            return []
        return sorted(catalog.load_table(self.table_name).snapshots(), key=lambda snapshot: snapshot.sequence_number)


def finish(process, exits=0, timeout=120):
    """Waits for a process from `Program.start`, checks its exit code, and returns a CompletedProcess."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        raise AssertionError(f"{process.args} hung: {process.communicate()[1]}") from None
    output = f"{process.args} exited {process.returncode}\n{stdout}\n{stderr}"
    assert exits is None or process.returncode == exits, f"expected exit {exits}: {output}"
    assert "panicked at" not in (stderr or ""), output
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

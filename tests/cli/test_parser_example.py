"""examples/parse_changes.py, which reads only the changed pages and survives a crash."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.fakewiki import key
from tests.program import BINARY, ROOT

LINK = '<ul><li>… that <a rel="mw:WikiLink" href="./{0}" title="{0}">this</a> is new?</li></ul>'
# In front of the program. It notes the pages that were read, and can kill the parser when that asks for one wiki.
SPY = f"""#!/bin/bash
if [[ $1 == export && $2 == "--wiki=$CRASH_AT" ]]; then kill -KILL $PPID; exit; fi
{BINARY} "$@" || exit
if [[ $1 == export ]]; then cat "${{5#--out=}}/index.jsonl" >>read.jsonl; fi
"""


class Parser:
    def __init__(self, program):
        self.folder = program.folder
        spy = self.folder / "dyk-archive"
        spy.write_text(SPY)
        spy.chmod(0o755)
        self.env = {"PATH": f"{self.folder}:{program.env['PATH']}"}

    def run(self, *flags, crash_at=""):
        """Returns the titles that it read."""
        read = self.folder / "read.jsonl"
        read.write_text("")
        command = [sys.executable, ROOT / "examples/parse_changes.py", *flags, "links.db"]
        done = subprocess.run(command, cwd=self.folder, env=self.env | {"CRASH_AT": crash_at}, timeout=120)
        assert done.returncode == (-signal.SIGKILL if crash_at else 0)
        return sorted(json.loads(line)["archive_path"] for line in read.read_bytes().splitlines())

    def select(self, query):
        with closing(sqlite3.connect(self.folder / "links.db")) as database:
            return set(database.execute(query))

    def revisions(self):
        return self.select("SELECT wiki_id, archive_path, rev_id FROM pages")


def revisions(program):
    return {(row["wiki_id"], row["archive_path"], row["rev_id"]) for row in program.rows()}


@pytest.fixture
def parser(backfilled):
    parser = Parser(backfilled)
    parser.run()
    return parser


def test_the_first_run_parses_every_page_whatever_its_title(program, fake):
    fake["ruwiki"].edit(fake["ruwiki"].prefix + "2011 (a) ~b $c ^d \\e -f *g")
    program.run("fetch", "--all")
    parser = Parser(program)
    parser.run()
    assert parser.revisions() == revisions(program)


def test_a_later_run_reads_only_what_changed_and_drops_what_is_gone(parser, program, enwiki):
    edited, deleted = enwiki.titles()[1:3]
    enwiki.edit(edited, LINK.format("Axolotl"))
    enwiki.delete(deleted)
    program.fetch("enwiki")
    assert parser.run() == [key(edited)]
    assert parser.revisions() == revisions(program)
    assert (key(edited), '["Axolotl"]') in parser.select("SELECT archive_path, links FROM pages")
    assert parser.run() == []


def test_it_stops_at_the_snapshot_that_it_is_given(parser, program, fake):
    fake["dewiki"].edit(fake["dewiki"].titles()[0])
    snapshot = program.fetch("dewiki")["snapshot"]
    then = revisions(program)
    fake["dewiki"].edit(fake["dewiki"].titles()[0])
    program.fetch("dewiki")
    parser.run(f"--snapshot={snapshot}")
    assert parser.revisions() == then != revisions(program)


def test_a_crash_halfway_loses_nothing_and_leaves_nothing(parser, program, fake):
    before = parser.revisions()
    for wiki in ("enwiki", "dewiki"):
        fake[wiki].edit(fake[wiki].prefix + "2030/01")
        program.fetch(wiki)
    assert len(parser.run(crash_at="dewiki")) == 1
    assert parser.revisions() == before

    # No later list of changes names this page, which the parser had read before it crashed.
    fake["enwiki"].delete(fake["enwiki"].prefix + "2030/01")
    program.fetch("enwiki")
    parser.run()
    assert parser.revisions() == revisions(program)

"""A table that version 0.1.0 wrote, with no checksums and no summaries, needs no migration."""

import json

import pytest

from tests.cli import released, tables
from tests.fakewiki.wiki import LONG_AGO
from tests.program import Program

WIKIS = ["--wiki=enwiki", "--wiki=dewiki"]


@pytest.fixture
def old(tmp_path, fake):
    """The binary on that table, and wikis that hold the same pages."""
    program = Program(released.unpack(tmp_path), endpoint=fake.url)
    for wiki in fake["enwiki"], fake["dewiki"]:
        wiki.pages.clear()
        for row in program.rows(wiki.id):
            title = row["archive_path"].replace("_", " ")
            wiki.edit(title)
            page = wiki.pages[title]
            page.html = row["content_body"]
            page.revision = row["rev_id"]
            page.edited = page.touched = LONG_AGO
    return program


def test_the_reading_commands_see_every_page(old):
    rows = old.rows()
    assert old.json("validate", *WIKIS)["rows"] == len(rows) == 10
    assert old.json("completeness", *WIKIS)["ratio"] == 1
    assert sum(wiki["bytes"] for wiki in old.json("coverage", *WIKIS)["wikis"]) == sum(
        len(row["content_body"].encode()) for row in rows
    )
    assert len(old.json("discover", *WIKIS)["wikis"]) == 2
    old.run("export", "--out=out")
    exported = sorted(file.read_text() for file in old.folder.glob("out/*/*.html"))
    assert exported == sorted(row["content_body"] for row in rows)


def test_an_unchanged_rerun_makes_no_snapshot(old):
    old.run("fetch", *WIKIS)
    assert len(old.snapshots()) == 3


def test_a_night_changes_one_page_and_gives_the_wiki_checksums(old, enwiki):
    since = old.snapshots()[-1].snapshot_id
    title = enwiki.titles()[2]
    enwiki.edit(title, tables.facts(2000, "night"))
    enwiki.pages[title].revision += 1000  # above any in the table
    old.run("fetch", *WIKIS)
    assert old.pages("enwiki") == enwiki.archive()
    assert [json.loads(line)["action"] for line in old.run("changes", "--since", since).stdout.splitlines()] == [
        "update"
    ]
    assert {"-xxh3-" in file.name for file in tables.data_files(old, "enwiki")} == {True}


def test_its_history_can_be_restored_and_expired(old):
    first = old.snapshots()[0].snapshot_id
    rows = old.rows("enwiki", snapshot_id=first)
    assert rows != old.rows("enwiki")
    old.run("restore", "--wiki=enwiki", "--snapshot", first)
    old.run("expire", "--older-than=0s")
    assert (old.rows("enwiki"), len(old.rows("dewiki")), len(old.snapshots())) == (rows, 4, 1)


def test_a_lost_file_is_named_and_repaired(old, enwiki):
    (file,) = tables.data_files(old, "enwiki")
    file.unlink()
    assert file.name in old.run("fetch", "--wiki=enwiki", exits=1).stderr
    old.fetch("enwiki", "--refetch")
    assert old.pages("enwiki") == enwiki.archive()

"""`restore` puts one wiki, or the table, back as it was."""

from datetime import UTC, datetime

import pytest

from tests.cli import tables


@pytest.fixture
def good(backfilled, fake, enwiki):
    """A snapshot after which both wikis changed."""
    snapshot = backfilled.snapshots()[-1].snapshot_id
    enwiki.edit(enwiki.titles()[1])
    enwiki.grow(len(enwiki.titles()) + 1)
    fake["dewiki"].edit(fake["dewiki"].titles()[0])
    backfilled.run("fetch", "--wiki=enwiki", "--wiki=dewiki")
    return snapshot


def test_one_wiki_goes_back_in_one_commit_and_the_others_stay(backfilled, good):
    dewiki = backfilled.rows("dewiki")
    before = len(backfilled.snapshots())
    report = backfilled.json("restore", "--wiki=enwiki", "--snapshot", good)
    assert backfilled.rows("enwiki") == backfilled.rows("enwiki", snapshot_id=good)
    assert backfilled.rows("dewiki") == dewiki
    assert [snapshot.snapshot_id for snapshot in backfilled.snapshots()[before:]] == [report["snapshot"]]


def test_the_restored_rows_outlive_their_snapshot(backfilled, good):
    rows = backfilled.rows("enwiki", snapshot_id=good)
    backfilled.run("restore", "--wiki=enwiki", "--snapshot", good)
    backfilled.run("expire", "--older-than=0s")
    assert backfilled.rows("enwiki") == rows


def test_the_next_fetch_catches_up(backfilled, enwiki, good):
    backfilled.run("restore", "--wiki=enwiki", "--snapshot", good)
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_a_time_means_the_snapshot_that_was_current_then(backfilled, enwiki):
    old = enwiki.archive()
    moment = datetime.now(UTC).isoformat()
    enwiki.edit(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    backfilled.run("restore", "--wiki=enwiki", "--snapshot", moment)
    assert backfilled.pages("enwiki") == old


def test_all_rolls_the_table_back(backfilled, good):
    backfilled.run("restore", "--all", "--snapshot", good)
    assert backfilled.table().current_snapshot().snapshot_id == good


def test_a_wiki_that_has_not_changed_makes_no_snapshot(backfilled):
    since = backfilled.snapshots()[-1].snapshot_id
    last = backfilled.fetch("bgwiki")["snapshot"]
    assert backfilled.json("restore", "--wiki=enwiki", "--snapshot", since)["snapshot"] is None
    assert backfilled.snapshots()[-1].snapshot_id == last


def test_a_wiki_is_emptied_only_on_request(backfilled):
    early = backfilled.snapshots()[-1].snapshot_id
    backfilled.fetch("bgwiki")
    assert "--allow-shrink" in backfilled.run("restore", "--wiki=bgwiki", "--snapshot", early, exits=1).stderr
    assert backfilled.rows("bgwiki")
    backfilled.run("restore", "--wiki=bgwiki", "--snapshot", early, "--allow-shrink")
    assert backfilled.rows("bgwiki") == []


def test_a_damaged_source_is_never_restored(backfilled, good):
    rows = backfilled.rows()
    (file,) = tables.data_files(backfilled, "enwiki", snapshot_id=good)
    tables.flip(file, 100)
    for choice in ["--wiki=enwiki", "--all"]:
        assert file.name in backfilled.run("restore", choice, "--snapshot", good, exits=1).stderr
    assert backfilled.rows() == rows


@pytest.mark.parametrize("choice", [[], ["--wiki=enwiki,dewiki"]])
def test_it_must_be_told_one_wiki_or_all(backfilled, good, choice):
    assert "--wiki" in backfilled.run("restore", *choice, "--snapshot", good, exits=2).stderr


def test_an_unknown_snapshot_is_an_error(backfilled):
    assert "12345" in backfilled.run("restore", "--wiki=enwiki", "--snapshot=12345", exits=1).stderr


def test_the_list_has_a_wikis_snapshots_and_their_parents(backfilled, good):
    listed = backfilled.json("restore", "--wiki=dewiki", "--list")["snapshots"]
    own = [snapshot for snapshot in backfilled.snapshots() if snapshot.summary["dyk.wiki"] == "dewiki"]
    assert [(line["snapshot"], line["parent"]) for line in listed] == [
        (snapshot.snapshot_id, snapshot.parent_snapshot_id) for snapshot in own
    ]
    assert len(own) == 2

"""`changes --since` tells the parser which pages to redo."""

import json
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.cli import tables
from tests.fakewiki import faults, key


def changes(program, since, *flags):
    return [json.loads(line) for line in program.run("changes", "--since", since, *flags).stdout.splitlines()]


@pytest.fixture
def since(backfilled):
    return backfilled.snapshots()[-1].snapshot_id


def test_creations_updates_and_deletions_carry_their_revisions(backfilled, enwiki, since):
    _, edited, touched, deleted, *_ = enwiki.titles()
    old = {title: page.revision for title, page in enwiki.pages.items()}
    created = enwiki.grow(7)[-1]
    enwiki.edit(edited)
    enwiki.touch(touched, "new HTML under the same revision")
    enwiki.delete(deleted)
    new = {title: page.revision for title, page in enwiki.pages.items()}
    backfilled.fetch("enwiki")
    assert sorted(changes(backfilled, since), key=lambda change: change["archive_path"]) == [
        {
            "action": action,
            "wiki_id": "enwiki",
            "archive_path": key(title),
            "old_rev_id": old.get(title),
            "new_rev_id": new.get(title),
        }
        for title, action in [(edited, "update"), (touched, "update"), (deleted, "delete"), (created, "create")]
    ]


def test_new_html_of_the_same_length_is_an_update(backfilled, enwiki, since):
    page = enwiki.pages[enwiki.titles()[1]]
    page.html = page.html.replace("that", "THAT")
    backfilled.fetch("enwiki", "--refetch")
    assert [change["action"] for change in changes(backfilled, since)] == ["update"]


def test_the_same_html_fetched_again_is_no_change(backfilled, since):
    assert backfilled.fetch("enwiki", "--refetch")["snapshot"]
    assert changes(backfilled, since) == []


def test_only_good_rows_count(backfilled, fake, enwiki, since):
    fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=enwiki.grow(7)[-1])
    fixed = enwiki.titles()[0]
    enwiki.delete(fixed)
    assert backfilled.fetch("enwiki")["failed"] == 2
    assert [(change["action"], change["archive_path"]) for change in changes(backfilled, since)] == [
        ("delete", key(fixed))
    ]


def test_a_page_that_came_and_went_is_no_change(backfilled, enwiki, since):
    title = enwiki.grow(7)[-1]
    backfilled.fetch("enwiki")
    enwiki.delete(title)
    backfilled.fetch("enwiki")
    assert changes(backfilled, since) == []


def test_standard_error_names_the_snapshot_to_use_next_time(backfilled, since):
    latest = backfilled.fetch("bgwiki")["snapshot"]
    assert str(latest) in backfilled.run("changes", "--since", since).stderr


@pytest.mark.parametrize("zone", [UTC, timezone(timedelta(hours=-7))])
def test_a_time_means_the_snapshot_that_was_current_then(backfilled, zone):
    moment = datetime.now(zone).isoformat()
    time.sleep(0.01)
    backfilled.fetch("bgwiki")
    assert [change["wiki_id"] for change in changes(backfilled, moment)] == ["bgwiki"]


def test_a_time_in_the_future_is_pointed_out(backfilled):
    assert "future" in backfilled.run("changes", "--since", "2999-01-01").stderr


def test_since_before_the_table_began_every_page_is_created(backfilled):
    assert [change["action"] for change in changes(backfilled, "2000-01-01", "--wiki", "dewiki")] == ["create"] * 4


@pytest.mark.parametrize("form", ["snapshot", "time"])
def test_an_expired_starting_point_is_an_error(backfilled, since, form):
    start = {"snapshot": since, "time": datetime.now(UTC).isoformat()}[form]
    backfilled.fetch("bgwiki")
    backfilled.run("expire", "--older-than", "0s")
    result = backfilled.run("changes", "--since", start, exits=1)
    assert result.stdout == "" and "expire" in result.stderr


def test_without_since_every_page_is_created_even_after_expiry(backfilled, fake, enwiki):
    backfilled.run("expire", "--older-than", "0s")
    lines = [json.loads(line) for line in backfilled.run("changes").stdout.splitlines()]
    pages = enwiki.archive() | fake["dewiki"].archive()
    assert sorted((line["archive_path"], line["action"]) for line in lines) == [(p, "create") for p in sorted(pages)]


def test_the_next_cursor_is_a_file_whatever_is_logged(backfilled, enwiki, since):
    result = backfilled.run("changes", "--next-cursor", "cursor", env={"RUST_LOG": "off"})
    cursor = (backfilled.folder / "cursor").read_text()
    assert (cursor, result.stderr) == (f"{since}\n", "")
    enwiki.edit(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    assert [change["action"] for change in changes(backfilled, cursor)] == ["update"]


def test_the_cursor_of_an_empty_table_is_empty_and_stands_for_the_beginning(program):
    tables.create(program)
    program.run("changes", "--next-cursor", "cursor")
    cursor = (program.folder / "cursor").read_text()
    program.fetch("bgwiki")
    assert (cursor, len(program.run("changes", env={"DYK_SINCE": cursor}).stdout.splitlines())) == ("", 1)


def test_a_failure_writes_no_cursor(backfilled):
    backfilled.run("changes", "--since", "12345", "--next-cursor", "cursor", exits=1)
    assert not (backfilled.folder / "cursor").exists()


def test_snapshot_ends_the_changes_and_is_the_next_cursor(backfilled, since):
    until = backfilled.fetch("bgwiki")["snapshot"]
    backfilled.fetch("ruwiki")
    found = changes(backfilled, since, "--snapshot", until, "--next-cursor", "cursor")
    assert [change["wiki_id"] for change in found] == ["bgwiki"]
    assert int((backfilled.folder / "cursor").read_text()) == until

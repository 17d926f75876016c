"""A run that changes little reads and writes little."""

import json

import pytest

from tests.cli import tables
from tests.fakewiki import key

PAGE = 600_000


@pytest.fixture
def large(program, fake):
    """dewiki with 20 large pages, in three files."""
    wiki = fake["dewiki"]
    for title in wiki.grow(20):
        wiki.edit(title, tables.facts(PAGE, title))
    fake.tick()
    program.fetch("dewiki")
    assert len(tables.data_files(program, "dewiki")) == 3
    return wiki


def night(program, fake, title):
    """Edits a page and fetches, and gives the numbers of rows in the new files."""
    wiki = fake["dewiki"]
    before = tables.data_files(program, "dewiki")
    wiki.edit(title, wiki.pages[title].html.partition("<body>")[2].partition("</body>")[0] + "<p>More.</p>")
    fake.tick()
    program.fetch("dewiki")
    tasks = program.table().scan().plan_files()
    return sorted(task.file.record_count for task in tasks if tables.local(task.file.file_path) not in before)


def test_an_edit_rewrites_one_file_and_the_next_edit_only_the_page(program, fake, large):
    title = large.titles()[9]
    first = night(program, fake, title)
    assert first[0] == 1 and sum(first) <= 7
    assert night(program, fake, title) == [1]
    assert program.pages("dewiki") == large.archive()


def test_a_night_is_one_snapshot_with_no_delete_file(program, fake, large):
    night(program, fake, large.titles()[0])
    _, snapshot = program.snapshots()
    assert [int(snapshot.summary[f"total-{name}"]) for name in ("records", "delete-files")] == [20, 0]


def test_edits_of_ever_other_pages_leave_few_files(program, fake):
    wiki = fake["dewiki"]
    titles = wiki.grow(16)
    program.fetch("dewiki")
    for title in titles:
        night(program, fake, title)
        assert len(tables.data_files(program, "dewiki")) <= 9
    assert program.pages("dewiki") == wiki.archive()


def test_five_pages_that_take_turns_to_change_are_each_written_alone(program, fake):
    titles = fake["dewiki"].grow(12)[-5:]
    program.fetch("dewiki")
    for title in titles:
        night(program, fake, title)
    assert [night(program, fake, title) for title in titles] == [[1]] * 5


def test_only_export_reads_the_html_of_unchanged_pages(program, fake, large):
    since = program.snapshots()[-1].snapshot_id
    title = large.titles()[-1]
    night(program, fake, title)
    for file in tables.data_files(program, "dewiki"):
        tables.flip(file, 1000)

    assert night(program, fake, title) == [1]
    for command in ["validate", "coverage", "completeness"]:
        program.run(command, "--wiki=dewiki")
    (change,) = map(json.loads, program.run("changes", "--since", since).stdout.splitlines())
    assert change["archive_path"] == key(title)
    assert program.json("export", "--out=out", "--match", f"{title[-7:]}$")["files"] == 1
    program.run("export", "--out=out", exits=1)


def test_a_new_label_reaches_the_rows_that_stay(backfilled):
    backfilled.fetch("dewiki", "--wiki-entry", "dewiki.dated = false")
    assert {row["dated"] for row in backfilled.rows("dewiki")} == {False}


def test_carried_files_outlive_the_snapshot_that_added_them(program, fake, large):
    night(program, fake, large.titles()[0])
    program.run("expire", "--older-than=0s")
    assert program.pages("dewiki") == large.archive()
    assert set(program.warehouse.rglob("*.parquet")) == tables.data_files(program, "dewiki")

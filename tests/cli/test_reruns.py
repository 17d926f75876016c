"""A rerun costs what changed."""

import random

import pyarrow.parquet
import pytest

from tests.fakewiki import faults
from tests.program import Program


def volatile(wiki):
    """enwiki's fixed title, and its newest page."""
    return {wiki.titles()[0], f"{wiki.prefix}2006/June"}


def test_an_unchanged_rerun_takes_six_requests_a_wiki_and_commits_nothing(program, fake, enwiki):
    program.run("fetch", "--all")
    before = program.table().metadata_location
    fake.heal()
    wikis = program.json("fetch", "--all")["wikis"]
    assert all(wiki["snapshot"] is None for wiki in wikis)
    assert program.table().metadata_location == before
    assert {request.title for request in fake.seen(api="rest", wiki="enwiki")} == volatile(enwiki)
    assert len(fake.requests) <= 6 * 25


def test_a_page_that_changes_with_the_date_alone_is_seen(backfilled, enwiki):
    for title in volatile(enwiki):
        enwiki.pages[title].html = enwiki.pages[title].html.replace("</body>", "another week</body>")
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_a_page_that_was_touched_but_is_the_same_is_fetched_once_and_changes_no_row(backfilled, fake, enwiki):
    title = enwiki.titles()[1]
    enwiki.touch(title)
    for _ in range(3):
        fake.tick()
        assert backfilled.fetch("enwiki")["snapshot"] is None
    assert len(fake.seen(title=title)) == 1


def test_a_template_edit_is_seen_after_the_wikis_clock_was_ahead_for_one_run(program, fake, enwiki):
    fake.tick(3600)
    program.fetch("enwiki")
    fake.tick(-3000)
    enwiki.touch(enwiki.titles()[1], "new")
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


@pytest.mark.parametrize("command", ["fetch", "validate"])
def test_an_unchanged_rerun_and_validate_read_no_html(backfilled, command):
    for path in backfilled.warehouse.rglob("*.parquet"):
        metadata = pyarrow.parquet.read_metadata(path)
        column = metadata.row_group(0).column(metadata.schema.names.index("content_body"))
        with open(path, "r+b") as file:
            file.seek(column.data_page_offset)
            file.write(b"\xff" * column.total_compressed_size)
    assert "enwiki" in backfilled.run(command, "--wiki", "enwiki").stdout


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda wiki, title: wiki.edit(title), id="an edit"),
        pytest.param(lambda wiki, title: wiki.touch(title, "new"), id="a template edit"),
        pytest.param(lambda wiki, title: wiki.edit(f"{title}2"), id="a new page"),
        pytest.param(lambda wiki, title: wiki.move(title, "Wikipedia:Elsewhere"), id="a move"),
    ],
)
def test_a_rerun_fetches_only_the_page_that_changed(backfilled, fake, enwiki, change):
    always = volatile(enwiki)
    change(enwiki, enwiki.titles()[1])
    backfilled.fetch("enwiki")
    assert len({request.title for request in fake.seen(api="rest")} & set(enwiki.titles()) - always) == 1
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_reused_rows_are_carried_over_unchanged(backfilled, enwiki):
    before = backfilled.rows("enwiki")
    enwiki.edit(enwiki.titles()[0])
    backfilled.fetch("enwiki")
    assert backfilled.rows("enwiki")[1:] == before[1:]


@pytest.mark.parametrize("skew", [-86_400, 0, 86_400])
def test_a_template_edit_during_a_fetch_is_seen_whatever_the_wikis_clock(program, fake, enwiki, skew):
    def answer_then_touch(honest):
        answer = honest()
        enwiki.touch(title, "new")
        return faults.stall(2)(lambda: answer)

    title = enwiki.titles()[1]
    fake.tick(skew)
    fake.script(answer_then_touch, title=title, times=1)
    program.fetch("enwiki")
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


def test_refetch_reuses_nothing_and_leaves_no_duplicate(backfilled, enwiki):
    assert backfilled.fetch("enwiki", "--refetch")["fetched"] == 6
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_a_rerun_touches_no_other_partition(backfilled):
    def dewiki_files():
        return [task.file.file_path for task in backfilled.table().scan("wiki_id = 'dewiki'").plan_files()]

    before = dewiki_files(), backfilled.rows("dewiki")
    assert backfilled.fetch("enwiki", "--refetch")["snapshot"]
    assert (dewiki_files(), backfilled.rows("dewiki")) == before


def test_dated_follows_the_configuration_on_reused_rows(program, fake):
    entry = '[bgwiki]\nstructure = "single_page"\ntitles = ["Уикипедия:Последни попълнения"]\ndated = false'
    program.fetch("bgwiki")
    (before,) = program.rows()
    assert program.fetch("bgwiki", "--wiki-entry", entry)["snapshot"]
    assert program.rows() == [before | {"dated": False}]


def test_host_follows_the_configuration_on_reused_rows(program, fake):
    entry = '[bgwiki]\nhost = "no.wikipedia.org"\nstructure = "single_page"\ntitles = ["Wikipedia:Visste du at"]'
    fake["nlwiki"].pages = fake["nowiki"].pages
    program.fetch("bgwiki", "--wiki-entry", entry)
    assert program.fetch("bgwiki", "--wiki-entry", entry.replace("no.", "nl."))["snapshot"]
    (row,) = program.rows()
    assert (row["host"], row["source_url"].split("/")[2]) == ("nl.wikipedia.org", "nl.wikipedia.org")


def disturb(fake, wiki, rng):
    """One random edit or fault."""
    title, new = rng.choice(wiki.titles()[1:]), f"{wiki.prefix}{rng.randrange(3000, 9999)}/May"
    failure = rng.choice([faults.refusal(413, "rest-resource-limit-exceeded"), faults.status(403), faults.cut()])
    edit = rng.choice(
        [
            lambda: wiki.edit(title),
            lambda: wiki.edit(new),
            lambda: wiki.touch(title, new) if title in wiki.pages else None,
            lambda: wiki.pages.pop(title, None),
            lambda: wiki.move(title, new) if title in wiki.pages else None,
            lambda: wiki.edit(title, redirect=wiki.titles()[0]),
        ]
    )
    rng.choice(
        [
            edit,
            edit,
            lambda: fake.script(faults.after(edit), api=rng.choice(["action", "rest"]), times=1),
            lambda: fake.script(failure, api="rest", skip=rng.randrange(2), times=1),
            lambda: fake.script(faults.refusal(404, "rest-nonexistent-title"), api="rest", times=1),
        ]
    )()


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edits_and_faults_one_clean_rerun_equals_a_fresh_backfill(program, fake, enwiki, tmp_path, seed):
    rng = random.Random(seed)
    enwiki.grow(20)
    for _ in range(8):
        for _ in range(rng.randrange(1, 5)):
            disturb(fake, enwiki, rng)
        flags = rng.choice([[], [], ["--refetch"], ["--allow-shrink"]])
        program.fetch("enwiki", "--concurrency", "1", *flags, exits=None)
        fake.heal()
        fake.tick(rng.choice([0, 600]))

    fresh = Program(tmp_path / "fresh", endpoint=fake.url)
    for run in (program, fresh):
        run.fetch("enwiki", "--allow-shrink")
    assert program.pages("enwiki") == fresh.pages("enwiki") == enwiki.archive()
    assert program.errors("enwiki") == fresh.errors("enwiki")

"""Rule 6: a rerun costs what changed."""

import random

import pyarrow.parquet
import pytest

from tests.fakewiki import faults
from tests.program import Program


def test_an_unchanged_rerun_fetches_no_page_and_makes_no_snapshot(program, fake):
    program.run("fetch", "--all")
    before = program.table().metadata_location
    fake.heal()
    wikis = program.json("fetch", "--all")["wikis"]
    assert all(wiki["reused"] == wiki["found"] and wiki["snapshot"] is None for wiki in wikis)
    assert program.table().metadata_location == before
    assert fake.seen(api="rest") == []
    assert len(fake.requests) <= 1900 / 25, "a full archive takes about 1,900 requests"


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
    change(enwiki, enwiki.titles()[1])
    backfilled.fetch("enwiki")
    assert len(fake.seen(api="rest")) == 1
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
    assert program.fetch("bgwiki", "--wiki-entry", entry)["reused"] == 1
    assert program.rows() == [before | {"dated": False}]


def test_host_follows_the_configuration_on_reused_rows(program, fake):
    entry = '[bgwiki]\nhost = "no.wikipedia.org"\nstructure = "single_page"\ntitles = ["Wikipedia:Visste du at"]'
    fake["nlwiki"].pages = fake["nowiki"].pages
    program.fetch("bgwiki", "--wiki-entry", entry)
    assert program.fetch("bgwiki", "--wiki-entry", entry.replace("no.", "nl."))["reused"] == 1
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

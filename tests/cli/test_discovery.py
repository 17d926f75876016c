"""Discovery is whole or it fails."""

import pytest

from tests.fakewiki import SAMPLES, WIKIS, faults, key


def is_listing(request):
    return "generator" in request.params


def test_fetch_all_stores_each_wikis_archive_and_nothing_else(program, fake):
    program.run("fetch", "--all")
    assert {name: program.pages(name) for name in WIKIS} == {name: fake[name].archive() for name in WIKIS}


def test_discover_names_what_fetch_would_fetch(program):
    wikis = program.json("discover")["wikis"]
    found = {wiki["wiki_id"]: sorted(page["archive_path"] for page in wiki["pages"]) for wiki in wikis}
    assert found == {name: sorted(map(key, sample.pages)) for name, sample in SAMPLES.items()}


def test_discover_writes_nothing_and_fetches_only_a_sample(program, fake, enwiki):
    enwiki.grow(100)
    program.run("discover")
    assert list(program.folder.iterdir()) == []
    assert len(fake.seen(api="rest", wiki="enwiki")) <= 10


def test_discover_tells_reused_from_changed_and_missing_pages(backfilled, enwiki):
    fixed, edited, *others, newest, may = enwiki.titles()
    enwiki.delete(fixed)
    enwiki.edit(edited)
    (wiki,) = backfilled.json("discover", "--wiki", "enwiki")["wikis"]
    actions = {page["archive_path"]: page["action"] for page in wiki["pages"]}
    assert actions == {key(title): "reuse" for title in [*others, may]} | {
        key(fixed): "missing",
        key(edited): "fetch",
        key(newest): "fetch",
    }


def test_discover_estimates_the_time_from_the_rate(program, enwiki):
    enwiki.grow(400)
    estimate = program.json("discover", "--wiki", "enwiki", "--rate", "20")
    assert 400 <= estimate["requests"] <= 410
    assert estimate["seconds"] >= 20


@pytest.mark.parametrize("wiki_id", ["enwiki", "arwiki"])
def test_continuation_is_followed_to_its_end(program, fake, wiki_id):
    fake[wiki_id].batch = 1
    program.fetch(wiki_id)
    assert program.pages(wiki_id) == fake[wiki_id].archive()


def test_an_empty_batch_that_continues_does_not_end_the_listing(program, fake, enwiki):
    empty = {"continue": {"gapcontinue": "A", "continue": "gapcontinue||"}}
    fake.script(faults.json_body(empty), when=is_listing, times=1)
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(faults.status(504), id="504 in plain text"),
        pytest.param(faults.api_error("internal_api_error_DBQueryError"), id="an error with status 200"),
        pytest.param(faults.maxlag(0), id="maxlag"),
        pytest.param(faults.answer(200, b"<html>Sign in</html>"), id="not JSON"),
        pytest.param(faults.json_body({"continue": {"gapcontinue": "A", "continue": "||"}}), id="endless continuation"),
    ],
)
def test_a_listing_that_fails_halfway_exits_75_and_changes_nothing(backfilled, fake, enwiki, fault):
    before = backfilled.snapshots()
    enwiki.edit(enwiki.titles()[1])
    enwiki.batch = 3
    fake.script(fault, when=is_listing, skip=1)
    assert backfilled.fetch("enwiki", exits=75)["error"]
    assert backfilled.snapshots() == before


@pytest.mark.parametrize("wiki_id", ["enwiki", "arwiki"], ids=["prefix", "category"])
def test_a_structure_that_matches_nothing_exits_1_and_loses_nothing(program, fake, wiki_id):
    program.fetch(wiki_id)
    before = program.snapshots()
    for title in set(fake[wiki_id].titles()) - set(WIKIS[wiki_id].get("titles", [])):
        fake[wiki_id].delete(title)
    program.fetch(wiki_id, exits=1)
    assert program.snapshots() == before


def test_a_prefix_that_is_only_an_addition_may_be_empty(program, fake):
    entry = '[bgwiki]\nstructure = "single_page"\ntitles = ["Уикипедия:Последни попълнения"]\nprefix = "Project:None/"'
    program.fetch("bgwiki", "--wiki-entry", entry)
    assert program.pages("bgwiki") == fake["bgwiki"].archive()


def test_a_missing_fixed_title_is_an_error_row_with_status_404(program, enwiki):
    fixed = enwiki.titles()[0]
    enwiki.delete(fixed)
    assert program.fetch("enwiki")["failed"] == 1
    assert program.errors("enwiki") == {key(fixed): 404}


def test_over_50_long_redirects_stand_for_their_targets(program, fake):
    ruwiki = fake["ruwiki"]
    for number in range(60):
        old = f"{ruwiki.prefix}2020 {'я' * 80} {number}"
        ruwiki.edit(old)
        ruwiki.move(old, f"Проект:Новый архив/{number}")
    program.fetch("ruwiki")
    assert program.pages("ruwiki") == ruwiki.archive()


def test_a_page_moved_during_the_listing_is_one_row(program, fake, enwiki):
    enwiki.batch = 3
    move = faults.after(lambda: enwiki.move(enwiki.titles()[1], f"{enwiki.prefix}2030/May"))
    fake.script(move, when=is_listing, skip=1, times=1)
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


def test_a_page_moved_between_listing_and_fetching_is_stored_under_its_new_title(program, fake, enwiki):
    title = enwiki.titles()[1]
    fake.script(faults.after(lambda: enwiki.move(title, "Wikipedia:Elsewhere")), title=title, times=1)
    program.fetch("enwiki")
    assert (program.pages("enwiki"), program.errors("enwiki")) == (enwiki.archive(), {})


def test_a_page_that_turns_into_a_redirect_to_a_reused_page_is_one_row(backfilled, fake, enwiki):
    _, title, target, *_ = enwiki.titles()
    enwiki.edit(title)
    fake.script(faults.after(lambda: enwiki.edit(title, redirect=target)), title=title, times=1)
    backfilled.fetch("enwiki", exits=75)
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_the_stub_of_a_double_redirect_is_never_stored(program, fake, enwiki):
    def move_twice():
        enwiki.move(title, "Wikipedia:Halfway")
        enwiki.move("Wikipedia:Halfway", "Wikipedia:Elsewhere")

    title = enwiki.titles()[1]
    fake.script(faults.after(move_twice), title=title, times=1)
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


def test_a_listed_redirect_loop_is_an_error_row(program, enwiki):
    one, other = f"{enwiki.prefix}2030/May", "Wikipedia:Loop"
    enwiki.edit(one, redirect=other)
    enwiki.edit(other, redirect=one)
    program.fetch("enwiki")
    assert (program.pages("enwiki"), list(program.errors("enwiki"))) == (enwiki.archive(), [key(one)])


def test_a_wiki_of_over_20000_pages_is_refused_before_any_is_fetched(program, fake, enwiki):
    for number in range(20_001 - 6):
        enwiki.edit(f"{enwiki.prefix}2030/{number}")
    enwiki.batch = 5000
    assert "20000" in program.fetch("enwiki", exits=1)["error"].replace(",", "")
    assert fake.seen(api="rest") == []

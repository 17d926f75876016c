"""Rules 4 and 5: a run never makes the table worse, and never shrinks it in silence."""

import pytest

from tests.fakewiki import burst, faults

REFUSED = faults.refusal(413, "rest-resource-limit-exceeded")


def backfill(program, fake, pages):
    """Fetches an enwiki of that many pages, and returns their titles."""
    titles = fake["enwiki"].grow(pages)
    program.fetch("enwiki")
    fake.tick()
    fake.heal()
    return titles


@pytest.mark.parametrize("fault", [faults.status(500), REFUSED], ids=["passing", "lasting"])
def test_a_failed_page_keeps_its_good_row(program, fake, enwiki, fault):
    _, failing, edited, *_ = backfill(program, fake, 21)
    before = program.rows("enwiki")[1]
    enwiki.edit(failing)
    enwiki.edit(edited)
    fake.script(fault, title=failing)
    report = program.fetch("enwiki")
    assert (report["fetched"], report["reused"], report["kept"]) == (1, 19, 1)
    assert program.rows("enwiki")[1] == before


def test_a_page_that_is_gone_when_fetched_loses_its_good_row(backfilled, fake, enwiki):
    title = enwiki.titles()[1]
    enwiki.edit(title)
    fake.script(faults.after(lambda: enwiki.delete(title)), title=title, times=1)
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_a_page_that_has_left_the_archive_leaves_the_table(backfilled, enwiki):
    enwiki.delete(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    assert (backfilled.pages("enwiki"), backfilled.errors("enwiki")) == (enwiki.archive(), {})


def test_exactly_5_percent_of_passing_failures_exit_75(program, fake, enwiki):
    fake.script(faults.status(500), title=enwiki.grow(20)[3])
    assert program.fetch("enwiki", exits=75)["snapshot"]


def test_a_wiki_left_with_no_good_row_exits_1(program, fake):
    fake.script(REFUSED, api="rest")
    assert program.fetch("enwiki", exits=1)["failed"] == 6


def test_an_outage_is_given_up_after_5_pages_and_the_retry_fetches_only_what_is_missing(program, fake, enwiki):
    titles = enwiki.grow(60)
    fake.script(faults.status(503), api="rest", skip=10)
    report = program.fetch("enwiki", "--rate", "30", "--concurrency", "5", exits=75)
    assert (report["fetched"], report["failed"]) == (10, 50)
    assert 5 <= len({request.title for request in fake.seen(status=503)}) <= 15, "five, and those in flight by then"
    assert burst(fake.requests, rate=30) <= 1 + 5

    missing = set(titles) - {request.title for request in fake.seen(status=200)}
    fake.heal()
    program.fetch("enwiki")
    assert sorted(request.title for request in fake.seen(api="rest")) == sorted(missing)
    assert program.pages("enwiki") == enwiki.archive()


def test_an_outage_during_a_refetch_leaves_every_row(program, fake):
    backfill(program, fake, 20)
    before = program.rows()
    fake.script(faults.status(503), api="rest")
    assert program.fetch("enwiki", "--refetch", "--concurrency", "5", exits=75)["kept"] == 20
    assert program.rows() == before


@pytest.mark.parametrize("had_good_rows", [False, True])
def test_pages_that_failed_last_time_starve_no_others(program, fake, enwiki, had_good_rows):
    titles = backfill(program, fake, 16) if had_good_rows else enwiki.grow(16)
    for title in titles:
        enwiki.edit(title)
    fake.tick()
    fake.script(faults.status(500), api="rest")
    program.fetch("enwiki", "--concurrency", "5", exits=75)
    first_five = list(dict.fromkeys(request.title for request in fake.seen(api="rest")))[:5]

    fake.heal()
    program.fetch("enwiki", "--concurrency", "1")
    assert not set(first_five) & {request.title for request in fake.seen(api="rest")[:5]}


def test_an_error_row_that_fails_the_same_way_stays_as_it_is(program, fake, enwiki):
    fake.script(REFUSED, title=enwiki.titles()[1])
    enwiki.delete(enwiki.titles()[0])
    program.fetch("enwiki")
    before = program.rows()
    fake.tick()
    assert program.fetch("enwiki")["snapshot"] is None
    assert program.rows() == before


@pytest.mark.parametrize(("pages", "lost", "exits"), [(30, 3, 0), (30, 4, 1), (6, 2, 0), (6, 3, 1)])
def test_shrinking_by_over_10_percent_and_over_2_pages_commits_nothing(program, fake, enwiki, pages, lost, exits):
    for title in backfill(program, fake, pages)[-lost:]:
        enwiki.delete(title)
    report = program.fetch("enwiki", exits=exits)
    assert len(program.pages("enwiki")) == (pages if exits else pages - lost)
    assert ("--allow-shrink" in (report["error"] or "")) == bool(exits)


def test_pages_that_are_gone_when_fetched_count_as_shrinking(backfilled, fake):
    before = backfilled.snapshots()
    fake.script(faults.refusal(404, "rest-nonexistent-title"), api="rest", times=3)
    backfilled.fetch("enwiki", "--refetch", exits=1)
    assert backfilled.snapshots() == before


def test_a_moved_page_that_fails_keeps_the_row_of_its_old_title(backfilled, fake, enwiki):
    before = backfilled.pages("enwiki")
    for number, title in enumerate(enwiki.titles()[1:]):
        enwiki.move(title, f"Wikipedia:New archive/{number}")
    fake.script(REFUSED, api="rest")
    assert backfilled.fetch("enwiki")["kept"] == 5
    assert backfilled.pages("enwiki") == before


@pytest.mark.parametrize(("flags", "env"), [(["--allow-shrink"], {}), ([], {"DYK_ALLOW_SHRINK": "true"})])
def test_allow_shrink_lets_it_shrink(backfilled, enwiki, flags, env):
    for title in enwiki.titles()[2:]:
        enwiki.delete(title)
    backfilled.fetch("enwiki", *flags, env=env)
    assert backfilled.pages("enwiki") == enwiki.archive()

"""A run never makes the table worse, and never shrinks it in silence."""

import json
import signal

import pytest

from tests.cli import tables
from tests.fakewiki import burst, faults, key, parsoid
from tests.fakewiki.answer import json_answer
from tests.program import finish

REFUSED = faults.refusal(413, "rest-resource-limit-exceeded")
# The fixed title, the newest page, and the one that the audit reads.
ALSO_READ = {f"Wikipedia:Did you know archive{rest}" for rest in ("", "/2006/June", "/Header")}


def backfill(program, fake, pages):
    """Fetches an enwiki of that many pages, and returns their titles."""
    titles = fake["enwiki"].grow(pages)
    program.fetch("enwiki")
    fake.tick()
    fake.heal()
    return titles


@pytest.mark.parametrize("fault", [faults.status(500), REFUSED], ids=["transient", "permanent"])
def test_a_failed_page_keeps_its_good_row(program, fake, enwiki, fault):
    _, failing, edited, *_ = backfill(program, fake, 21)
    before = program.rows("enwiki")[1]
    enwiki.edit(failing)
    enwiki.edit(edited)
    fake.script(fault, title=failing)
    assert program.fetch("enwiki", exits=None)["kept"] == 1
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


def test_exactly_5_percent_of_transient_failures_exit_75(program, fake, enwiki):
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
    assert missing <= {request.title for request in fake.seen(api="rest")} <= missing | ALSO_READ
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


def test_pages_that_are_gone_when_fetched_count_as_shrinking(backfilled, fake, enwiki):
    before = backfilled.snapshots()
    fake.script(faults.after(lambda: [enwiki.delete(title) for title in enwiki.titles()[3:]]), api="rest", times=1)
    backfilled.fetch("enwiki", "--refetch", "--concurrency", "1", exits=1)
    assert backfilled.snapshots() == before


def test_a_moved_page_that_fails_keeps_the_row_of_its_old_title(backfilled, fake, enwiki):
    before = backfilled.pages("enwiki")
    for number, title in enumerate(enwiki.titles()[1:]):
        enwiki.move(title, f"Wikipedia:New archive/{number}")
    fake.script(REFUSED, api="rest")
    assert backfilled.fetch("enwiki")["kept"] == 6
    assert backfilled.pages("enwiki") == before


@pytest.mark.parametrize(("flags", "env"), [(["--allow-shrink"], {}), ([], {"DYK_ALLOW_SHRINK": "true"})])
def test_allow_shrink_lets_it_shrink(backfilled, enwiki, flags, env):
    for title in enwiki.titles()[2:]:
        enwiki.delete(title)
    backfilled.fetch("enwiki", *flags, env=env)
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_pages_that_one_listing_lacks_keep_their_rows(program, fake, enwiki):
    def short_listing(honest):
        answer = json.loads(honest().body)
        answer["query"]["pages"] = answer["query"]["pages"][20:]
        return json_answer(answer)

    backfill(program, fake, 200)
    fake.script(short_listing, when=lambda request: "generator" in request.params, times=1)
    assert program.fetch("enwiki")["removed"] == []
    assert program.pages("enwiki") == enwiki.archive()


def test_small_losses_add_up_and_each_page_that_leaves_is_named(program, fake, enwiki):
    titles = backfill(program, fake, 50)
    for title in titles[-4:]:
        enwiki.delete(title)
    removed = program.fetch("enwiki")["removed"]
    assert removed == [{"archive_path": key(title), "reason": "gone"} for title in titles[-4:]]
    for title in titles[-8:-4]:
        enwiki.delete(title)
    assert "from 50" in program.fetch("enwiki", exits=1)["error"]
    program.fetch("enwiki", "--allow-shrink")
    enwiki.delete(titles[-9])
    assert len(program.fetch("enwiki")["removed"]) == 1


def test_an_entry_that_drops_a_page_that_exists_is_refused_unless_it_excludes_it(backfilled, enwiki):
    fixed = enwiki.titles()[0]
    assert key(fixed) in backfilled.fetch("enwiki", "--wiki-entry", "enwiki.titles = []", exits=1)["error"]
    assert backfilled.pages("enwiki") == enwiki.archive()
    report = backfilled.fetch("enwiki", "--wiki-entry", f'enwiki.exclude = ["{fixed}"]')
    assert report["removed"] == [{"archive_path": key(fixed), "reason": "excluded"}]


@pytest.mark.parametrize("vandalism", [{"body": ""}, {"body": parsoid.facts("others", 40)}, {"redirect": "Dog"}])
def test_only_the_page_that_lost_its_facts_is_held_back(program, fake, enwiki, vandalism):
    _, vandalized, edited, *_ = enwiki.titles()
    enwiki.edit("Dog", decoy=True)
    enwiki.edit(vandalized, parsoid.facts("a month", 40))
    program.fetch("enwiki")
    expected = enwiki.archive()
    enwiki.edit(vandalized, **vandalism)
    enwiki.edit(edited)
    assert key(vandalized) in program.fetch("enwiki", exits=1)["error"]
    assert program.pages("enwiki") == expected | {key(edited): enwiki.archive()[key(edited)]}
    program.fetch("enwiki", "--allow-shrink")
    assert program.pages("enwiki") == enwiki.archive()


def test_a_blanked_page_is_held_back_wherever_it_lies_in_a_large_wiki_that_changed_whole(program, fake, enwiki):
    bodies = {title: tables.facts(1_000_000, title) for title in sorted(enwiki.grow(36))}
    for title, body in bodies.items():
        enwiki.edit(title, body)
    program.fetch("enwiki")
    blanked = list(bodies)[::7]
    for title, body in bodies.items():
        enwiki.edit(title, "" if title in blanked else f"{body}<p>More.</p>")
    failures = program.fetch("enwiki", exits=1)["failures"]
    assert sorted(failure["archive_path"] for failure in failures) == sorted(map(key, blanked))


@pytest.mark.parametrize("nights", [1, 2])
def test_facts_that_move_to_another_page_are_no_loss(program, enwiki, nights):
    root, month = enwiki.titles()[0], parsoid.facts("a month", 40)
    enwiki.edit(root, month)
    program.fetch("enwiki")
    enwiki.edit(f"{enwiki.prefix}2030/May", month)
    if nights == 2:
        program.fetch("enwiki")
    enwiki.edit(root, "")
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


def test_a_rerun_whose_every_edited_page_fails_exits_75(program, fake, enwiki):
    for title in backfill(program, fake, 100)[1:3]:
        enwiki.edit(title)
        fake.script(faults.status(503), title=title)
    assert program.fetch("enwiki", exits=75)["kept"] == 2


def test_an_interrupted_run_counts_what_it_fetched_and_what_it_never_tried(program, fake, enwiki):
    enwiki.grow(40)
    fake.script(faults.stall(60), api="rest", skip=10)
    process = program.start("fetch", "--wiki", "enwiki", "--concurrency", "1", "--json")
    fake.wait_for(11, api="rest")
    process.send_signal(signal.SIGINT)
    (report,) = json.loads(finish(process, exits=130).stdout)["wikis"]
    assert (report["fetched"], report["failed"], report["untried"]) == (10, 0, 30)

"""`completeness` compares the table with the wikis' listings."""

from datetime import UTC, datetime

import pytest

from tests.fakewiki import FakeWikis, faults, key

BOTH = ["--wiki", "enwiki", "--wiki", "dewiki"]  # ten pages


@pytest.fixture
def gateway():
    """Takes any push. The tests against real servers check what a real Pushgateway makes of it."""
    with FakeWikis() as server:
        server.script(faults.answer(200))
        yield server


def test_a_fresh_table_is_complete_without_fetching_a_page(backfilled, fake, enwiki):
    report = backfilled.json("completeness", *BOTH)
    size = sum(len(html.encode()) for _, html in enwiki.archive().values())
    held = {wiki["wiki_id"]: (wiki["listed"], wiki["held"], wiki["bytes"]) for wiki in report["wikis"]}
    assert (report["ratio"], held["enwiki"], fake.seen(api="rest")) == (1, (6, 6, size), [])


def test_it_names_what_is_missing_or_stale(backfilled, enwiki):
    fixed, edited, touched, deleted, *_ = enwiki.titles()
    new = enwiki.grow(7)[-1]
    enwiki.delete(fixed)
    enwiki.edit(edited)
    enwiki.touch(touched, "the same revision")
    enwiki.delete(deleted)
    (wiki,) = backfilled.json("completeness", "--wiki", "enwiki", exits=1)["wikis"]
    assert (sorted(wiki["missing"]), wiki["stale"], wiki["ratio"]) == ([key(fixed), key(new)], [key(edited)], 3 / 6)


def test_an_error_row_is_not_held(program, fake, enwiki):
    title = enwiki.titles()[1]
    fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=title)
    program.fetch("enwiki")
    assert key(title) in program.run("completeness", "--wiki", "enwiki", exits=1).stdout


@pytest.mark.parametrize(("least", "exits"), [("0.9", 0), ("0.901", 1)])
def test_the_whole_must_reach_the_minimum(backfilled, enwiki, least, exits):
    enwiki.edit(enwiki.titles()[1])
    assert backfilled.json("completeness", *BOTH, "--min", least, exits=exits)["ratio"] == 0.9


def test_a_wiki_that_holds_nothing_exits_1_whatever_the_minimum(backfilled):
    assert not backfilled.json("completeness", *BOTH, "--wiki", "bgwiki", "--min", "0", exits=1)["passed"]


def test_a_wiki_that_cannot_be_listed_exits_75(backfilled, fake):
    fake.script(faults.status(503), wiki="dewiki")
    report = backfilled.json("completeness", *BOTH, exits=75)
    assert {wiki["wiki_id"]: bool(wiki["error"]) for wiki in report["wikis"]} == {"enwiki": False, "dewiki": True}


def test_without_a_gateway_it_writes_nothing(backfilled):
    before = backfilled.table().metadata_location
    backfilled.run("completeness", *BOTH)
    assert backfilled.table().metadata_location == before


@pytest.mark.parametrize(("least", "under"), [("0.5", 3), ("0.995", 4)])
def test_the_counters_step_once_a_utc_day(backfilled, enwiki, gateway, least, under):
    backfilled.run("fetch", "--all")
    past = {"last-day": "2020-01-01", "last-day-under": "2020-01-01", "days-checked": "7", "days-under": "3"}
    with backfilled.table().transaction() as change:
        change.set_properties({f"dyk.completeness.{name}": value for name, value in past.items()})
    enwiki.edit(enwiki.titles()[1])
    first_day = datetime.now(UTC).date()
    for _ in range(3):
        backfilled.run("completeness", "--min", least, "--pushgateway", gateway.url, exits=under - 3)
    midnights = (datetime.now(UTC).date() - first_day).days
    properties = backfilled.table().properties
    assert 8 <= int(properties["dyk.completeness.days-checked"]) <= 8 + midnights
    assert under <= int(properties["dyk.completeness.days-under"]) <= under + midnights
    assert len(backfilled.snapshots()) == 25


def test_a_wiki_that_refuses_the_listing_counts_no_day_and_pushes_no_overall_share(backfilled, fake, gateway):
    backfilled.run("fetch", "--all")
    fake.script(faults.status(403), wiki="dewiki")
    backfilled.run("completeness", "--pushgateway", gateway.url, exits=1)
    assert all("/wiki_id/" in request.target and "dewiki" not in request.target for request in gateway.requests)
    assert "dyk.completeness.days-checked" not in backfilled.table().properties


def test_a_suspect_wiki_makes_a_bad_day(program, enwiki, gateway):
    enwiki.edit(f"{enwiki.prefix}Archive 2030")
    program.run("fetch", "--all", exits=1)
    assert "enwiki is suspect" in program.run("completeness", "--pushgateway", gateway.url, exits=1).stderr
    assert program.table().properties["dyk.completeness.days-under"] == "1"


def test_a_check_of_some_wikis_counts_no_day(backfilled, gateway):
    backfilled.run("completeness", *BOTH, "--pushgateway", gateway.url)
    assert gateway.requests and "dyk.completeness.days-checked" not in backfilled.table().properties

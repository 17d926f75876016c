"""Rule 3: one page never fails the wiki. Also the limits on one request."""

import itertools

import pytest

from tests.fakewiki import FakeWikis, burst, faults, key, rest_api
from tests.fakewiki.answer import timestamp

PASSING = {
    "429": (faults.status(429, retry_after=1), 429),
    "500": (faults.refusal(500, "rest-internal-error"), 500),
    "504 in plain text": (faults.status(504), 504),
    "no answer": (faults.hang_up(), None),
    "half a body": (faults.cut(), 200),
    "not JSON": (faults.answer(200, b"<html>Sign in</html>"), 200),
    "JSON without the page": (faults.json_body({"id": 1}), 200),
    "empty HTML": (faults.json_body({"key": "A", "latest": {"id": 1, "timestamp": timestamp(0)}, "html": ""}), 200),
    "broken gzip": (faults.answer(200, b"\x1f\x8b broken", {"Content-Encoding": "gzip"}), 200),
}
LASTING = {
    "400": (faults.refusal(400, "rest-html-backend-error"), 400),
    "403": (faults.refusal(403, "rest-permission-denied-title"), 403),
    "413": (faults.refusal(413, "rest-resource-limit-exceeded"), 413),
    "a body of over 64 MiB": (faults.gzip_bomb(64.001), 200),
    "a plain body of over 64 MiB": (faults.answer(200, headers={"Content-Length": 2**26 + 1}), 200),
    "a redirect to no page": (faults.answer(307), 307),
}


@pytest.fixture
def title(enwiki):
    """One page of 21, which is under 5%."""
    return enwiki.grow(21)[3]


def test_a_request_that_stalls_or_drips_is_given_up_after_65_seconds(program, fake, enwiki):
    _, stalled, dripping, *_ = enwiki.titles()
    fake.script(faults.stall(200), title=stalled, times=1)
    fake.script(faults.drip(1), title=dripping, times=1)
    program.fetch("enwiki")
    for title in (stalled, dripping):
        first, second = fake.seen(title=title)
        assert second.at - first.at >= 60
    assert program.pages("enwiki") == enwiki.archive()


@pytest.mark.parametrize(("fault", "status"), PASSING.values(), ids=PASSING)
def test_a_passing_failure_gets_4_paced_attempts_and_then_an_error_row(program, fake, title, fault, status):
    fake.script(fault, title=title)
    report = program.fetch("enwiki", "--rate", "20")
    assert (report["fetched"], [failure["archive_path"] for failure in report["failures"]]) == (20, [key(title)])
    assert program.errors("enwiki") == {key(title): status}
    assert len(fake.seen(title=title)) == 4
    assert burst(fake.requests, rate=20) <= 1 + 3


def test_attempts_back_off_and_the_fourth_can_succeed(program, fake, enwiki, title):
    fake.script(faults.status(503), title=title, times=3)
    program.fetch("enwiki")
    gaps = [later.at - earlier.at for earlier, later in itertools.pairwise(fake.seen(title=title))]
    assert all(gap >= least for gap, least in zip(gaps, [0.5, 1, 2], strict=True)), gaps
    assert program.pages("enwiki") == enwiki.archive()


def test_a_page_keeps_its_place_while_it_backs_off(program, fake):
    fake.script(faults.status(503), api="rest", times=1)
    program.fetch("enwiki", "--concurrency", "1")
    first, second, *_ = fake.seen(api="rest")
    assert second.title == first.title


@pytest.mark.parametrize(("fault", "status"), LASTING.values(), ids=LASTING)
def test_a_lasting_failure_gets_one_attempt_and_an_error_row(program, fake, enwiki, fault, status):
    title = enwiki.titles()[1]
    fake.script(fault, title=title)
    assert program.fetch("enwiki")["fetched"] == 5
    assert program.errors("enwiki") == {key(title): status}
    assert len(fake.seen(title=title)) == 1


def test_a_body_of_exactly_64_mib_is_stored(program, fake):
    fake.script(faults.gzip_bomb(64), api="rest")
    program.fetch("bgwiki")
    assert program.pages("bgwiki") == fake["bgwiki"].archive()


@pytest.mark.parametrize(("hops", "failed"), [(5, 0), (6, 1)])
def test_a_page_may_redirect_5_times(program, fake, enwiki, hops, failed):
    chain = [enwiki.titles()[1], *(f"Hop {number}" for number in range(hops))]
    enwiki.edit(chain[-1])
    for start, end in itertools.pairwise(chain):
        fake.script(faults.redirect(rest_api.path(end)), title=start)
    assert program.fetch("enwiki")["failed"] == failed


@pytest.mark.parametrize("origin", ["{other}", "//127.0.0.1:{port}"])
@pytest.mark.parametrize("api", ["action", "rest"])
def test_a_redirect_never_leaves_the_wiki(program, fake, enwiki, api, origin):
    with FakeWikis() as other:
        location = origin.format(other=other.url, port=other.port) + rest_api.path(enwiki.titles()[0])
        fake.script(faults.redirect(location), api=api)
        program.fetch("enwiki", exits=1)
        assert other.requests == []
    assert fake.seen(wiki="enwiki") == fake.requests


@pytest.mark.parametrize("api", ["action", "rest"])
@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_gateways_refusal_stops_the_wiki_without_a_commit(program, fake, enwiki, api, status):
    enwiki.grow(30)
    fake.script(faults.status(status), api=api, skip=1)
    assert str(status) in program.fetch("enwiki", exits=1)["error"]
    assert program.snapshots() == []
    assert len(fake.seen(status=status)) < 10, "the other pages must not be tried"


def test_a_404_for_the_route_is_not_taken_for_a_page_that_is_gone(backfilled, fake):
    before = backfilled.snapshots()
    fake.script(faults.refusal(404, "rest-no-match"), api="rest")
    backfilled.fetch("enwiki", "--refetch", "--allow-shrink", exits=1)
    assert backfilled.snapshots() == before


def test_an_endpoint_that_refuses_connections_exits_75(program, refusing_url):
    assert "enwiki" in program.run("fetch", "--wiki", "enwiki", "--endpoint", refusing_url, exits=75).stderr


def test_a_page_with_an_omitted_template_is_stored_and_named(program, enwiki):
    title = enwiki.titles()[1]
    enwiki.edit(title, "<!-- WARNING: template omitted, post-expand include size too large -->")
    assert program.fetch("enwiki")["incomplete"] == [key(title)]
    assert program.pages("enwiki") == enwiki.archive()


def test_one_wikis_failure_stops_no_other_and_75_outranks_1(program, fake, enwiki):
    fake.script(faults.status(503), wiki="dewiki")
    fake.script(faults.status(403), wiki="frwiki")
    wikis = program.json("fetch", "--wiki", "dewiki", "--wiki", "frwiki", "--wiki", "enwiki", exits=75)["wikis"]
    assert {wiki["wiki_id"]: wiki["exit_code"] for wiki in wikis} == {"dewiki": 75, "frwiki": 1, "enwiki": 0}
    assert program.pages("enwiki") == enwiki.archive()

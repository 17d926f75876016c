"""One page never fails the wiki. Also the limits on one request."""

import itertools
import json

import pytest

from tests.fakewiki import FakeWikis, burst, faults, key, parsoid, rest_api
from tests.fakewiki.answer import json_answer, timestamp


def altered(change):
    def fault(honest):
        page = json.loads(honest().body)
        change(page)
        return json_answer(page)

    return fault


TRANSIENT = {
    "429": (faults.status(429, retry_after=1), 429),
    "500": (faults.refusal(500, "rest-internal-error"), 500),
    "504 in plain text": (faults.status(504), 504),
    "no answer": (faults.hang_up(), None),
    "half a body": (faults.cut(), 200),
    "not JSON": (faults.answer(200, b"<html>Sign in</html>"), 200),
    "JSON without the page": (faults.json_body({"id": 1}), 200),
    "empty HTML": (faults.json_body({"key": "A", "latest": {"id": 1, "timestamp": timestamp(0)}, "html": ""}), 200),
    "HTML that is cut in half": (altered(lambda page: page.update(html=page["html"][:90])), 200),
    "an older revision than the listed one": (altered(lambda page: page["latest"].update(id=1)), 200),
    "another page": (altered(lambda page: page.update(id=99_999, key="Dog")), 200),
    "404 for a page that exists": (faults.refusal(404, "rest-nonexistent-title"), 404),
    "broken gzip": (faults.answer(200, b"\x1f\x8b broken", {"Content-Encoding": "gzip"}), 200),
}
PERMANENT = {
    "400": (faults.refusal(400, "rest-html-backend-error"), 400),
    "403": (faults.refusal(403, "rest-permission-denied-title"), 403),
    "413": (faults.refusal(413, "rest-resource-limit-exceeded"), 413),
    "a body of over 64 MiB": (faults.gzip_bomb(64.001), 200),
    "a plain body of over 64 MiB": (faults.answer(200, headers={"Content-Length": 2**26 + 1}), 200),
    "a gateway's 404": (faults.status(404), 404),
    "a gateway's 403": (faults.status(403), 403),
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


@pytest.mark.parametrize(("fault", "status"), TRANSIENT.values(), ids=TRANSIENT)
def test_a_transient_failure_gets_4_paced_attempts_and_then_an_error_row(program, fake, title, fault, status):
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


@pytest.mark.parametrize(("fault", "status"), PERMANENT.values(), ids=PERMANENT)
def test_a_permanent_failure_gets_one_attempt_and_an_error_row(program, fake, enwiki, fault, status):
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
    enwiki.pages[chain[-1]] = enwiki.pages[chain[0]]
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
    fake.script(faults.status(status), api=api)
    assert str(status) in program.fetch("enwiki", exits=1)["error"]
    assert program.snapshots() == []
    assert len(fake.seen(status=status)) < 10, "the other pages must not be tried"


def test_a_404_for_the_route_is_not_taken_for_a_page_that_is_gone(backfilled, fake):
    before = backfilled.snapshots()
    fake.script(faults.refusal(404, "rest-no-match"), api="rest")
    backfilled.fetch("enwiki", "--refetch", "--allow-shrink", exits=1)
    assert backfilled.snapshots() == before


def test_a_block_in_the_middle_of_a_wiki_exits_1_and_keeps_what_was_fetched(program, fake, enwiki):
    enwiki.grow(30)
    fake.script(faults.status(403), api="rest", skip=10)
    assert "403" in program.fetch("enwiki", exits=1)["error"]
    assert len(program.pages("enwiki")) == 10


def test_a_neighbour_is_asked_when_the_only_page_to_fetch_is_refused(backfilled, fake):
    fake.script(faults.status(404), title=fake["dewiki"].titles()[-1])
    assert backfilled.fetch("dewiki")["kept"] == 1


def test_an_endpoint_that_is_down_is_named_and_tried_for_only_a_few_wikis(program, refusing_url):
    log = program.run("fetch", "--all", "--endpoint", refusing_url, exits=75).stderr
    assert refusing_url in log.splitlines()[-1]
    assert log.count("trying again") <= 3 * 3


def test_maxlag_is_waited_out_for_longer_than_four_attempts(program, fake, enwiki):
    fake.script(faults.maxlag(0), api="action", times=9)
    program.fetch("enwiki")
    assert program.pages("enwiki") == enwiki.archive()


def test_a_php_error_from_the_action_api_is_quoted(program, fake):
    fake.script(faults.answer(200, b"<br />\n<b>Fatal error</b>: Allowed memory size exhausted"), api="action")
    assert "Allowed memory size" in program.fetch("enwiki", exits=75)["error"]


def test_an_omitted_page_is_a_row_of_its_own_for_as_long_as_it_is_omitted(program, fake, enwiki):
    title, week = enwiki.titles()[1], "Template:Week 52"
    enwiki.edit(week)
    enwiki.edit(title, parsoid.facts("the first weeks") + parsoid.omitted(week))
    for _ in range(2):
        assert program.fetch("enwiki")["incomplete"] == [key(title)]
        assert program.pages("enwiki") == enwiki.archive()
    enwiki.edit(title)
    assert program.fetch("enwiki")["removed"] == [{"archive_path": key(week), "reason": "no_longer_omitted"}]


def test_one_wikis_failure_stops_no_other_and_75_outranks_1(program, fake, enwiki):
    fake.script(faults.status(503), wiki="dewiki")
    fake.script(faults.status(403), wiki="frwiki")
    wikis = program.json("fetch", "--wiki", "dewiki", "--wiki", "frwiki", "--wiki", "enwiki", exits=75)["wikis"]
    assert {wiki["wiki_id"]: wiki["exit_code"] for wiki in wikis} == {"dewiki": 75, "frwiki": 1, "enwiki": 0}
    assert program.pages("enwiki") == enwiki.archive()

"""Every request is paced. Each bound holds however slow the machine is."""

import time
from email.utils import formatdate

import pytest

from tests.fakewiki import burst, faults, most_in_flight


@pytest.mark.parametrize(
    ("flags", "rate"),
    [([], 3), (["--rate", "1.5"], 1.5), (["--rate", "12"], 12)],
    ids=["the default", "a fraction", "faster"],
)
def test_requests_come_no_faster_than_the_rate(program, fake, flags, rate):
    started = time.time()
    program.fetch("enwiki", *flags, env={"DYK_RATE": None})
    assert fake.requests[-1].at - started >= (len(fake.requests) - 1) / rate


def test_all_wikis_and_both_apis_share_one_rate(program, fake):
    program.run("fetch", "--all", "--rate", "25")
    assert burst(fake.requests, rate=25) <= 1 + 3


def test_retries_and_redirects_are_paced(program, fake, enwiki):
    for number, title in enumerate(enwiki.titles()[1:]):
        enwiki.pages[f"Moved {number}"] = enwiki.pages[title]
        fake.script(faults.status(503), title=title, times=1)
        fake.script(faults.redirect(f"/w/rest.php/v1/page/moved%20{number}/with_html"), title=title)
    started = time.time()
    program.fetch("enwiki", "--rate", "4", "--concurrency", "6")
    assert len(fake.seen(api="rest")) >= 1 + 5 * 4
    assert fake.requests[-1].at - started >= (len(fake.requests) - 1) / 4


def test_a_pause_earns_no_burst(program, fake, enwiki):
    enwiki.grow(25)
    fake.script(faults.status(429, retry_after=2), api="rest", times=1)
    program.fetch("enwiki", "--rate", "10")
    assert burst(fake.requests, rate=10) <= 1 + 3


@pytest.mark.parametrize(
    ("api", "fault", "seconds"),
    [
        pytest.param("rest", faults.status(429, retry_after=3), 3, id="429"),
        pytest.param("rest", faults.status(429), 5, id="429 without Retry-After"),
        pytest.param("rest", faults.status(503, retry_after=3), 3, id="503 with Retry-After"),
        pytest.param("rest", lambda honest: retry_at(time.time() + 4)(honest), 2.5, id="a date"),
        pytest.param("action", faults.status(429, retry_after=3), 3, id="429 on a listing"),
        pytest.param("action", faults.maxlag(3), 3, id="maxlag"),
    ],
)
def test_a_call_to_wait_holds_back_every_wiki(program, fake, enwiki, api, fault, seconds):
    enwiki.grow(12)
    fake.script(fault, api=api, times=1)
    program.run("fetch", "--wiki", "enwiki", "--wiki", "dewiki", "--rate", "5", "--concurrency", "2")
    called = fake.seen(api=api)[0].answered
    meanwhile = [request for request in fake.requests if called + 1 < request.at < called + seconds]
    assert len(meanwhile) <= 1, "only the other request that was on its way may arrive"
    assert program.pages("enwiki") == enwiki.archive()


def retry_at(moment):
    return faults.status(429, retry_after=formatdate(moment, usegmt=True))


@pytest.mark.parametrize("api", ["action", "rest"])
def test_a_wait_of_over_15_minutes_exits_75_and_sends_nothing_more(program, fake, api):
    fake.script(faults.status(429, retry_after=901), api=api, times=1)
    program.run("fetch", "--all", "--concurrency", "1", exits=75)
    assert fake.requests[-1].status == 429


@pytest.mark.parametrize(("flags", "limit"), [([], 3), (["--concurrency", "1"], 1), (["--concurrency", "7"], 7)])
def test_no_more_requests_are_in_flight_than_the_concurrency(program, fake, flags, limit):
    fake.script(faults.stall(0.02))
    program.run("fetch", "--all", *flags)
    assert most_in_flight(fake.requests) <= limit


def test_the_action_api_gets_one_request_at_a_time(program, fake):
    fake.script(faults.stall(0.02))
    program.run("discover")
    assert most_in_flight(fake.seen(api="action")) == 1


def test_a_slow_action_api_answer_earns_that_api_5_seconds_of_rest(program, fake):
    fake.script(faults.stall(1.2), api="action", times=1)
    program.fetch("enwiki")
    slow, following, *_ = fake.seen(api="action")
    assert following.at - slow.answered >= 5

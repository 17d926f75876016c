"""A whole run on a simulated clock, with the DAG's own shares. Airflow, Kubernetes and the program are only delays."""

import heapq
import random
from dataclasses import dataclass

from dyk_archive import shares
from dyk_archive.fetch_operator import POLL_SECONDS

from tests.fakewiki.traffic import Request

# About how many pages each wiki has.
REAL_SHAPE = {
    **dict(huwiki=1040, cswiki=940, idwiki=367, nlwiki=367, enwiki=276, dewiki=276, zhwiki=262, fawiki=260),
    **dict(ruwiki=216, hewiki=144, arwiki=92, ukwiki=84, frwiki=23, svwiki=23, ptwiki=22, viwiki=21, thwiki=18),
    **dict(kowiki=18, dawiki=18, fiwiki=5, trwiki=3, bgwiki=1, nowiki=1, srwiki=1, elwiki=1),
}
LISTING_REQUESTS = 10  # with the audit's
LISTING_SECONDS = 0.2
PAGE_SECONDS = (0.5, 1.0)
SLACK = 1.015  # as in src/mediawiki/pace.rs
# From a task's start to its first request, and from its last answer to its success: 7 s, the most that was measured.
START_SECONDS = 4
END_SECONDS = 3
KUBELET_SECONDS = 1
# `choose_wikis`, then `validate` and `hand_over`.
BEFORE_SECONDS = 2
AFTER_SECONDS = 9


@dataclass
class Run:
    requests: list
    seconds: float


def simulate(pages, settings, seed=0):
    """Airflow starts tasks of one priority in no set order, so the seed picks one."""
    chance = random.Random(seed)
    queue = chance.sample(list(pages), len(pages))
    finished = {}
    requests = []

    def share(wiki, known_at):
        unfinished = [each for each in pages if finished.get(each, float("inf")) > known_at]
        return shares.share(wiki, unfinished, settings.rate, settings)

    def pod(wiki, start):
        """Yields each time until which it waits."""
        now = start + START_SECONDS
        in_flight = []
        for number in range(LISTING_REQUESTS + pages[wiki]):
            yield now
            own = share(wiki, max(start, now - POLL_SECONDS - KUBELET_SECONDS))
            listing = number < LISTING_REQUESTS
            while len(in_flight) >= (1 if number <= LISTING_REQUESTS else own.concurrency):
                now = max(now, heapq.heappop(in_flight))
            answered = now + (LISTING_SECONDS if listing else chance.uniform(*PAGE_SECONDS))
            requests.append(Request(now, wiki, "action" if listing else "rest", "", answered=answered))
            heapq.heappush(in_flight, answered)
            now += SLACK / own.rate
        finished[wiki] = max(in_flight) + END_SECONDS
        yield finished[wiki]

    def lane():
        now = BEFORE_SECONDS
        while queue:
            wiki = queue.pop()
            yield from pod(wiki, now)
            now = finished[wiki]

    for _ in heapq.merge(*(lane() for _ in range(shares.pods_at_once(settings)))):
        pass
    return Run(requests, max(finished.values()) + AFTER_SECONDS)

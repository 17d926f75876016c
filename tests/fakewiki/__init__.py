"""A fake server for the 25 wikis, chosen by `Host`, with scripted faults. It needs only the standard library.

    with FakeWikis() as fake:  # or FakeWikis("10.250.0.1", 8143); it starts with the archives of `samples`
        wiki = fake["enwiki"]
        wiki.edit("Wikipedia:Did you know archive/2030/May")
        fake.script(faults.status(503), wiki="dewiki")  # that wiki is down
        fake.script(faults.status(429, retry_after=1), api="rest", times=2)
        ...  # dyk-archive fetch --all --endpoint {fake.url}
        assert program.pages("enwiki") == wiki.archive()
        assert burst(fake.requests, rate=10) <= 4

From a shell: `python3 -m tests.fakewiki --port 8143`.
"""

from tests.fakewiki import faults, parsoid
from tests.fakewiki.samples import SAMPLES, WIKIS, key
from tests.fakewiki.server import FakeWikis
from tests.fakewiki.traffic import burst, busiest_second, most_in_flight

__all__ = ["SAMPLES", "WIKIS", "FakeWikis", "burst", "busiest_second", "faults", "key", "most_in_flight", "parsoid"]

"""Hive Metastore 2.3.10, which checks the condition of an alter."""

import queue

import pytest

from tests.e2e.lake.hive.conftest import fresh, lake, proxy  # noqa: F401
from tests.e2e.lake.hive.plain import ALTER, at, deliver, hold_in, method_of
from tests.program import finish
from tests.services.lake.metastore import Metastore
from tests.services.lake.server import TOOLS

# ruff: noqa: F811

# These jars lack the default pool.
POOL = {"datanucleus.connectionPoolingType": "HikariCP"}


@pytest.fixture(scope="module")
def plain_metastore():
    with Metastore(name="conditional-metastore", port=9583, site=POOL, jars=TOOLS / "hive") as server:
        yield server


def test_with_the_lock_turned_off_none_is_taken(lake, proxy):
    lake.turn_the_lock_off()
    calls = set()
    proxy.on_request = lambda chunk: calls.add(method_of(chunk))
    lake.fetch("dewiki", proxy.catalog)
    assert not [call for call in calls if "lock" in call]
    assert (lake.wikis_of_snapshots(), lake.entry().partitionKeys) == (["bgwiki", "dewiki"], [])


def test_writers_without_a_lock_lose_no_commit(lake):
    lake.turn_the_lock_off()
    wikis = ["cswiki", "dewiki", "enwiki", "fiwiki", "frwiki", "ptwiki", "ruwiki", "ukwiki"]
    for writer in [lake.start("fetch", f"--wiki={wiki_id}") for wiki_id in wikis]:
        finish(writer)
    assert sorted(lake.wikis_of_snapshots()) == ["bgwiki", *wikis]


def test_a_writer_that_takes_no_lock_is_not_undone_by_one_that_does(lake, proxy):
    proxy.on_request = at(ALTER, lambda _: lake.fetch("dewiki", "--property=iceberg.engine.hive.lock-enabled=false"))
    lake.fetch("enwiki", proxy.catalog)
    assert lake.wikis_of_snapshots() == ["bgwiki", "dewiki", "enwiki"]


def test_an_alter_that_arrives_after_later_commits_is_rejected(lake, proxy, plain_metastore):
    held = queue.Queue()
    proxy.on_request = at(ALTER, hold_in(held))
    lake.fetch("enwiki", proxy.catalog, "--property=iceberg.hive.lock-heartbeat-interval-ms=300")
    lake.fetch("dewiki")
    deliver(held.get_nowait(), plain_metastore)
    assert lake.wikis_of_snapshots() == ["bgwiki", "enwiki", "dewiki"]

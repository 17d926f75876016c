"""Changes that a metastore applies late, when it does not check their condition."""

import queue
import threading
import time

from hive_metastore.ttypes import (
    UnlockRequest,
)

from tests.e2e.lake.hive.plain import ALTER, DEAD_AFTER, QUICK_BEATS, at, cut, deliver, hold_in
from tests.program import finish
from tests.services.lake.server import wait_until


def test_an_alter_that_takes_over_half_a_minute_keeps_the_lock(lake, proxy):
    rivals = []

    def delay(_):
        rivals.append(lake.start("fetch", "--wiki=dewiki"))
        time.sleep(33)

    proxy.on_request = at(ALTER, delay)
    lake.fetch("enwiki", proxy.catalog, QUICK_BEATS)
    assert "releasing" not in finish(rivals[0]).stderr
    assert lake.wikis_of_snapshots() == ["bgwiki", "enwiki", "dewiki"]


def test_an_alter_that_arrives_after_its_connection_broke_undoes_no_commit(lake, proxy, plain_metastore):
    held = queue.Queue()
    proxy.on_request = at(ALTER, hold_in(held))
    writer = lake.start("fetch", "--wiki=enwiki", proxy.catalog)
    alter = held.get(timeout=60)
    rival = lake.start("fetch", "--wiki=dewiki")
    wait_until(lambda: len(lake.locks()) == 2, "the rival to queue")
    deliver(alter, plain_metastore)
    finish(writer)
    finish(rival)
    assert lake.wikis_of_snapshots() == ["bgwiki", "enwiki", "dewiki"]


def test_an_alter_that_never_arrives_is_sent_again_under_the_same_lock(lake, proxy):
    lost = at(ALTER, cut)
    locks = at("lock", lambda _: None, times=100)
    proxy.on_request = lambda chunk: (locks(chunk), lost(chunk))
    lake.fetch("enwiki", proxy.catalog, "--property=iceberg.hive.lock-heartbeat-interval-ms=300")
    assert (lost.met, locks.met, lake.wikis_of_snapshots()) == (1, 1, ["bgwiki", "enwiki"])


def test_an_alter_that_outlasts_the_timeout_exits_1_and_keeps_its_files(lake, proxy, fake):
    ended = threading.Event()
    proxy.on_request = at(ALTER, lambda _: ended.wait(120))
    report = lake.fetch("enwiki", proxy.catalog, "--property=hive.metastore.client.socket.timeout=3s", exits=1)
    assert "may undo another writer's commit" in report["error"]
    ended.set()
    wait_until(lambda: lake.wikis_of_snapshots() == ["bgwiki", "enwiki"], "the late change")
    assert lake.pages("enwiki") == fake["enwiki"].archive()


def test_a_commit_that_lost_its_lock_and_undid_another_exits_1(lake, proxy):
    def let_a_rival_in(_):
        (lock,) = lake.locks()
        lake.ask("unlock", UnlockRequest(lock.lockid))
        lake.fetch("dewiki")
        # No writer of ours would have released the lock sooner.
        time.sleep(DEAD_AFTER)

    proxy.on_request = at(ALTER, let_a_rival_in)
    assert "the lock was lost" in lake.fetch("enwiki", proxy.catalog, QUICK_BEATS, exits=1)["error"]

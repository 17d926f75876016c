"""The table's lock, and metastores that fail during a commit."""

import signal
import socket
import threading

import pytest
from hive_metastore.ttypes import (
    UnlockRequest,
)

from tests.e2e.lake.hive.plain import ALTER, HOUSEKEEPING, QUICK_BEATS, SHORT_WAIT, at, cut, meta_exception, method_of
from tests.faults.injectors import stopped
from tests.faults.proxy import Cut
from tests.program import finish
from tests.services.lake.server import wait_until


def test_servers_that_are_down_or_silent_are_passed_over(fresh, plain_metastore):
    with socket.socket() as down, socket.create_server(("127.0.0.1", 0)) as silent:
        down.bind(("127.0.0.1", 0))
        uris = [f"thrift://127.0.0.1:{server.getsockname()[1]}" for server in (down, silent)]
        fresh.fetch("bgwiki", "--catalog", ",".join([*uris, plain_metastore.uri]))
    assert fresh.wikis_of_snapshots() == ["bgwiki"]


@pytest.mark.parametrize("method", ["get_table_req", "lock", ALTER, "unlock"])
def test_a_commit_goes_on_at_the_next_server_when_one_dies_before_it_answers(lake, proxy, plain_metastore, method):
    def die(_):
        proxy.on_request = cut
        raise Cut

    proxy.on_reply = dying = at(method, die)
    lake.fetch("dewiki", f"{proxy.catalog},{plain_metastore.uri}")
    assert (dying.met, lake.wikis_of_snapshots(), lake.locks()) == (1, ["bgwiki", "dewiki"], [])


def test_a_restart_of_the_metastore_leaves_one_snapshot_and_no_lock(lake, plain_metastore, proxy):
    restarted = threading.Event()

    def restart(_):
        plain_metastore.stop()
        plain_metastore.start()
        restarted.set()
        raise Cut

    proxy.on_request = restarting = at(ALTER, restart)
    # How long a JVM takes to start depends on the machine, and the run rightly gives up on a slow one.
    if lake.run("fetch", "--wiki=dewiki", proxy.catalog, QUICK_BEATS, exits=None).returncode == 75:
        assert restarted.wait(180)
        lake.fetch("dewiki")
    assert (restarting.met, lake.wikis_of_snapshots(), lake.locks()) == (1, ["bgwiki", "dewiki"], [])


def test_a_commit_that_the_metastore_refuses_exits_1_and_unlocks(lake, proxy):
    proxy.on_request = at(ALTER, meta_exception("Permission denied: user=writer, access=WRITE"))
    assert "Permission denied" in lake.fetch("dewiki", proxy.catalog, exits=1)["error"]
    assert (lake.wikis_of_snapshots(), lake.locks()) == (["bgwiki"], [])


def test_a_killed_writers_lock_is_released_by_the_next(lake, proxy):
    def kill(_):
        victim.kill()
        raise Cut

    proxy.on_request = at(ALTER, kill)
    victim = lake.start("fetch", "--wiki=enwiki", proxy.catalog, QUICK_BEATS)
    finish(victim, exits=-signal.SIGKILL)
    (dead,) = lake.locks()
    assert f"releasing lock {dead.lockid}" in lake.run("fetch", "--wiki=dewiki").stderr
    assert (lake.wikis_of_snapshots(), lake.locks()) == (["bgwiki", "dewiki"], [])


@pytest.mark.parametrize("unread_reply", ["lock", "get_table_req"])
def test_a_frozen_writer_that_lost_its_lock_undoes_no_commit(lake, proxy, unread_reply):
    locked = threading.Event()
    frozen = threading.Event()

    def freeze(_):
        if locked.is_set() and not frozen.is_set():
            sleeper.send_signal(signal.SIGSTOP)
            stopped(sleeper)
            frozen.set()

    # When it wakes, that reply tells it that the lock is its own, or that the table is unchanged.
    proxy.on_request = at("lock", lambda _: locked.set())
    proxy.on_reply = at(unread_reply, freeze, times=100)
    sleeper = lake.start("fetch", "--wiki=enwiki", proxy.catalog, QUICK_BEATS)
    try:
        assert frozen.wait(60)
        lake.fetch("dewiki")
    finally:
        sleeper.send_signal(signal.SIGCONT)
    finish(sleeper)
    assert (lake.wikis_of_snapshots(), lake.locks()) == (["bgwiki", "dewiki", "enwiki"], [])


def test_another_programs_silent_lock_is_named_but_never_released(lake):
    lock = lake.lock_as_spark_does()
    error = lake.fetch("dewiki", QUICK_BEATS, SHORT_WAIT, exits=75)["error"]
    assert f"by analyst@driver (lock {lock.lockid}," in error
    assert [held.lockid for held in lake.locks()] == [lock.lockid]


def test_a_writer_goes_on_when_another_program_unlocks(lake):
    lock = lake.lock_as_spark_does()
    writer = lake.start("fetch", "--wiki=dewiki")
    wait_until(lambda: len(lake.locks()) == 2, "the writer to queue")
    assert lake.wikis_of_snapshots() == ["bgwiki"]
    lake.ask("unlock", UnlockRequest(lock.lockid))
    finish(writer)
    assert lake.wikis_of_snapshots() == ["bgwiki", "dewiki"]


def test_an_interrupted_writer_gives_up_its_place_in_the_queue(lake, proxy):
    lock = lake.lock_as_spark_does()
    proxy.on_request = unlocking = at("unlock", lambda _: None)
    writer = lake.start("fetch", "--wiki=dewiki", proxy.catalog)
    wait_until(lambda: len(lake.locks()) == 2, "the writer to queue")
    writer.terminate()
    finish(writer, exits=143)
    wait_until(lambda: unlocking.met and [held.lockid for held in lake.locks()] == [lock.lockid], "the unlock", 20)


def test_an_uncontended_commit_makes_four_calls_from_lock_to_unlock(lake, proxy):
    calls = []
    proxy.on_request = lambda chunk: calls.append(method_of(chunk))
    lake.fetch("dewiki", proxy.catalog)
    # Heartbeats come only on a slow machine.
    commit = [call for call in calls[calls.index("lock") : calls.index("unlock") + 1] if call not in HOUSEKEEPING]
    assert commit == ["lock", "get_table_req", ALTER, "unlock"]


@pytest.mark.parametrize("turned_off_by", ["table", "configuration"])
def test_without_the_lock_a_metastore_that_ignores_conditions_is_refused(lake, fake, turned_off_by):
    flags = ["--property=iceberg.engine.hive.lock-enabled=false"] if turned_off_by == "configuration" else []
    if turned_off_by == "table":
        lake.turn_the_lock_off()
    before = lake.entry()
    assert "engine.hive.lock-enabled" in lake.run("fetch", "--wiki=enwiki", *flags, exits=1).stderr
    assert fake.seen(wiki="enwiki", api="rest") == []
    assert lake.entry() == before

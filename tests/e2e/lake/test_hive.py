"""The Hive Metastore: the table's entry, its lock, and failover. Without Kerberos, so a proxy can read along."""

import os
import queue
import signal
import socket
import struct
import threading
import time

import pytest
from hive_metastore.ttypes import (
    Database,
    LockComponent,
    LockLevel,
    LockRequest,
    LockType,
    ShowLocksRequest,
    UnlockRequest,
)

from tests.faults.injectors import stopped
from tests.faults.proxy import Cut, Proxy
from tests.program import Program, finish
from tests.services.lake.hadoop import write_site
from tests.services.lake.metastore import Metastore
from tests.services.lake.server import wait_until

ALTER = "alter_table_with_environment_context"
HOUSEKEEPING = {"heartbeat", "set_ugi"}
# A lock that misses ten heartbeats is taken for dead.
DEAD_AFTER = 5
QUICK_BEATS = f"--property=iceberg.hive.lock-heartbeat-interval-ms={DEAD_AFTER * 100}"
SHORT_WAIT = "--property=iceberg.hive.lock-timeout-ms=6000"


class PlainHive(Program):
    def __init__(self, folder, endpoint, table, metastore):
        catalog = {"type": "hive", "uri": metastore.uri, "hive.hive2-compatible": "true"}
        super().__init__(folder, endpoint, {"DYK_CATALOG": metastore.uri}, catalog, table=table)
        self.names = table.split(".")

    def ask(self, method, *arguments):
        with self.catalog()._client as metastore:
            return getattr(metastore, method)(*arguments)

    def entry(self):
        return self.ask("get_table", *self.names)

    def locks(self):
        return self.ask("show_locks", ShowLocksRequest(*self.names)).locks

    def lock_as_spark_does(self):
        component = LockComponent(LockType.EXCLUSIVE, LockLevel.TABLE, *self.names)
        return self.ask("lock", LockRequest([component], user="analyst", hostname="driver", agentInfo="Iceberg-1"))

    def turn_the_lock_off(self):
        self.table().transaction().set_properties({"engine.hive.lock-enabled": "false"}).commit_transaction()

    def wikis_of_snapshots(self):
        return [snapshot.summary["dyk.wiki"] for snapshot in self.snapshots()]


@pytest.fixture(scope="module")
def plain_metastore():
    with Metastore(name="plain-metastore", port=9183) as server:
        yield server


@pytest.fixture
def fresh(tmp_path, fake, table_name, plain_metastore):
    return PlainHive(tmp_path, fake.url, table_name, plain_metastore)


@pytest.fixture
def lake(fresh):
    """With a table that holds bgwiki."""
    fresh.fetch("bgwiki")
    return fresh


@pytest.fixture
def proxy(plain_metastore):
    with Proxy(plain_metastore.port) as proxy:
        proxy.catalog = f"--catalog=thrift://localhost:{proxy.port}"
        yield proxy


def at(method, action, times=1):
    """A proxy's hook that calls `action` with the first calls of a method, or their replies."""
    name = struct.pack(">i", len(method)) + method.encode()

    def hook(chunk):
        if chunk[4:].startswith(name) and hook.met < times:
            hook.met += 1
            action(chunk)

    hook.met = 0
    return hook


def method_of(call):
    (length,) = struct.unpack_from(">i", call, 4)
    return call[8 : 8 + length].decode()


def deliver(call, metastore):
    """Sends a call that a proxy held back, and waits for the answer."""
    with socket.create_connection(("127.0.0.1", metastore.port)) as connection:
        connection.sendall(call)
        assert connection.recv(1)


def cut(_):
    raise Cut


def meta_exception(message):
    """Answers a call of ALTER with its second exception, in the metastore's place."""

    def answer(call):
        name_and_sequence = call[4 : 4 + 4 + len(ALTER) + 4]
        exception = struct.pack(">bhbhi", 12, 2, 11, 1, len(message)) + message.encode() + b"\0\0"
        raise Cut(b"\x80\x01\x00\x02" + name_and_sequence + exception)

    return answer


def test_the_entry_is_an_external_iceberg_table_with_its_columns_and_totals(fresh, plain_metastore):
    report = fresh.fetch("enwiki", env={"HADOOP_USER_NAME": "analyst"})
    entry = fresh.entry()
    table = fresh.table()
    assert (entry.tableType, entry.owner) == ("EXTERNAL_TABLE", "analyst")
    assert entry.sd.location.endswith("/{}/warehouse/{}.db/{}".format(plain_metastore.name, *fresh.names))
    assert [(column.name, column.comment) for column in entry.sd.cols] == [
        (f.name, f.doc) for f in table.schema().fields
    ]
    assert {column.type for column in entry.sd.cols} == {"string", "bigint", "int", "boolean", "timestamp"}
    expected = {
        "table_type": "ICEBERG",
        "uuid": str(table.metadata.table_uuid),
        "previous_metadata_location": table.metadata.metadata_log[-1].metadata_file,
        "current-snapshot-id": str(report["snapshot"]),
        "numRows": str(report["found"]),
        "numFiles": "1",
        "storage_handler": None,
    }
    assert {key: entry.parameters.get(key) for key in expected} == expected


def test_with_hives_engine_enabled_the_entry_names_icebergs_handler(fresh):
    fresh.fetch("bgwiki", "--property=iceberg.engine.hive.enabled=true")
    entry = fresh.entry()
    assert entry.parameters["storage_handler"] == "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"
    assert entry.sd.serdeInfo.serializationLib == "org.apache.iceberg.mr.hive.HiveIcebergSerDe"


def test_a_commit_keeps_what_others_put_in_the_entry(lake):
    entry = lake.entry()
    entry.owner = "steward"
    entry.retention = 7
    entry.sd.cols[0].comment = "база"
    entry.parameters["comment"] = "Знаете ли вы"
    entry.sd.serdeInfo.parameters["kept"] = "yes"
    lake.ask("alter_table", *lake.names, entry)
    before = lake.entry()
    lake.fetch("dewiki")
    after = lake.entry()
    assert after.parameters["comment"] == "Знаете ли вы"
    after.parameters = before.parameters
    assert after == before


def test_a_table_that_is_not_icebergs_is_refused(lake):
    entry = lake.entry()
    del entry.parameters["table_type"]
    lake.ask("alter_table", *lake.names, entry)
    assert "not an Iceberg table" in lake.run("fetch", "--wiki=dewiki", exits=1).stderr


def test_a_database_that_exists_keeps_its_folder(lake, tmp_path):
    database = lake.ask("get_database", lake.names[0])
    database.name += "_own"
    database.locationUri = f"file:{tmp_path}/elsewhere"
    lake.ask("create_database", database)
    lake.fetch("bgwiki", f"--table={database.name}.pages")
    assert list((tmp_path / "elsewhere/pages/data").iterdir())


def test_the_servers_can_come_from_hive_site(lake, plain_metastore, tmp_path):
    write_site(tmp_path / "hive/hive-site.xml", {"hive.metastore.uris": plain_metastore.uri})
    lake.run("validate", "--wiki=bgwiki", "--catalog=thrift://", env={"HIVE_CONF_DIR": tmp_path / "hive"})


def test_a_configuration_folder_that_is_not_there_exits_2(fresh):
    assert "HIVE_CONF_DIR names /nowhere" in fresh.run("validate", env={"HIVE_CONF_DIR": "/nowhere"}, exits=2).stderr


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

    def hold(call):
        held.put(call)
        raise Cut

    proxy.on_request = at(ALTER, hold)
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


def test_a_local_database_folder_is_refused_in_a_container(fresh, fake, tmp_path):
    assert os.stat(tmp_path).st_dev == os.stat("/").st_dev, "this test needs a temporary folder on the root file system"
    fresh.ask("create_database", Database(fresh.names[0], locationUri=f"file:{tmp_path}/database", parameters={}))
    message = fresh.run("fetch", "--wiki=enwiki", env={"DYK_IN_CONTAINER": "true"}, exits=2).stderr
    assert "would vanish with the container" in message
    assert not [file for file in (tmp_path / "database").rglob("*") if file.is_file()]

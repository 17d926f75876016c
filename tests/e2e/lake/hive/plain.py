"""The binary on a metastore without Kerberos, and hooks for a proxy that reads along."""

import socket
import struct

from hive_metastore.ttypes import (
    LockComponent,
    LockLevel,
    LockRequest,
    LockType,
    ShowLocksRequest,
)

from tests.faults.proxy import Cut
from tests.program import Program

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


def hold_in(held):
    """Puts a call into a queue, to be delivered later, and breaks its connection."""

    def hold(call):
        held.put(call)
        raise Cut

    return hold


def meta_exception(message):
    """Answers a call of ALTER with its second exception, in the metastore's place."""

    def answer(call):
        name_and_sequence = call[4 : 4 + 4 + len(ALTER) + 4]
        exception = struct.pack(">bhbhi", 12, 2, 11, 1, len(message)) + message.encode() + b"\0\0"
        raise Cut(b"\x80\x01\x00\x02" + name_and_sequence + exception)

    return answer

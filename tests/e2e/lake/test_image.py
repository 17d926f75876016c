"""The job as it runs in production: the image, a ticket, Hive and HDFS at `privacy`, and Spark as the reader."""

import ctypes
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.fakewiki import WIKIS
from tests.faults.proxy import Proxy
from tests.program import CONTACT, finish

IMAGE = os.environ.get("IMAGE") or "dyk-archive"
RESTRICTED = ["--read-only", "--cap-drop=ALL", "--user=54321", "--memory=256m"]


def docker(*arguments):
    process = subprocess.Popen(["docker", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return finish(process).stdout.strip()


def listen_in_network_of(pid, port):
    def listen():
        with open(f"/proc/{pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.create_server(("127.0.0.1", port))

    # A thread of its own, since it stays in that network.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(listen).result()


@pytest.fixture
def network(kdc, hdfs, metastore, fake):
    """A container's network with only loopback, whose ports lead to the lake's. Docker cannot join the lake's own."""
    # The container that holds it waits for ever for a list of wikis.
    holder = docker("run", "--detach", "--interactive", "--network=none", IMAGE, "wikis", "--wikis-file=/dev/stdin")
    with ExitStack() as stack:
        stack.callback(docker, "rm", "--force", holder)
        pid = docker("inspect", "--format={{.State.Pid}}", holder)
        for server in (kdc, hdfs, hdfs.datanode, metastore, fake):
            stack.enter_context(Proxy(server.port, listen_in_network_of(pid, server.port)))
        yield f"container:{holder}"


@pytest.fixture
def in_image(tmp_path, network, kdc, metastore, fake, table_name):
    mounted = shutil.copytree(metastore.conf, tmp_path / "mounted")
    for file in (kdc.config, kdc.ccache):
        os.chown(shutil.copy(file, mounted), 54321, 0)
    env = {
        "HADOOP_CONF_DIR": "/lake",
        "KRB5_CONFIG": f"/lake/{kdc.config.name}",
        "KRB5CCNAME": f"/lake/{kdc.ccache.name}",
        "DYK_CATALOG": metastore.uri,
        "DYK_TABLE": table_name,
        "DYK_CONTACT": CONTACT,
        "DYK_ENDPOINT": fake.url,
        "DYK_RATE": 1000,
    }
    flags = [f"--network={network}", f"--volume={mounted}:/lake:ro", *(f"--env={k}={v}" for k, v in env.items())]
    return lambda *arguments: docker("run", "--rm", *RESTRICTED, *flags, IMAGE, *arguments)


def test_all_25_wikis_land_and_spark_reads_the_same_rows(in_image, spark, hive, fake, table_name):
    def select(rest="", **parameters):
        query = f"SELECT wiki_id, archive_path, rev_id, content_body FROM {table_name} {rest}"
        return sorted(map(tuple, spark.sql(query, args=parameters).collect()))

    def served():
        return sorted((id_, key, *page) for id_ in WIKIS for key, page in fake[id_].archive().items())

    in_image("fetch", "--all")
    in_image("validate")
    backfill = served()
    snapshot = hive.table().current_snapshot()
    assert select() == backfill

    # Parquet cuts its statistics at 64 bytes unless told otherwise, and a filter then misses such rows.
    long = [row for row in backfill if len(row[1].encode()) > 64 and not row[1].isascii()]
    assert len(long) >= 5
    for row in long:
        assert select("WHERE archive_path = :path", path=row[1]) == [row]

    fake["ruwiki"].edit(fake["ruwiki"].titles()[0])
    in_image("fetch", "--all")
    assert select() == served() != backfill
    assert select(f"VERSION AS OF {snapshot.snapshot_id}") == backfill
    assert select(f"TIMESTAMP AS OF timestamp_millis({snapshot.timestamp_ms})") == backfill

"""The fault campaign on the wire to each catalog and storage. docs/testing.md says how to make it long."""

import random
import subprocess

import pytest

from tests.faults import campaign
from tests.faults.campaign import Campaign
from tests.faults.injectors import Wire

ON_THE_CATALOG = {
    campaign.killed: 2,
    campaign.a_step_fails: 2,
    campaign.a_reply_is_lost: 3,
    campaign.an_outage_begins: 1,
    campaign.a_rival_writes_the_same_wikis: 1,
    campaign.expire_runs_inside_a_fetch: 1,
}
ON_THE_STORAGE = {campaign.a_step_fails: 2, campaign.a_reply_is_lost: 2, campaign.expire_is_killed: 1}
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
# A dead writer's lock is released after ten missed beats.
QUICK_BEATS = {"DYK_PROPERTY": "iceberg.hive.lock-heartbeat-interval-ms=300"}


@pytest.mark.parametrize("fault", ON_THE_CATALOG)
def test_partitions_stay_whole_whatever_the_catalog_does(remote, catalog_proxy, fake, fault):
    speaks_http = catalog_proxy.env["DYK_CATALOG"].startswith("http")
    remote.env = QUICK_BEATS | remote.env
    wire = Wire(catalog_proxy, catalog_proxy.env, BAD_GATEWAY if speaks_http else b"")
    Campaign(remote, fake, wire).run(fault, ON_THE_CATALOG[fault])


@pytest.mark.parametrize("fault", ON_THE_STORAGE)
def test_partitions_stay_whole_whatever_the_storage_does(remote, storage_proxy, fake, fault):
    speaks_http = "DYK_PROPERTY" in storage_proxy.env
    remote.env = QUICK_BEATS | remote.env | storage_proxy.env
    wire = Wire(storage_proxy, {}, BAD_GATEWAY if speaks_http else b"")
    Campaign(remote, fake, wire).run(fault, ON_THE_STORAGE[fault])


@pytest.mark.parametrize("remote", ["hive"], indirect=True)
def test_partitions_stay_whole_when_the_metastore_crashes_and_restarts(remote, catalog_proxy, metastore, fake):
    def restart():
        metastore.stop()
        metastore.start()

    def the_metastore_restarts(trial, inject):
        trial.judge(inject(trial.fetch, restart))

    remote.env |= QUICK_BEATS
    Campaign(remote, fake, Wire(catalog_proxy, catalog_proxy.env)).run(the_metastore_restarts, 2)


def test_a_disk_that_really_fills_exits_75_and_keeps_the_old_partition(sqlite_local, fake):
    enwiki = fake["enwiki"]
    sqlite_local.warehouse.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", sqlite_local.warehouse], check=True)
    try:
        sqlite_local.fetch("enwiki")
        old = enwiki.archive()
        enwiki.edit(enwiki.titles()[0], body=random.Random(1).randbytes(2_000_000).hex())
        assert "No space left" in sqlite_local.fetch("enwiki", exits=75)["error"]
        assert sqlite_local.pages("enwiki") == old
        # The failed run has given its space back.
        sqlite_local.fetch("dewiki")
    finally:
        subprocess.run(["umount", "--lazy", sqlite_local.warehouse], check=True)

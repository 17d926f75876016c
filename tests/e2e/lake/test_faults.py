"""The fault campaign on the wire to each catalog and storage. docs/fault-campaign.md says how to make it long."""

import random
import subprocess

import pytest

from tests.faults import states, steps
from tests.faults.campaign import Campaign, add_properties
from tests.faults.injectors import Requests, Wire
from tests.faults.relay import Relay

ON_THE_CATALOG = {
    steps.killed: 2,
    steps.a_step_fails: 2,
    steps.a_reply_is_lost: 2,
    steps.a_request_arrives_late: 1,
    steps.an_outage_begins: 1,
    steps.a_rival_writes_the_same_wikis: 1,
    steps.expire_runs_inside_a_fetch: 1,
}
ON_THE_STORAGE = {steps.a_step_fails: 2, steps.a_reply_is_lost: 2, steps.expire_is_killed: 1}
IN_A_GATEWAY = {
    steps.a_request_is_replayed: 2,
    steps.a_request_arrives_late: 2,
    steps.a_request_is_applied_and_gets_any_status: 3,
    steps.expire_meets_a_gateway_that_misbehaves: 1,
}
IN_THE_STATE = {states.a_file_is_damaged: 2, states.a_writers_clock_is_wrong: 1}
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
# A dead writer's lock is released after ten missed beats.
QUICK_BEATS = "iceberg.hive.lock-heartbeat-interval-ms=300"


@pytest.mark.parametrize("fault", ON_THE_CATALOG)
def test_partitions_stay_whole_whatever_the_catalog_does(remote, catalog_proxy, fake, fault):
    speaks_http = catalog_proxy.env["DYK_CATALOG"].startswith("http")
    add_properties(remote, QUICK_BEATS)
    wire = Wire(catalog_proxy, catalog_proxy.env, BAD_GATEWAY if speaks_http else b"")
    Campaign(remote, fake, wire).run(fault, ON_THE_CATALOG[fault])


def test_partitions_stay_whole_when_a_request_outlasts_the_timeout(remote, catalog_proxy, fake):
    add_properties(remote, QUICK_BEATS, "hive.metastore.client.socket.timeout=4s")
    timeout = {"postgres": 20, "http": 30, "thrift": 4}[catalog_proxy.env["DYK_CATALOG"].split(":")[0]]
    wire = Wire(catalog_proxy, catalog_proxy.env, timeout=timeout)
    Campaign(remote, fake, wire).run(steps.a_request_outlasts_the_timeout, 1)


@pytest.mark.parametrize("fault", ON_THE_STORAGE)
def test_partitions_stay_whole_whatever_the_storage_does(remote, storage_proxy, fake, fault):
    speaks_http = "DYK_PROPERTY" in storage_proxy.env
    remote.env |= storage_proxy.env
    add_properties(remote, QUICK_BEATS)
    wire = Wire(storage_proxy, {}, BAD_GATEWAY if speaks_http else b"")
    Campaign(remote, fake, wire).run(fault, ON_THE_STORAGE[fault])


@pytest.mark.parametrize("fault", IN_A_GATEWAY)
def test_partitions_stay_whole_whatever_a_gateway_to_the_catalog_does(rest_s3, fake, fault):
    with Relay(rest_s3.catalog_port) as relay:
        Campaign(rest_s3, fake, Requests(relay, {"DYK_CATALOG": relay.url})).run(fault, IN_A_GATEWAY[fault])


@pytest.mark.parametrize("fault", IN_A_GATEWAY)
def test_partitions_stay_whole_whatever_a_gateway_to_s3_does(postgres_s3, fake, fault):
    with Relay(postgres_s3.storage_port) as relay:
        postgres_s3.env |= postgres_s3.storage_at(relay.port)
        Campaign(postgres_s3, fake, Requests(relay, {})).run(fault, IN_A_GATEWAY[fault])


@pytest.mark.parametrize("fault", IN_THE_STATE)
def test_partitions_stay_whole_whatever_a_run_finds(remote, fake, fault):
    Campaign(remote, fake).run(fault, IN_THE_STATE[fault])


@pytest.mark.parametrize("remote", ["hive"], indirect=True)
def test_partitions_stay_whole_when_the_metastore_crashes_and_restarts(remote, catalog_proxy, metastore, fake):
    def restart():
        metastore.stop()
        metastore.start()

    def the_metastore_restarts(trial, inject):
        trial.judge(inject(trial.fetch, restart))

    add_properties(remote, QUICK_BEATS)
    Campaign(remote, fake, Wire(catalog_proxy, catalog_proxy.env)).run(the_metastore_restarts, 2)


def test_a_disk_that_really_fills_exits_75_and_keeps_the_old_partition(sqlite_local, fake):
    enwiki = fake["enwiki"]
    sqlite_local.warehouse.mkdir()
    add_properties(sqlite_local, "storage.retry-timeout-ms=100")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", sqlite_local.warehouse], check=True)
    try:
        sqlite_local.fetch("enwiki")
        old = enwiki.archive()
        enwiki.edit(enwiki.titles()[0])
        enwiki.touch(enwiki.titles()[0], random.Random(1).randbytes(2_000_000).hex())
        assert "No space left" in sqlite_local.fetch("enwiki", exits=75)["error"]
        assert sqlite_local.pages("enwiki") == old
        # The failed run has given its space back.
        sqlite_local.fetch("dewiki")
    finally:
        subprocess.run(["umount", "--lazy", sqlite_local.warehouse], check=True)

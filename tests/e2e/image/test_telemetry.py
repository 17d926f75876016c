"""Traces and metrics from the image, at a real collector."""

import json
import socket
from collections import Counter

import pytest

from tests.fakewiki import faults
from tests.program import finish
from tests.services.collector import Collector

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
FETCH = ["fetch", "--wiki", "enwiki"]
PAGES = 6
AUDITED = 1  # the header that lies beside them
STATUS = "http.response.status_code"


@pytest.fixture
def collector(tmp_path_factory):
    with Collector(tmp_path_factory.mktemp("collector")) as collector:
        collector.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.http}
        yield collector


def totals(collector, metric, by=None):
    """The last value of each series, by one attribute."""
    return {point["attributes"].get(by): point["value"] for point in collector.wait_for(metric)}


@pytest.mark.parametrize("compression", ["", "gzip"])
@pytest.mark.parametrize("protocol", ["", "grpc"], ids=["http/protobuf by default", "grpc"])
def test_spans_and_metrics_arrive(docker, collector, protocol, compression):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.grpc if protocol == "grpc" else collector.http,
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
    }
    docker.run(*FETCH, env={name: value for name, value in env.items() if value})
    assert len(collector.wait_for("page", PAGES + AUDITED)) == PAGES + AUDITED
    assert totals(collector, "dyk.rows", by="outcome")["fetched"] == PAGES


def test_spans_arrive_as_json(docker, collector):
    # This collector drops the values of metrics that come as JSON.
    docker.run(*FETCH, env=collector.env | {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"})
    assert len(collector.wait_for("page", PAGES + AUDITED)) == PAGES + AUDITED


def test_the_spans_form_one_tree_under_traceparent(docker, collector):
    docker.run(*FETCH, env=collector.env | {"TRACEPARENT": f"00-{TRACE}-{PARENT}-01"})
    collector.wait_for("run")
    spans = collector.received(trace=TRACE)
    names = {span["span"]: span["name"] for span in spans} | {PARENT: "TRACEPARENT"}
    assert Counter((names[span["parent"]], span["name"]) for span in spans) == {
        ("TRACEPARENT", "run"): 1,
        ("run", "wiki"): 1,
        ("wiki", "discovery"): 1,
        ("wiki", "page"): PAGES,
        ("wiki", "audit"): 1,
        ("audit", "page"): AUDITED,
        ("wiki", "commit"): 1,
    }


def test_the_metrics_count_what_the_server_saw(docker, collector, fake):
    fake.script(faults.status(429, retry_after=1), api="rest", times=1)
    docker.run(*FETCH, env=collector.env)
    assert totals(collector, "dyk.requests", by=STATUS) == Counter(request.status for request in fake.requests)
    assert sum(point["value"] for point in collector.wait_for("dyk.request.duration")) == len(fake.requests)
    assert totals(collector, "dyk.retries") == {None: 1}
    html = "".join(html for _, html in fake["enwiki"].archive().values())
    assert totals(collector, "dyk.bytes") == {None: len(html.encode())}


def test_the_time_held_back_is_at_most_what_the_server_asked_for(docker, collector, fake):
    fake.script(faults.status(429, retry_after=3), api="rest", times=1)
    docker.run(*FETCH, "--rate=2", env=collector.env)
    assert 0 < totals(collector, "dyk.held_back")[None] <= 3


def test_the_standard_variables_name_the_service(docker, collector):
    docker.run("wikis", env=collector.env | {"OTEL_SERVICE_NAME": "sync", "OTEL_RESOURCE_ATTRIBUTES": "team=data"})
    [run] = collector.wait_for("run")
    assert run["resource"].items() >= {"service.name": "sync", "team": "data"}.items()


def test_the_last_spans_arrive_even_on_a_busy_machine(docker, collector):
    # A library's thread can hold a span open for a moment after the work is done.
    for batch in range(5):
        fetches = [docker.start(*FETCH, f"--warehouse={batch}-{each}", env=collector.env) for each in range(6)]
        for fetch in fetches:
            finish(fetch)
    assert len(collector.wait_for("run", 30)) == len(collector.received("commit")) == 30


def test_a_failed_run_is_flushed_and_marked(docker, collector, fake):
    fake.script(faults.status(403))
    docker.run(*FETCH, env=collector.env, exits=1)
    [run] = collector.wait_for("run")
    assert run["failed"] and run["attributes"]["exit_code"] == 1
    assert totals(collector, "dyk.requests", by=STATUS) == {403: 1}


def test_an_interrupted_run_is_flushed(docker, collector, fake):
    fake.script(faults.stall(60), api="rest")
    fetch = docker.start(*FETCH, env=collector.env)
    fake.wait_for(api="rest")
    docker.terminate()
    finish(fetch, exits=143)
    assert collector.wait_for("run")[0]["attributes"]["exit_code"] == 143
    assert totals(collector, "dyk.requests", by=STATUS)[200] > 0


def test_json_logs_are_ecs_and_carry_the_id_of_the_trace(docker, collector, fake):
    fake.script(faults.status(503), api="rest", times=1)
    lines = list(map(json.loads, docker.run(*FETCH, "--log-format=json", env=collector.env).stderr.splitlines()))
    assert lines and all({"@timestamp", "ecs.version", "log.level", "message"} <= set(line) for line in lines)
    assert {line["trace.id"] for line in lines} == {collector.wait_for("run")[0]["trace"]}


@pytest.mark.parametrize("off", [{"OTEL_SDK_DISABLED": "true"}, {"OTEL_TRACES_EXPORTER": "none"}])
def test_it_can_be_turned_off(docker, collector, off):
    docker.run("wikis", env=collector.env | off)
    docker.run(*FETCH, env=collector.env)
    collector.wait_for("commit")
    assert [run["attributes"]["command"] for run in collector.wait_for("run")] == ["fetch"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "never answers"])
def test_a_dead_collector_neither_fails_a_run_nor_makes_it_wait_for_the_timeout(docker, fake, protocol, listens):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{dead.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3600000",
        }
        docker.run(*FETCH, env=env)
    assert docker.lake.pages("enwiki") == fake["enwiki"].archive()

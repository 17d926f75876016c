"""The static binary's connections: TLS with a chain like Wikimedia's internal one, and a real SOCKS proxy."""

import subprocess

import pytest

from tests.services.certificates import Chain
from tests.services.collector import Collector
from tests.services.lake.server import listening, wait_until
from tests.services.mediawiki.server import free_port
from tests.services.pushgateway import Pushgateway

FETCH = ["fetch", "--wiki", "bgwiki"]


@pytest.fixture
def chain(tmp_path):
    return Chain(tmp_path / "chain")


@pytest.fixture
def trusting(chain):
    return {"SSL_CERT_FILE": chain.authority}


@pytest.fixture(params=["the image's authorities", "another private authority"])
def distrusting(request, tmp_path):
    return {"SSL_CERT_FILE": Chain(tmp_path / "other").authority} if "private" in request.param else {}


@pytest.fixture(params=["http/protobuf", "grpc"])
def collector(request, tmp_path_factory, chain):
    with Collector(tmp_path_factory.mktemp("collector")) as collector:
        front = chain.before(collector.grpc, "h2") if request.param == "grpc" else chain.before(collector.http)
        with front as url:
            collector.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_PROTOCOL": request.param}
            yield collector


@pytest.fixture
def gateway(docker, chain):
    docker.run(*FETCH)
    with Pushgateway() as gateway, chain.before(gateway.url) as url:
        gateway.push = ["completeness", "--wiki", "bgwiki", "--pushgateway", url]
        yield gateway


def test_wikis_behind_a_trusted_p521_chain_are_fetched(docker, fake, chain, trusting):
    with chain.before(fake.url) as url:
        docker.run(*FETCH, "--endpoint", url, env=trusting)
    assert docker.lake.pages("bgwiki") == fake["bgwiki"].archive()


def test_a_collector_behind_a_trusted_p521_chain_gets_spans_and_metrics(docker, collector, trusting):
    docker.run(*FETCH, env=collector.env | trusting)
    assert collector.wait_for("run") and collector.wait_for("dyk.rows")


def test_an_untrusted_collector_gets_nothing_and_the_log_says_so(docker, collector, distrusting):
    assert "telemetry is not exported" in docker.run(*FETCH, env=collector.env | distrusting).stderr
    assert collector.received() == []


def test_a_pushgateway_behind_a_trusted_p521_chain_gets_the_figures(docker, gateway, trusting):
    docker.run(*gateway.push, env=trusting)
    assert gateway.metrics()["dyk_archive_pages", "bgwiki"] == 1


def test_an_untrusted_pushgateway_gets_nothing_and_fails_the_run(docker, gateway, distrusting):
    result = docker.run(*gateway.push, env=distrusting, exits=None)
    assert result.returncode != 0 and "certificate" in result.stderr
    assert gateway.metrics() == {}


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_all_proxy_may_name_a_socks_proxy_with_a_password(docker, fake, scheme):
    port = free_port()
    command = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", "me", "-P", "made/up"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            wait_until(lambda: listening(port), "the SOCKS proxy")
            docker.run(*FETCH, env={"ALL_PROXY": f"{scheme}://me:made%2Fup@127.0.0.1:{port}"})
        finally:
            proxy.terminate()
        assert f"connected to {fake.url.removeprefix('http://')}" in proxy.stderr.read()
    assert docker.lake.pages("bgwiki") == fake["bgwiki"].archive()

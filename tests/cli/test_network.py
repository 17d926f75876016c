"""What goes over the wire: headers, proxies, certificates and the access token."""

import re

import pytest

from tests.fakewiki import FakeWikis
from tests.program import CONTACT, finish
from tests.services.certificates import Chain

TOKEN = {"DYK_ACCESS_TOKEN": "made-up-token"}


@pytest.fixture
def private_tls(tmp_path):
    """A fake server on HTTPS, and the file of the private P-521 authority behind its certificate."""
    chain = Chain(tmp_path / "chain", "IP:0.0.0.0")
    with FakeWikis(tls=chain.server_context()) as server:
        yield server, chain.authority


def not_loopback(url):
    """The same server under an address that is not loopback's: the kernel sends 0.0.0.0 to this machine."""
    return url.replace("127.0.0.1", "0.0.0.0")


def test_every_request_follows_wikimedias_robot_policy(program, fake):
    program.fetch("zhwiki", env={"LANG": "zh_TW.UTF-8"})
    for request in fake.requests:
        assert re.fullmatch(rf"dyk-archive/[\d.]+ \({CONTACT}\) \w+/[\d.]+", request.headers["user-agent"])
        assert (request.headers["host"], request.headers["accept-encoding"]) == ("zh.wikipedia.org", "gzip")
        assert not {"accept-language", "authorization"} & set(request.headers)
    assert {request.params["maxlag"] for request in fake.seen(api="action")} == {"5"}


def test_an_endpoint_may_end_in_a_slash(program, fake):
    assert program.fetch("bgwiki", "--endpoint", f"{fake.url}/")["fetched"] == 1


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_proxy_variable_sends_requests_through_the_proxy(program, fake, refusing_url, variable):
    program.fetch("bgwiki", "--endpoint", refusing_url, env={variable: fake.url})
    assert {request.target.startswith(refusing_url) for request in fake.requests} == {True}


def test_https_proxy_is_asked_for_a_tunnel(program, fake, refusing_url):
    endpoint = refusing_url.replace("http:", "https:")
    process = program.start("discover", "--endpoint", endpoint, env={"HTTPS_PROXY": fake.url})
    fake.wait_for()
    process.kill()
    finish(process, exits=None)
    assert (fake.requests[0].method, fake.requests[0].target) == ("CONNECT", endpoint.removeprefix("https://"))


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "socks://127.0.0.1:1", "http://me:a b@127.0.0.1:1", "http://"])
def test_a_proxy_that_cannot_be_used_is_refused_and_not_bypassed(program, fake, proxy):
    assert "ALL_PROXY" in program.run("fetch", "--wiki", "bgwiki", env={"ALL_PROXY": proxy}, exits=2).stderr
    assert fake.requests == []


def test_no_proxy_goes_round_the_proxy(program, refusing_url):
    assert program.fetch("bgwiki", env={"HTTP_PROXY": refusing_url, "NO_PROXY": "127.0.0.1"})["fetched"] == 1


def test_ssl_cert_file_makes_a_private_p521_authority_trusted(program, private_tls):
    server, authority = private_tls
    assert program.fetch("bgwiki", "--endpoint", server.url, env={"SSL_CERT_FILE": authority})["fetched"] == 1


def test_an_untrusted_certificate_is_named_and_gets_no_request(program, private_tls):
    server, _ = private_tls
    report = program.fetch("bgwiki", "--endpoint", server.url, exits=None)
    assert report["exit_code"] != 0 and "certificate" in report["error"]
    assert server.requests == []


def test_the_token_goes_to_an_endpoint_on_loopback(program, fake):
    program.fetch("bgwiki", env=TOKEN)
    assert {request.headers["authorization"] for request in fake.requests} == {"Bearer made-up-token"}


def test_the_token_goes_to_an_endpoint_on_https(program, private_tls):
    server, authority = private_tls
    program.fetch("bgwiki", "--endpoint", not_loopback(server.url), env=TOKEN | {"SSL_CERT_FILE": authority})
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer made-up-token"}


def test_the_token_never_goes_over_plain_http_beyond_loopback(program, fake):
    program.fetch("bgwiki", "--endpoint", not_loopback(fake.url), env=TOKEN)
    assert {request.headers.get("authorization") for request in fake.requests} == {None}


def test_the_token_never_goes_in_the_clear_to_a_proxy(program, fake):
    with FakeWikis() as proxy:
        program.fetch("bgwiki", env=TOKEN | {"HTTP_PROXY": not_loopback(proxy.url)})
    assert [request for request in proxy.requests if "authorization" in request.headers] == []

"""A REST catalog's tokens, OAuth2 and prefix."""

import pytest

from tests.e2e.lake.gateway import CLIENT_ID, CLIENT_SECRET, Gateway

TOKEN = "throwaway-fixed-token"
WITH_TOKEN = f"--property=token={TOKEN}"
WITH_CREDENTIAL = f"--property=credential={CLIENT_ID}:{CLIENT_SECRET}"


@pytest.fixture
def gateway(rest_s3, seaweedfs):
    with Gateway(seaweedfs) as gateway:
        gateway.tokens[TOKEN] = 1000
        rest_s3.env |= {"DYK_CATALOG": gateway.url, "DYK_PROPERTY": f"s3.endpoint=http://127.0.0.1:{seaweedfs.port}"}
        yield gateway


def test_a_token_and_the_servers_prefix_are_used(rest_s3, gateway, fake):
    rest_s3.fetch("enwiki", WITH_TOKEN)
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()


def test_client_credentials_are_exchanged_for_one_token(rest_s3, gateway, fake):
    rest_s3.fetch("enwiki", WITH_CREDENTIAL)
    assert [(grant["path"], grant["scope"]) for grant in gateway.grants] == [("/v1/oauth/tokens", "catalog")]
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()


def test_the_token_server_and_the_scope_can_be_set(rest_s3, gateway):
    server = f"--property=oauth2-server-uri={gateway.url}/realm/tokens"
    rest_s3.fetch("enwiki", WITH_CREDENTIAL, server, "--property=scope=PRINCIPAL_ROLE:ALL")
    assert [(grant["path"], grant["scope"]) for grant in gateway.grants] == [("/realm/tokens", "PRINCIPAL_ROLE:ALL")]


def test_a_token_that_expires_during_a_run_is_renewed(rest_s3, gateway):
    gateway.token_lifetime = 2
    rest_s3.fetch("enwiki", WITH_CREDENTIAL)
    assert len(gateway.grants) > 2
    assert len(rest_s3.snapshots()) == 1


def test_the_warehouse_and_extra_headers_reach_the_catalog(rest_s3, gateway):
    rest_s3.run("discover", "--wiki=bgwiki", WITH_TOKEN, "--warehouse=s3://lake", "--property=header.X-Team=research")
    assert gateway.config_queries == [{"warehouse": "s3://lake"}]
    assert {headers["X-Team"] for headers in gateway.headers_seen} == {"research"}


@pytest.mark.parametrize("setting", ["token=wrong-secret", f"credential={CLIENT_ID}:wrong-secret"])
def test_a_wrong_secret_exits_1_and_is_not_shown(rest_s3, gateway, setting):
    done = rest_s3.run("fetch", "--wiki=enwiki", "--property", setting, exits=1)
    assert "401" in done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", [["fetch"], ["discover", "--check-write"]], ids=["fetch", "rehearsal"])
def test_a_principal_that_may_only_read_is_refused_before_any_page(rest_s3, gateway, fake, command):
    rest_s3.fetch("dewiki", WITH_TOKEN)
    gateway.read_only = True
    assert "may only read" in rest_s3.run(*command, "--wiki=enwiki", WITH_TOKEN, exits=1).stderr
    assert fake.seen(wiki="enwiki", api="rest") == []

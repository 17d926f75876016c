"""A REST catalog's tokens, OAuth2, TLS, and the settings that it hands out."""

import base64
import json
from urllib.parse import quote_plus

import pytest

from tests.e2e.lake.gateway import CLIENT_ID, CLIENT_SECRET, Gateway
from tests.faults.relay import Relay
from tests.services.certificates import Chain

TOKEN = "throwaway-fixed-token"
WITH_TOKEN = f"--property=token={TOKEN}"
WITH_CREDENTIAL = f"--property=credential={CLIENT_ID}:{CLIENT_SECRET}"


@pytest.fixture
def gateway(rest_s3, rest_catalog):
    with Gateway(rest_catalog) as gateway:
        gateway.tokens[TOKEN] = 1000
        rest_s3.env["DYK_CATALOG"] = gateway.url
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
    assert {request.headers["X-Team"] for request in gateway.requests} == {"research"}


@pytest.mark.parametrize("setting", ["token=wrong-secret", f"credential={CLIENT_ID}:wrong-secret"])
def test_a_wrong_secret_exits_1_and_is_not_shown(rest_s3, gateway, setting):
    done = rest_s3.run("fetch", "--wiki=enwiki", "--property", setting, exits=1)
    assert "401" in done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", [["fetch"], ["discover", "--check-write"]], ids=["fetch", "dry run"])
def test_a_principal_that_may_only_read_is_refused_before_any_page(rest_s3, gateway, fake, command):
    rest_s3.fetch("dewiki", WITH_TOKEN)
    gateway.read_only = True
    assert "may only read" in rest_s3.run(*command, "--wiki=enwiki", WITH_TOKEN, exits=1).stderr
    assert fake.seen(wiki="enwiki", api="rest") == []


def test_a_secret_that_the_server_quotes_in_its_encoding_is_not_shown(rest_s3, gateway):
    secret = "wrong+se/cret=="
    in_form = rest_s3.run("validate", f"--property=credential={CLIENT_ID}:{secret}", exits=1).stderr
    assert "client_secret=***" in in_form
    assert quote_plus(secret) not in in_form
    in_header = rest_s3.run(
        "validate", env={"DYK_CATALOG": gateway.url.replace("//", "//me:hunter22@")}, exits=1
    ).stderr
    assert "Basic ***" in in_header
    assert base64.b64encode(b"me:hunter22").decode() not in in_header


@pytest.mark.parametrize("source", ["defaults", "overrides", "table_config"])
def test_the_storage_is_where_the_catalog_says(rest_s3, gateway, minio, fake, source):
    with Relay(minio.port) as storage:
        methods = set()
        storage.answer = lambda request: methods.add(request.method) or storage.forward(request)
        getattr(gateway, source).update({"s3.endpoint": storage.url, "s3.remote-signing-enabled": "false"})
        # Only a default gives way to the user's own property.
        env = {"DYK_PROPERTY": None, "AWS_ENDPOINT_URL": minio.url} if source == "defaults" else {}
        rest_s3.fetch("enwiki", WITH_TOKEN, env=env)
    assert "PUT" in methods
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()


def test_the_users_property_comes_before_a_default(rest_s3, gateway):
    gateway.defaults["header.X-Team"] = "everyone"
    gateway.overrides["header.X-Realm"] = "wiki"
    rest_s3.fetch("enwiki", WITH_TOKEN, "--property=header.X-Team=research", "--property=header.X-Realm=mine")
    sent = {(request.headers["X-Team"], request.headers["X-Realm"]) for request in gateway.requests[1:]}
    assert sent == {("research", "wiki")}


def test_the_keys_that_come_with_a_table_are_used(rest_s3, gateway, minio, fake):
    gateway.table_config = {"s3.access-key-id": minio.access_key, "s3.secret-access-key": minio.secret_key}
    rest_s3.fetch("enwiki", WITH_TOKEN, env={"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None})
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()


def test_the_catalog_can_name_its_own_address(rest_s3, gateway, rest_catalog, fake):
    gateway.overrides = {"uri": rest_s3.catalog_at(rest_catalog.port)}
    rest_s3.fetch("enwiki", WITH_TOKEN)
    assert len(gateway.requests) == 1
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()


def test_each_update_drops_one_snapshot_as_older_servers_need(rest_s3, gateway):
    rest_s3.run("fetch", "--wiki=enwiki,dewiki,frwiki", WITH_TOKEN)
    rest_s3.run("expire", "--older-than=0s", WITH_TOKEN)
    commits = [json.loads(request.body) for request in gateway.requests if b"remove-snapshots" in request.body]
    assert [len(update["snapshot-ids"]) for commit in commits for update in commit["updates"]] == [1, 1]


def test_a_catalog_behind_a_p521_chain_needs_its_authority(rest_s3, rest_catalog, fake, tmp_path):
    chain = Chain(tmp_path / "chain")
    with Gateway(rest_catalog, chain.server_context()) as gateway:
        gateway.tokens[TOKEN] = 1000
        # The token must not follow the catalog to an address without TLS.
        gateway.overrides["uri"] = rest_s3.catalog_at(rest_catalog.port)
        rest_s3.env["DYK_CATALOG"] = gateway.url
        assert "certificate" in rest_s3.run("fetch", "--wiki=enwiki", WITH_TOKEN, exits=1).stderr
        rest_s3.fetch("enwiki", WITH_TOKEN, env={"SSL_CERT_FILE": chain.authority})
    assert rest_s3.pages("enwiki") == fake["enwiki"].archive()

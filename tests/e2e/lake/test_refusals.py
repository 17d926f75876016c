"""Servers that refuse, or are not there. Each is reported before the first page is fetched."""

import socket
from contextlib import ExitStack

import pytest

from tests.program import finish
from tests.services.certificates import Chain

FETCH = ["fetch", "--wiki=enwiki"]
BEFORE_ANY_PAGE = pytest.mark.parametrize(
    "command", [FETCH, ["discover", "--check-write", "--wiki=enwiki"]], ids=["fetch", "dry run"]
)


@pytest.fixture(autouse=True)
def no_page_is_fetched(fake):
    yield
    assert fake.seen(wiki="enwiki", api="rest") == []


def test_a_server_that_is_down_or_silent_exits_75(postgres_s3, rest_s3, hive):
    """All the cases run at once, since each spends its time waiting. The timeout only tells a hang from a wait."""
    with ExitStack() as stack:
        down, silent = stack.enter_context(socket.socket()), stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        down.bind(("127.0.0.1", 0))
        runs = [
            backend.start(*FETCH, env=env)
            for backend in (postgres_s3, rest_s3, hive)
            for port in (down.getsockname()[1], silent.getsockname()[1])
            for env in ({"DYK_CATALOG": backend.catalog_at(port)}, backend.storage_at(port))
        ]
        for process in runs:
            finish(process, exits=75, timeout=90)


@BEFORE_ANY_PAGE
def test_a_wrong_s3_key_exits_1_and_is_not_shown(on_s3, command):
    on_s3.fetch("dewiki")
    done = on_s3.run(*command, env={"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, exits=1)
    assert "S3 refused" in done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr


def test_s3_without_credentials_exits_2(postgres_s3):
    env = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    assert "AWS_ACCESS_KEY_ID" in postgres_s3.run(*FETCH, env=env, exits=2).stderr


@pytest.fixture(params=["postgres", "pgbouncer"])
def postgres_url(request, postgres_s3):
    return postgres_s3.catalog_at(request.getfixturevalue(request.param).port)


def test_a_wrong_postgres_password_exits_1_and_is_not_shown(postgres_s3, postgres_url):
    catalog = postgres_url.replace("@", ":wrong-secret@")
    done = postgres_s3.run(*FETCH, env={"DYK_CATALOG": catalog, "PGPASSWORD": None}, exits=1)
    assert "password authentication failed" in done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr


def test_a_missing_postgres_database_exits_1(postgres_s3, postgres_url):
    assert "_typo" in postgres_s3.run(*FETCH, env={"DYK_CATALOG": postgres_url + "_typo"}, exits=1).stderr


@pytest.fixture
def reader(postgres):
    create = f"CREATE ROLE reader LOGIN PASSWORD '{postgres.password}' IN ROLE pg_read_all_data"
    postgres.sql(f"DROP ROLE IF EXISTS reader; SET password_encryption = 'scram-sha-256'; {create}")
    return "reader"


@BEFORE_ANY_PAGE
def test_a_postgres_role_that_may_only_read_exits_1(postgres_s3, postgres_url, reader, command):
    postgres_s3.fetch("dewiki")
    env = {"DYK_CATALOG": postgres_url.replace("postgres@", f"{reader}@")}
    postgres_s3.run("validate", "--wiki=dewiki", env=env)
    assert "permission denied" in postgres_s3.run(*command, env=env, exits=1).stderr


def test_postgres_behind_a_p521_chain_needs_its_authority(postgres_s3, postgres, tmp_path):
    url = postgres_s3.catalog_at(postgres.port)
    stranger = Chain(tmp_path / "stranger").authority
    for query in ["sslmode=verify-full", "sslrootcert=system", f"sslmode=require&sslrootcert={stranger}"]:
        assert "certificate" in postgres_s3.run(*FETCH, env={"DYK_CATALOG": f"{url}?{query}"}, exits=1).stderr
    postgres_s3.fetch("dewiki", env={"DYK_CATALOG": f"{url}?sslmode=verify-full", "SSL_CERT_FILE": postgres.authority})
    postgres_s3.fetch("frwiki", env={"DYK_CATALOG": f"{url}?sslmode=verify-full&sslrootcert={postgres.authority}"})
    assert len(postgres_s3.snapshots()) == 2


def test_a_postgres_parameter_that_would_be_ignored_exits_2_and_its_value_is_not_shown(postgres_s3):
    env = {"DYK_CATALOG": postgres_s3.env["DYK_CATALOG"] + "?sslpassword=tiny", "RUST_LOG": "trace"}
    done = postgres_s3.run(*FETCH, env=env, exits=2)
    assert "sslpassword" in done.stderr
    assert "tiny" not in done.stdout + done.stderr


def test_the_embedded_catalog_over_s3_needs_its_path(postgres_s3, fake, tmp_path):
    assert "--catalog" in postgres_s3.run(*FETCH, env={"DYK_CATALOG": None}, exits=2).stderr
    report = postgres_s3.fetch("dewiki", env={"DYK_CATALOG": f"sqlite:{tmp_path}/catalog.db"})
    assert report["fetched"] == len(fake["dewiki"].archive())

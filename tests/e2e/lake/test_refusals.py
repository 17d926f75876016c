"""Servers that refuse, or are not there. Each is reported before the first page is fetched."""

import socket
from contextlib import ExitStack

import pytest

from tests.program import finish

FETCH = ["fetch", "--wiki=enwiki"]
BEFORE_ANY_PAGE = pytest.mark.parametrize(
    "command", [FETCH, ["discover", "--check-write", "--wiki=enwiki"]], ids=["fetch", "rehearsal"]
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


def test_a_wrong_postgres_password_exits_1_and_is_not_shown(postgres_s3):
    catalog = postgres_s3.env["DYK_CATALOG"].replace("@", ":wrong-secret@")
    done = postgres_s3.run(*FETCH, env={"DYK_CATALOG": catalog, "PGPASSWORD": None}, exits=1)
    assert "password authentication failed" in done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr


def test_a_missing_postgres_database_exits_1(postgres_s3):
    catalog = postgres_s3.env["DYK_CATALOG"] + "_typo"
    assert "_typo" in postgres_s3.run(*FETCH, env={"DYK_CATALOG": catalog}, exits=1).stderr


@BEFORE_ANY_PAGE
def test_a_postgres_role_that_may_only_read_exits_1(postgres_s3, postgres, command):
    postgres_s3.fetch("dewiki")
    role = postgres_s3.database
    create = f"CREATE ROLE {role} LOGIN PASSWORD '{postgres.password}' IN ROLE pg_read_all_data"
    postgres.sql(f"SET password_encryption = 'scram-sha-256'; {create}")
    reader = {"DYK_CATALOG": postgres_s3.env["DYK_CATALOG"].replace("postgres@", f"{role}@")}
    postgres_s3.run("validate", "--wiki=dewiki", env=reader)
    assert "permission denied" in postgres_s3.run(*command, env=reader, exits=1).stderr


def test_the_embedded_catalog_over_s3_needs_its_path(postgres_s3, fake, tmp_path):
    assert "--catalog" in postgres_s3.run(*FETCH, env={"DYK_CATALOG": None}, exits=2).stderr
    report = postgres_s3.fetch("dewiki", env={"DYK_CATALOG": f"sqlite:{tmp_path}/catalog.db"})
    assert report["fetched"] == len(fake["dewiki"].archive())

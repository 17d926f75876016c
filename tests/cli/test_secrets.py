"""No secret reaches a log, a report, a span or the table."""

import pytest

from tests.fakewiki import faults

SECRET = "s3cr3t-made-up"


def everything_written(program, result):
    files = [path.read_bytes().decode("latin-1") for path in program.folder.rglob("*") if path.is_file()]
    return "\n".join([result.stdout, result.stderr, *files, str(program.rows() if program.snapshots() else "")])


def with_password(url):
    return url.replace("://", f"://user:{SECRET}@")


@pytest.mark.parametrize("status", [401, 403, 400, 500])
def test_a_token_that_a_server_echoes_is_not_passed_on(program, fake, enwiki, status):
    fake.script(faults.answer(status, f"bad header: Bearer {SECRET}".encode()), title=enwiki.titles()[1])
    env = {"DYK_ACCESS_TOKEN": SECRET, "DYK_TERMINATION_LOG": "end", "RUST_LOG": "trace"}
    assert SECRET not in everything_written(program, program.run("fetch", "--wiki", "enwiki", env=env, exits=None))


def test_a_run_that_succeeds_records_no_secret(program, fake):
    env = {
        "DYK_ACCESS_TOKEN": SECRET,
        "DYK_ENDPOINT": with_password(fake.url),
        "DYK_PROPERTY": f"s3.secret-access-key={SECRET}\ns3.session-token={SECRET}",
        "RUST_LOG": "trace",
    }
    assert SECRET not in everything_written(program, program.run("fetch", "--wiki", "enwiki", env=env))


@pytest.mark.parametrize(
    "setting",
    [
        "DYK_ENDPOINT={url}",
        "DYK_ENDPOINT={url} x:y",
        "HTTP_PROXY={url}",
        "DYK_CATALOG={url}",
        "DYK_CATALOG=postgres://user:{secret}@{address}/lake",
        "DYK_CATALOG=postgres://{address}/lake?password={secret}",
        "DYK_CATALOG=mysql://user:{secret}@{address}/lake",
        "DYK_WAREHOUSE=ftp://user:{secret}@{address}/lake",
        "DYK_PROPERTY=token:{secret}",
        "DYK_ACCESS_TOKEN={secret}\nmore",
    ],
)
def test_a_setting_that_fails_is_reported_without_its_secret(program, refusing_url, setting):
    address = refusing_url.removeprefix("http://")
    name, value = setting.format(url=with_password(refusing_url), address=address, secret=SECRET).split("=", 1)
    result = program.run("fetch", "--wiki", "bgwiki", env={name: value, "DYK_TERMINATION_LOG": "end"}, exits=None)
    assert result.returncode != 0
    assert SECRET not in everything_written(program, result)


def test_a_pushgateways_password_is_not_reported(backfilled, refusing_url):
    result = backfilled.run("completeness", "--wiki", "enwiki", "--pushgateway", with_password(refusing_url), exits=75)
    assert SECRET not in everything_written(backfilled, result)


def test_help_names_the_variables_and_shows_no_value(program):
    names = ["CATALOG", "PROPERTY", "ENDPOINT", "WAREHOUSE", "CONTACT", "ACCESS_TOKEN"]
    text = program.run("fetch", "--help", env={f"DYK_{name}": SECRET for name in names}).stdout
    assert SECRET not in text
    assert [name for name in names if f"DYK_{name}" not in text] == []

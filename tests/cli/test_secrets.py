"""No secret reaches a log, a report, a span or the table."""

import base64
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests.fakewiki import faults

SECRET = "s3cr3t-made-up"
# Each encoding changes it.
AWKWARD = 'k3y+/=&"made up'


class Echo(BaseHTTPRequestHandler):
    """Refuses each request, and quotes all of it in the places where a catalog's error has its message."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode("latin-1")
        self.server.seen.append(self)
        self.quoted = f"quoting {self.path} {json.dumps(dict(self.headers))} {body}"
        answer = json.dumps({"error": {"message": self.quoted}}).encode()
        self.send_response(400)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def echo():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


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


def test_a_long_token_is_not_passed_on_in_part(program, fake):
    token = random.Random(1).randbytes(400).hex()
    fake.script(faults.answer(200, json.dumps({"error": {"code": "denied", "info": f"bad {token}"}}).encode()))
    result = program.run("fetch", "--wiki", "bgwiki", env={"DYK_ACCESS_TOKEN": token}, exits=None)
    assert "bad ***" in result.stderr
    assert token[:12] not in everything_written(program, result)


@pytest.mark.parametrize("name", ["credential", "token", "header.apikey", "header.X-Anything"])
def test_a_property_that_a_catalog_echoes_is_masked_in_the_encoding_it_was_sent_in(program, echo, name):
    result = program.run("validate", "--catalog", echo.url, "--property", f"{name}={AWKWARD}", exits=1)
    assert "k3y" in echo.seen[0].quoted
    assert "quoting" in result.stderr and "k3y" not in result.stderr and "made" not in result.stderr


@pytest.mark.parametrize("password", [AWKWARD, "pw"], ids=["long", "short"])
@pytest.mark.parametrize("variable", ["DYK_CATALOG", "HTTP_PROXY"])
def test_a_password_that_is_echoed_as_basic_is_masked(program, echo, variable, password):
    env = {"DYK_CATALOG": echo.url, variable: echo.url.replace("://", f"://user:{quote(password, safe='')}@")}
    result = program.run("validate", env=env, exits=1)
    assert base64.b64encode(f"user:{password}".encode()).decode() in echo.seen[0].quoted
    assert "Basic ***" in result.stderr


def test_a_collectors_password_is_sent_to_it_and_shown_nowhere(program, echo):
    result = program.run("wikis", env={"OTEL_EXPORTER_OTLP_ENDPOINT": with_password(echo.url), "RUST_LOG": "trace"})
    basic = base64.b64encode(f"user:{SECRET}".encode()).decode()
    assert (echo.seen[0].path, echo.seen[0].headers["Authorization"]) == ("/v1/traces", f"Basic {basic}")
    assert SECRET not in result.stderr and basic not in result.stderr


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_collectors_address_that_is_wrong_is_reported_without_its_password(program, protocol):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": with_password("http://127.0.0.1:no port"),
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
    }
    log = program.run("wikis", env=env).stderr
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" in log and SECRET not in log


@pytest.mark.parametrize(
    "arguments",
    [
        ["validate", "--property", "token", SECRET],
        ["--property", "token", SECRET, "validate"],
        ["validate", "--property=token", SECRET],
        ["validate", "--property", "header.Authorization=Bearer", SECRET],
        ["completions", "--property", "token", SECRET],
        ["validate", "--property", f"token {SECRET}=="],
        ["validate", f"postgres://user:{SECRET}@127.0.0.1/lake"],
        ["validate", "--table", f"postgres://user:{SECRET}@127.0.0.1/lake"],
    ],
    ids=" ".join,
)
def test_a_command_line_that_is_rejected_is_quoted_without_its_secret(program, arguments):
    result = program.run(*arguments, "--json", "--termination-log=end", exits=2)
    assert SECRET not in everything_written(program, result).lower()


def test_libraries_log_no_more_than_info_since_they_dump_whole_messages(program):
    log = program.run("fetch", "--wiki", "bgwiki", "--log-format=json", env={"RUST_LOG": "trace,sqlx=trace"}).stderr
    lines = [json.loads(line) for line in log.splitlines()]
    detailed = {line["log.logger"].split("::")[0] for line in lines if line["log.level"] in ("debug", "trace")}
    assert detailed <= {"dyk_archive"}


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
        "DYK_CATALOG=postgres://{address}/lake?sslpassword={secret}",
        "DYK_CATALOG=thrift://user:{secret}@{address}",
        "DYK_CATALOG=mysql://user:{secret}@{address}/lake",
        "DYK_WAREHOUSE=ftp://user:{secret}@{address}/lake",
        "DYK_PROPERTY=token:{secret}",
        "DYK_ACCESS_TOKEN={secret}\nmore",
    ],
)
def test_a_setting_that_fails_is_reported_without_its_secret(program, refusing_url, setting):
    address = refusing_url.removeprefix("http://")
    name, value = setting.format(url=with_password(refusing_url), address=address, secret=SECRET).split("=", 1)
    env = {name: value, "DYK_TERMINATION_LOG": "end", "RUST_LOG": "trace"}
    result = program.run("fetch", "--wiki", "bgwiki", env=env, exits=None)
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

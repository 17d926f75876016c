"""Files on S3: its properties, encryption, TLS, throttling, and servers that lack a call."""

import base64
import time

import pytest

from tests.fakewiki import faults
from tests.faults.relay import Relay, Response
from tests.services.certificates import Chain

ENCRYPTION = "x-amz-server-side-encryption"


def s3_error(status, code):
    return Response(status, f"<Error><Code>{code}</Code></Error>".encode())


@pytest.fixture
def lake(postgres_s3):
    return postgres_s3


@pytest.fixture
def relay(lake, minio):
    with Relay(minio.port) as relay:
        lake.env |= lake.storage_at(relay.port)
        yield relay


@pytest.fixture
def exchanges(relay):
    """Each request to S3, with its response."""
    seen = []

    def record(request):
        seen.append((request, relay.forward(request)))
        return seen[-1][1]

    relay.answer = record
    return seen


def properties(lake, *more):
    """The flags for these, and for the endpoint, since flags replace the variable."""
    return [f"--property={text}" for text in (lake.env["DYK_PROPERTY"], *more)]


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        (["s3.sse.type=s3"], "AES256"),
        (["s3.sse.type=KMS"], "aws:kms"),
        (["s3.sse.type=kms", "s3.sse.key=lake"], "aws:kms"),
    ],
    ids=["s3", "kms", "named key"],
)
def test_every_file_is_stored_with_the_encryption_that_was_asked_for(lake, exchanges, fake, settings, algorithm):
    lake.fetch("enwiki", *properties(lake, *settings))
    stored = [response for request, response in exchanges if request.method == "PUT"]
    assert {{name.lower(): value for name, value in put.headers}.get(ENCRYPTION) for put in stored} == {algorithm}
    assert lake.pages("enwiki") == fake["enwiki"].archive()


def test_a_kms_key_that_does_not_exist_exits_1(lake):
    flags = properties(lake, "s3.sse.type=kms", "s3.sse.key=typo")
    assert "S3 refused" in lake.run("fetch", "--wiki=enwiki", *flags, exits=1).stderr


def test_a_custom_key_is_sent_and_never_shown(lake, exchanges):
    """MinIO takes such a key only over its own TLS, so here it refuses."""
    key = base64.b64encode(bytes(range(32))).decode()
    done = lake.run("fetch", "--wiki=enwiki", *properties(lake, "s3.sse.type=custom", f"s3.sse.key={key}"), exits=1)
    assert {request.headers[f"{ENCRYPTION}-customer-key"] for request, _ in exchanges if request.method == "PUT"} == {
        key
    }
    assert key not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "setting",
    [
        "s3.endpont=x",
        "s3.acl=private",
        "s3.remote-signing-enabled=true",
        "client.assume-role.arn=x",
        "fs.s3a.encryption.algorithm=SSE-KMS",
        "s3.path-style-access=no",
        "s3.sse.type=aes",
        "s3.sse.type=custom",
        "s3.sse.key=without-a-type",
    ],
)
def test_a_property_that_would_be_ignored_exits_2_by_name(lake, exchanges, setting):
    assert setting.split("=")[0] in lake.run("fetch", "--wiki=enwiki", *properties(lake, setting), exits=2).stderr
    assert exchanges == []


def test_s3_behind_a_p521_chain_works_and_an_unknown_chain_exits_1(lake, minio, fake, tmp_path):
    chain = Chain(tmp_path / "chain")
    with Relay(minio.port, tls=chain.server_context()) as relay:
        env = {"DYK_PROPERTY": f"s3.endpoint={relay.url}"}
        lake.fetch("enwiki", env=env | {"SSL_CERT_FILE": chain.authority})
        other = Chain(tmp_path / "other").authority
        assert "certificate" in lake.run("validate", env=env | {"SSL_CERT_FILE": other}, exits=1).stderr
    assert lake.pages("enwiki") == fake["enwiki"].archive()


def test_ten_seconds_of_slowdown_cost_no_page(lake, relay, fake):
    throttled = []

    def throttle(request):
        throttled.append(time.monotonic())
        return s3_error(503, "SlowDown") if throttled[-1] - throttled[0] < 10 else relay.forward(request)

    fake.script(faults.after(lambda: setattr(relay, "answer", throttle)), wiki="enwiki", api="rest", times=1)
    lake.fetch("enwiki")
    assert throttled[-1] - throttled[0] >= 10
    assert lake.pages("enwiki") == fake["enwiki"].archive()


def test_an_s3_without_delete_objects_serves_every_command(lake, relay, fake):
    relay.answer = lambda request: (
        s3_error(501, "NotImplemented") if request.method == "POST" else relay.forward(request)
    )
    lake.fetch("enwiki")
    fake["enwiki"].edit(fake["enwiki"].titles()[0])
    lake.fetch("enwiki")
    expired = lake.json("expire", "--older-than=0s")["files"]
    assert expired
    assert lake.stored(expired) == set()


def test_a_file_that_was_just_written_is_not_read_back(lake, exchanges):
    lake.run("fetch", "--wiki=enwiki,dewiki,bgwiki")
    assert [request.target for request, _ in exchanges if request.method == "GET" and "?" not in request.target] == []


def test_a_lost_file_exits_1_but_a_gateways_404_is_transient(lake, relay):
    lake.fetch("enwiki")
    table = lake.table()
    relay.answer = lambda _: Response(404, b"no route")
    lake.run("validate", "--wiki=enwiki", *properties(lake, "storage.retry-timeout-ms=0"), exits=75)
    relay.answer = relay.forward
    table.io.delete(table.current_snapshot().manifest_list)
    assert table.current_snapshot().manifest_list in lake.run("export", "--wiki=enwiki", "--out=out", exits=1).stderr

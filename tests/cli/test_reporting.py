"""What a run tells: progress, the closing lines, logs, snapshot summaries and telemetry."""

import contextlib
import json
import os
import pty
import re
import termios
from datetime import datetime

import pytest

from tests.fakewiki import faults
from tests.program import finish

TRACE = "0af7651916cd43dd8448eb211c80319c"


def on_a_terminal(program, *arguments):
    """What a command that succeeds draws on standard error."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    process = program.start(*arguments, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):  # how a pty says that it is closed
        while chunk := reader.read(4096):
            shown += chunk
    assert "\x1b" not in finish(process).stdout
    return shown


def test_a_terminal_gets_a_progress_bar_with_an_eta(program, enwiki):
    enwiki.grow(20)
    shown = on_a_terminal(program, "fetch", "--wiki", "enwiki", "--rate", "10")
    assert re.search(rb"\d+/20", shown) and re.search(rb"ETA|left", shown) and b"\x1b[" in shown, shown


def test_a_terminal_gets_no_bar_while_there_are_no_pages_to_count(program, fake):
    fake.script(faults.status(429, retry_after=2), api="action", times=1)
    shown = on_a_terminal(program, "fetch", "--wiki", "bgwiki")
    assert b"waiting" in shown and b"0/0" not in shown, shown


def test_a_pipe_gets_plain_lines_that_say_why_it_waits(program, fake):
    fake.script(faults.status(429, retry_after=900), api="rest", skip=2)
    process = program.start("fetch", "--wiki", "enwiki", "--concurrency", "1")
    lines = []
    for line in process.stderr:
        lines.append(line)
        if sum("2/6" in line and "429" in line for line in lines) == 2 or len(lines) > 8:
            process.terminate()
    finish(process, exits=143)
    assert len(lines) <= 8 and "\x1b" not in "".join(lines), lines


def test_the_report_has_a_line_per_wiki_with_every_count(backfilled, fake, enwiki):
    enwiki.grow(10)
    enwiki.edit(enwiki.titles()[1])
    for title in (enwiki.titles()[1], *enwiki.titles()[-2:]):
        fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=title)
    header, *lines = backfilled.run("fetch", "--wiki", "enwiki", "--wiki", "dewiki").stdout.splitlines()
    assert header.lower().split()[1:] == [
        "found",
        "fetched",
        "reused",
        "kept",
        "failed",
        "removed",
        "bytes",
        "seconds",
        "verdict",
        "snapshot",
    ]
    cells = {line.split()[0]: line.split()[1:] for line in lines[:2]}
    assert (cells["enwiki"][:5], cells["dewiki"][:5]) == (["10", "4", "3", "1", "2"], ["4", "1", "3", "0", "0"])
    assert cells["enwiki"][-1] == str(backfilled.snapshots()[-1].snapshot_id)


def test_a_snapshots_summary_records_the_wiki_the_counts_the_version_and_the_run(backfilled, enwiki):
    enwiki.edit(enwiki.titles()[1])
    backfilled.fetch("enwiki", "--run-id", "manual__2030-01-01")
    summary = backfilled.snapshots()[-1].summary
    counts = {"dyk.found": "6", "dyk.fetched": "3", "dyk.reused": "3", "dyk.kept": "0", "dyk.failed": "0"}
    totals = {"added-records": "6", "deleted-records": "6", "total-records": "10"}
    version = backfilled.run("--version").stdout.split()[1]
    expected = {"dyk.wiki": "enwiki", "dyk.version": version, "dyk.run-id": "manual__2030-01-01", **counts, **totals}
    assert {name: summary[name] for name in expected} == expected


@pytest.mark.parametrize("fault", [faults.status(403), faults.refusal(413, "too-large")], ids=["a wiki", "a page"])
def test_json_logs_are_ecs_and_carry_the_callers_trace(program, fake, fault):
    fake.script(fault, api="rest")
    env = {"TRACEPARENT": f"00-{TRACE}-b7ad6b7169203331-01"}
    log = program.run("fetch", "--wiki", "bgwiki", "--log-format", "json", env=env, exits=1).stderr
    lines = [json.loads(line) for line in log.splitlines()]
    for line in lines:
        assert datetime.fromisoformat(line["@timestamp"]).tzinfo and line["message"] and line["ecs.version"]
        assert line["trace.id"] == TRACE
    assert "error" in {line["log.level"].lower() for line in lines}


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
@pytest.mark.parametrize("collector", ["refusing_url", "silent_url"])
def test_a_dead_collector_neither_fails_nor_holds_a_run(program, request, collector, protocol):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": request.getfixturevalue(collector),
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_TIMEOUT": "600000",  # a run that waited for the collector would hang
    }
    assert program.fetch("enwiki", env=env)["fetched"] == 6


@pytest.mark.parametrize("setting", [{"PROTOCOL": "thrift"}, {"CERTIFICATE": "ca.pem"}], ids=str)
def test_an_exporters_setting_that_cannot_be_honoured_is_named_and_fails_no_run(program, refusing_url, setting):
    env = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in {"ENDPOINT": refusing_url, **setting}.items()}
    assert f"not exported: OTEL_EXPORTER_OTLP_{next(iter(setting))}" in program.run("wikis", env=env).stderr

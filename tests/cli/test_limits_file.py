"""`--limits-file`: the rate and the concurrency, from a file that may change during the run."""

import threading
import time

import pytest

from tests.fakewiki import faults, most_in_flight
from tests.program import finish


@pytest.fixture
def limits(tmp_path):
    return tmp_path / "limits.toml"


@pytest.fixture
def change_during_fetch(program, fake, enwiki, limits):
    """The run starts with no limit to speak of. Its first request is answered once it has logged the change."""

    def run(text, logged):
        enwiki.grow(12)
        limits.write_text("rate = 1000\nconcurrency = 8")
        arrived = threading.Event()
        released = threading.Event()
        fake.script(faults.after(lambda: (arrived.set(), released.wait(60))), api="action", times=1)
        fake.script(faults.stall(0.3), api="rest")
        process = program.start("fetch", "--wiki", "enwiki", "--limits-file", limits, env={"RUST_LOG": "info"})
        assert arrived.wait(60)
        limits.write_text(text)
        assert any(logged in line for line in process.stderr)
        changed = time.time()
        released.set()
        finish(process)
        return changed

    return run


def test_the_file_takes_the_place_of_the_flags(program, fake, limits):
    limits.write_text("\ufeffrate = 8\r\nconcurrency = 1\r\n")
    started = time.time()
    program.fetch("enwiki", "--limits-file", limits, "--rate", "1000", "--concurrency", "8")
    assert fake.requests[-1].at - started >= (len(fake.requests) - 1) / 8
    assert most_in_flight(fake.requests) == 1


def test_a_change_takes_effect_during_the_run(change_during_fetch, fake):
    changed = change_during_fetch("rate = 5\nconcurrency = 1", logged="new limits")
    assert fake.requests[-1].at - changed >= (len(fake.requests) - 2) / 5
    assert most_in_flight(fake.requests) == 1


def test_a_file_that_goes_wrong_during_the_run_is_named_and_ends_nothing(change_during_fetch, program, enwiki):
    change_during_fetch("rate = 0", logged="limits.toml, so the limits stay")
    assert program.pages("enwiki") == enwiki.archive()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("rate = 3", "concurrency"),
        ("rate = 0\nconcurrency = 1", "`rate` must be"),
        ("rate = nan\nconcurrency = 1", "`rate` must be"),
        ("rate = 3\nconcurrency = 0", "`concurrency` must be"),
    ],
)
def test_a_file_that_is_wrong_at_the_start_exits_2(program, fake, limits, text, cause):
    if text:
        limits.write_text(text)
    error = program.run("fetch", "--all", "--limits-file", limits, exits=2).stderr
    assert "limits.toml" in error and cause in error
    assert not fake.requests

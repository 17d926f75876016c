"""The fault campaign on the embedded catalog and local files. docs/fault-campaign.md says how to make it long."""

import itertools
import random
import signal
import threading

import pytest

from tests.fakewiki import faults
from tests.faults import states, steps
from tests.faults.campaign import NEVER, ROUNDS, SEED, Campaign
from tests.faults.injectors import Disk
from tests.faults.trial import KILLED, Trial
from tests.program import finish

AT_A_STEP = {
    steps.killed: 4,
    steps.a_step_fails: 4,
    steps.a_reply_is_lost: 4,
    steps.an_outage_begins: 1,
    steps.a_rival_writes_the_same_wikis: 2,
    steps.expire_runs_inside_a_fetch: 2,
    steps.expire_runs_inside_a_fetch_with_a_clock_days_ahead: 2,
    steps.a_fetch_runs_inside_expire: 2,
    steps.expire_is_killed: 2,
}
IN_THE_STATE = {
    states.a_file_is_damaged: 6,
    states.a_path_is_respelled: 4,
    states.the_table_gets_a_second_name: 3,
    states.a_writers_clock_is_wrong: 3,
}


@pytest.mark.parametrize("fault", AT_A_STEP)
def test_partitions_stay_whole_and_the_exit_code_true(program, fake, fault):
    Campaign(program, fake, Disk(program)).run(fault, AT_A_STEP[fault])


@pytest.mark.parametrize("fault", IN_THE_STATE)
def test_partitions_stay_whole_whatever_a_run_finds(program, fake, fault):
    Campaign(program, fake).run(fault, IN_THE_STATE[fault])


def test_a_kill_at_each_step_of_a_write_leaves_the_old_partition_or_the_new(backfilled_enwiki, fake):
    disk = Disk(backfilled_enwiki)
    dice = random.Random(SEED)
    before = None
    outcomes = []
    for step in itertools.count(1):
        trial = Trial(backfilled_enwiki, fake, dice, ["enwiki"], before)
        done = disk.run(trial.fetch, step, "kill")
        trial.judge(done, exits=(0, KILLED))
        before = trial.after
        if done.returncode == 0:
            break
        outcomes.append(before[0] == trial.new)
    print(f"killed at each of {len(outcomes)} steps, {sum(outcomes)} of them after the commit")
    assert len(outcomes) > 20


@pytest.fixture
def backfilled_enwiki(program):
    program.run("fetch", "--wiki=enwiki")
    return program


def test_every_file_and_its_folder_are_synced_before_the_catalog_points_at_them(backfilled_enwiki, fake):
    disk = Disk(backfilled_enwiki)
    disk.run(Trial(backfilled_enwiki, fake, random.Random(SEED), ["enwiki"]).fetch, NEVER, "kill")
    swap = disk.calls.index(("write", str(backfilled_enwiki.warehouse / "catalog.db")))
    last_writes = {path: step for step, (call, path) in enumerate(disk.calls) if call == "write"}
    files = {path: step for path, step in last_writes.items() if path.endswith((".parquet", ".avro", ".json"))}
    assert len(files) >= 4
    for path, step in files.items():
        assert {("sync", path), ("sync", path.rpartition("/")[0])} <= set(disk.calls[step:swap])


def test_a_slow_or_broken_response_costs_only_time(program, fake):
    dice = random.Random(SEED)
    for round_ in range(ROUNDS or 2):
        # Only the long campaign has the time to sit out a request's 65 s.
        slow = [faults.stall(100), faults.drip(1)] if round_ % 50 == 49 else [faults.stall(0.2), faults.drip(0.000_001)]
        trial = Trial(program, fake, dice)
        fake.script(dice.choice([*slow, faults.cut(), faults.hang_up()]), skip=dice.randrange(5), times=1)
        trial.judge(finish(trial.fetch()))


def test_a_signal_during_a_stalled_response_leaves_whole_partitions(program, fake):
    dice = random.Random(SEED)
    for _ in range(ROUNDS or 2):
        trial = Trial(program, fake, dice)
        stalled = threading.Event()
        released = threading.Event()
        fake.script(faults.after(stalling(stalled, released)), skip=dice.randrange(5), times=1)
        process = trial.fetch()
        number = dice.choice([signal.SIGINT, signal.SIGTERM])
        assert stalled.wait(60)
        process.send_signal(number)
        trial.judge(finish(process, exits=None), exits=[128 + number])
        released.set()


def stalling(stalled, released):
    return lambda: stalled.set() or released.wait()

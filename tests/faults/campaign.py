"""The faults, and the loop that injects each a number of times. FAULT_ROUNDS and FAULT_SEED make it long and varied."""

import contextlib
import os
import random
import shutil
import subprocess
import uuid

from tests.faults.trial import KILLED, WIKIS, Trial
from tests.program import finish

SEED = os.environ.get("FAULT_SEED", "1")
ROUNDS = int(os.environ.get("FAULT_ROUNDS", 0))
NEVER = 10**9


def killed(trial, inject):
    trial.judge(inject(trial.fetch, "kill"), exits=(0, KILLED))


def a_step_fails(trial, inject):
    trial.judge(inject(trial.fetch, "fail"))


def a_reply_is_lost(trial, inject):
    trial.judge(inject(trial.fetch, "lose"))


def an_outage_begins(trial, inject):
    trial.judge(inject(trial.fetch, "outage"))


def a_rival_writes_the_same_wikis(trial, inject):
    rival = Meanwhile(trial.fetch)
    trial.judge(inject(trial.fetch, rival), *rival.finish())
    assert trial.after[0] == trial.new, "both writers gave way"


def expire_runs_inside_a_fetch(trial, inject):
    expire = Meanwhile(trial.expire)
    fetch = inject(trial.fetch, expire)
    # Where the fetch had not yet made the table, there is nothing to expire.
    expire.finish(exits=0 if trial.old_snapshots else None)
    trial.judge(fetch)


def a_fetch_runs_inside_expire(trial, inject):
    finish(trial.program.start("fetch", "--refetch", f"--wiki={trial.wikis[0]}", "--allow-shrink"))
    fetch = Meanwhile(trial.fetch)
    expire = inject(trial.expire, fetch)
    assert expire.returncode == 0, expire.stderr
    trial.judge(*fetch.finish())


def expire_is_killed(trial, inject):
    fetch = finish(trial.fetch())
    expire = inject(trial.expire, "kill")
    assert expire.returncode in (0, KILLED), expire.stderr
    trial.judge(fetch)


class Meanwhile:
    """A second process, started while the first waits. It gets only a head start, since the first may hold a lock."""

    def __init__(self, start):
        self.start, self.processes = start, []

    def __call__(self):
        self.processes.append(self.start())
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.processes[0].wait(timeout=1)

    def finish(self, exits=None):
        return [finish(process, exits) for process in self.processes]


class Campaign:
    """Injects one fault `rounds` times, each at a step chosen by the seed. One table in six is new."""

    def __init__(self, program, fake, injector):
        self.program, self.fake, self.injector = program, fake, injector
        self.steps = {}
        self.met = 0

    def run(self, fault, rounds):
        self.dice = random.Random(f"{SEED} {fault.__name__}")
        before = None
        while self.met < (ROUNDS or rounds):
            if before and self.dice.random() < 1 / 6:
                self.start_afresh()
                before = None
            trial = Trial(self.program, self.fake, self.dice, before=before)
            fault(trial, self.inject)
            before = trial.after
        self.recover()

    def inject(self, start, fault):
        """The first run of a command only counts its steps. A step past a run's end is no fault, and is not counted."""
        most = self.steps.get(start.__name__)
        step = self.dice.randint(1, most) if most else NEVER
        done = self.injector.run(start, step, fault)
        print(f"{start.__name__}: {fault} at step {step} of {self.injector.steps}, exit {done.returncode}")
        if self.injector.steps >= step:
            self.met += 1
        else:
            assert most or self.injector.steps or start.__name__ == "expire", "the injector sees no step"
            self.steps[start.__name__] = max(most or 0, self.injector.steps)
        return done

    def start_afresh(self):
        self.recover()
        shutil.rmtree(self.program.warehouse, ignore_errors=True)
        namespace, name = self.program.table_name.split(".")
        self.program.table_name = self.program.env["DYK_TABLE"] = f"{namespace[:14]}_{uuid.uuid4().hex[:6]}.{name}"

    def recover(self):
        """A clean run ends well, and every snapshot that the table still has can be read."""
        trial = Trial(self.program, self.fake, self.dice, wikis=WIKIS)
        trial.judge(finish(trial.fetch()))
        table = self.program.table()
        for snapshot in table.snapshots():
            rows = table.scan(snapshot_id=snapshot.snapshot_id, selected_fields=("rev_id",)).to_arrow()
            assert len(rows) == int(snapshot.summary["total-records"])

"""Faults that a run meets at one of its steps. `inject(start, fault)` picks the step."""

import contextlib
import subprocess

from tests.faults.injectors import skewed
from tests.faults.trial import KILLED
from tests.program import finish


def killed(trial, inject):
    trial.judge(inject(trial.fetch, "kill"), exits=(0, KILLED))


def a_step_fails(trial, inject):
    trial.judge(inject(trial.fetch, "fail"))


def a_reply_is_lost(trial, inject):
    trial.judge(inject(trial.fetch, "lose"))


def a_request_is_replayed(trial, inject):
    trial.judge(inject(trial.fetch, "replay"))


def a_request_arrives_late(trial, inject):
    trial.judge(inject(trial.fetch, "late"))


def a_request_outlasts_the_timeout(trial, inject):
    trial.judge(inject(trial.fetch, "stall"))


def a_request_is_applied_and_gets_any_status(trial, inject):
    trial.judge(inject(trial.fetch, "any status"), exits=(0, 1, 75))


def expire_meets_a_gateway_that_misbehaves(trial, inject):
    fetch = finish(trial.fetch())
    expire = inject(trial.expire, trial.dice.choice(["replay", "late", "any status"]))
    assert expire.returncode in (0, 1, 75), expire.stderr
    trial.judge(fetch)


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


def expire_runs_inside_a_fetch_with_a_clock_days_ahead(trial, inject):
    expire = Meanwhile(lambda: trial.expire(skewed(trial.program, 5 * 86_400)))
    fetch = inject(trial.fetch, expire)
    expire.finish(exits=0 if trial.old_snapshots else None)
    trial.judge(fetch)


def a_fetch_runs_inside_expire(trial, inject):
    finish(trial.program.start("fetch", f"--wiki={trial.wikis[0]}", "--allow-shrink"))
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

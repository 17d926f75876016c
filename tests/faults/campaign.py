"""The loop that injects a fault a number of times. FAULT_ROUNDS and FAULT_SEED make it long and varied."""

import os
import random
import shutil
import uuid

from tests.faults.trial import WIKIS, Trial
from tests.program import finish

SEED = os.environ.get("FAULT_SEED", "1")
ROUNDS = int(os.environ.get("FAULT_ROUNDS", 0))
NEVER = 10**9


class Campaign:
    """Injects one fault `rounds` times, and a seed makes every choice. One table in six is new.

    A fault of `steps` needs an injector, and one of `states` needs none.
    """

    def __init__(self, program, fake, injector=None):
        self.program = program
        self.fake = fake
        self.injector = injector
        # The storage would otherwise outlast each outage by minutes.
        add_properties(program, "storage.retry-timeout-ms=1500")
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
            self.met += self.injector is None
        self.recover()

    def inject(self, start, fault):
        """The first run of a command only counts its steps. A step past a run's end is no fault, and is not counted."""
        most = self.steps.get(start.__name__)
        step = self.dice.randint(1, most) if most else NEVER
        done = self.injector.run(start, step, fault, self.dice)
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


def add_properties(program, *properties):
    program.env["DYK_PROPERTY"] = "\n".join([program.env.get("DYK_PROPERTY", ""), *properties])

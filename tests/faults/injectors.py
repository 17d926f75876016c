"""Three ways to make a run meet a fault at its nth step: on the disk, on the wire to a server, and in an HTTP gateway.

Each has `run(start, step, fault, dice)`. `start(env)` starts the binary. Afterwards `steps` is how many steps the run
began, so the fault was met if that is at least `step`. `fault` is a function to call while the step waits, or one of:

    kill        SIGKILL
    fail        the step is not done
    lose        it is done, but reported as failed
    outage      so is this one, and all after it fail
    late        it is reported as failed, and done afterwards
    stall       it is done only after the binary has stopped waiting
    replay      it is done twice
    any status  it is done, and the answer is any other
"""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

from tests.faults.proxy import Cut, Late
from tests.faults.relay import Response
from tests.program import finish


def library(program, name):
    """One of the C files here, compiled for LD_PRELOAD. A static binary would not load it."""
    compiled = program.folder / f"{name}.so"
    if not compiled.exists():
        subprocess.run(["cc", "-shared", "-fPIC", "-o", compiled, Path(__file__).with_name(f"{name}.c")], check=True)
    return compiled


def skewed(program, seconds):
    """The variables that set the binary's clock ahead."""
    return {"LD_PRELOAD": library(program, "clock"), "FAULT_CLOCK": seconds}


class Disk:
    """A step is a call that changes the warehouse, its SQLite catalog included."""

    def __init__(self, program):
        self.log = program.folder / "syscalls.log"
        self.env = {
            "LD_PRELOAD": library(program, "syscalls"),
            "FAULT_LOG": self.log,
            "FAULT_FOLDER": program.warehouse,
        }

    def run(self, start, step, fault, dice=None):
        self.log.write_text("")
        process = start(self.env | {"FAULT": "pause" if callable(fault) else fault, "FAULT_STEP": step})
        if callable(fault) and stopped(process):
            try:
                fault()
            finally:
                process.send_signal(signal.SIGCONT)
        done = finish(process, exits=None)
        self.calls = [tuple(line.split(" ", 1)) for line in self.log.read_text().splitlines()]
        self.steps = len(self.calls)
        return done


def stopped(process):
    """Waits until the process stops or ends, and leaves it to be collected."""
    return os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED


class Wire:
    """A step is a chunk that the binary sends through `proxy`, where `env` sends it.

    A connection that fails is closed, every other time with `error_answer` first.
    `timeout` is the binary's, in seconds.
    """

    def __init__(self, proxy, env, error_answer=b"", timeout=30):
        self.proxy = proxy
        self.env = env
        self.error_answer = error_answer
        self.timeout = timeout

    def run(self, start, step, fault, dice):
        counting = threading.RLock()
        losing = threading.Event()
        cut = Cut(self.error_answer if step % 2 else b"")
        late = Late(dice.random())
        self.steps = 0

        def on_request(_):
            with counting:
                self.steps += 1
                this = self.steps
            if this == step and callable(fault):
                fault()
            elif this == step and fault in ("lose", "outage"):
                losing.set()
            elif this == step and fault == "late":
                raise late
            elif this == step and fault == "stall":
                time.sleep(self.timeout + 1)
                raise late
            elif this == step and fault == "kill":
                process.kill()  # the request still arrives
            elif (this == step and fault == "fail") or (this > step and fault == "outage"):
                raise cut

        def on_reply(_):
            if losing.is_set():
                losing.clear()
                raise cut

        self.proxy.on_request, self.proxy.on_reply = on_request, on_reply
        self.proxy.connections.clear()
        with counting:
            process = start(self.env)
        try:
            done = finish(process, exits=None, timeout=180)
            if fault in ("kill", "late", "stall"):
                self.proxy.drain()
            return done
        finally:
            self.proxy.heal()


class Requests:
    """A step is a request that would change something, on its way through `relay`, where `env` sends it."""

    STATUSES = (200, 204, 301, 400, 401, 403, 404, 408, 409, 412, 429, 500, 502, 503, 504)
    # A gateway that gives one of the others has dropped the request.
    BEFORE_A_LATE_ARRIVAL = (408, 429, 502, 503, 504)

    def __init__(self, relay, env):
        self.relay = relay
        self.env = env

    def run(self, start, step, fault, dice):
        counting = threading.Lock()
        held = []
        self.steps = 0

        def answer(request):
            with counting:
                # The check of the right to write is a commit with no updates.
                is_step = request.method in ("POST", "PUT", "DELETE") and b'"updates":[]' not in request.body
                self.steps += is_step
                is_chosen = is_step and self.steps == step
                if held and dice.random() < 0.4:
                    self.relay.forward(held.pop())
            return misbehave(request) if is_chosen else self.relay.forward(request)

        def misbehave(request):
            if fault == "late":
                held.append(request)
                # To a commit, a gateway may also answer 409 while it has another copy on its way.
                conflict = (409,) if b'"updates"' in request.body else ()
                return Response(dice.choice(self.BEFORE_A_LATE_ARRIVAL + conflict))
            first = self.relay.forward(request)
            if fault == "any status":
                return Response(dice.choice(self.STATUSES))
            if dice.random() < 0.25:
                held.append(request)
                return first
            return self.relay.forward(request)

        self.relay.answer = answer
        try:
            return finish(start(self.env), exits=None, timeout=180)
        finally:
            del self.relay.answer
            for request in held:
                self.relay.forward(request)

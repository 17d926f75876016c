"""What a command costs: wall time, and the CPU time and peak memory of all its processes."""

import contextlib
import ctypes
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float
    """In megabytes."""


def measure(command: Sequence[str | Path], log: Path, env: dict[str, str]) -> Cost:
    """Runs a command, which must succeed. This process must have no other children meanwhile.

    A shell starts the command and leaves, and this process adopts it and any orphan of its own, such as Spark's JVM.
    A direct child would not do: the kernel would count this process's memory into its peak.
    """
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    started = time.monotonic()
    pid = int(subprocess.check_output(["sh", "-c", '"$@" >"$0" 2>&1 & echo $!', log, *command], env=os.environ | env))
    done = threading.Event()
    samples = [0]

    def sample() -> None:
        ours: dict[int, bool] = {}
        while not done.wait(0.1):
            samples.append(family_kilobytes(ours))

    threading.Thread(target=sample, daemon=True).start()
    _, status, usage = os.wait4(pid, 0)
    wall = time.monotonic() - started
    usages = [usage]
    done.set()
    with contextlib.suppress(ChildProcessError):
        while True:
            usages.append(os.wait4(-1, 0)[2])
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read_text()[-3000:]}")
    peak = max(*samples, *(usage.ru_maxrss for usage in usages))
    return Cost(wall, sum(usage.ru_utime + usage.ru_stime for usage in usages), peak * 1024 / 1e6)


def median(runs: int, run: Callable[[], Cost]) -> Cost:
    return middle([run() for _ in range(runs)])


def middle(costs: list[Cost]) -> Cost:
    """The run with the median wall time."""
    return sorted(costs)[len(costs) // 2]


def family_kilobytes(ours: dict[int, bool]) -> int:
    """The resident memory of this process's descendants. `ours` remembers which processes those are."""
    total = 0
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        if ours.get(pid, True):
            with contextlib.suppress(OSError):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                parent = int(fields[1])
                pages = int(fields[21])
                ours[pid] = parent == os.getpid() or ours.get(parent, False)
                total += ours[pid] * pages * os.sysconf("SC_PAGE_SIZE") // 1024
    return total

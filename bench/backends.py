"""The catalogs and stores to measure on: the lake suite's servers."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

TITLES = {
    "local": "SQLite, local files",
    "postgres": "PostgreSQL, S3",
    "rest": "REST, S3",
    "hive": "Kerberized Hive, HDFS",
}


class Backend(NamedTuple):
    name: str
    env: dict[str, str]
    """The binary's settings, and what Hadoop's and Kerberos's clients need."""
    catalog: dict[str, str]
    """PyIceberg's properties."""

    @property
    def title(self) -> str:
        return TITLES[self.name]


LOCAL = Backend("local", {}, {})


def start(names: list[str]) -> list[Backend]:
    """Another process starts the servers and leaves, so that `measure` takes none of them for a contender's."""
    remote = [name for name in names if name != LOCAL.name]
    started = {}
    if remote:
        command = [sys.executable, "-m", "bench.servers", *remote]
        started = json.loads(subprocess.check_output(command, env=os.environ | {"LAKE_KEEP": "1"}))
    return [Backend(name, **started[name]) if name in remote else LOCAL for name in names]

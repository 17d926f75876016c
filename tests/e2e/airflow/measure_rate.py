"""On demand, since it needs 12 quiet minutes: how much of 10 requests a second a backfill uses, and a night's time.

    tests/e2e/airflow/run tests/e2e/airflow/measure_rate.py

The wikis are the benchmark's: the real archive's shape, with a page taking 0.3 s and 1.8 s a megabyte.
"""

import os
import threading
from datetime import datetime
from statistics import median
from types import SimpleNamespace

import pytest

from bench.archive import Archive
from bench.server import Server
from bench.stage import edit_newest_pages
from tests.fakewiki import WIKIS, busiest_second
from tests.services.kubernetes import ADDRESS

RATE = 10


class ClusterServer(Server):
    def server_bind(self):
        self.server_address = (ADDRESS, 0)
        super().server_bind()


@pytest.fixture(scope="session")
def server(cluster):
    with ClusterServer(Archive(), slow=True) as server, server.pack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def endpoint(server):
    return f"http://{ADDRESS}:{server.server_address[1]}"


def seconds(record):
    return (datetime.fromisoformat(record["end_date"]) - datetime.fromisoformat(record["start_date"])).total_seconds()


def test_a_backfill_is_green_and_prints_its_figures(airflow, server, capsys):
    run = airflow.trigger("measured")
    state = run.finish()
    load = os.getloadavg()[1]

    tasks = run.tasks()
    overheads = [seconds(tasks[f"fetch_{wiki}"]) - run.ending(f"fetch_{wiki}")["result"]["seconds"] for wiki in WIKIS]
    requests = [SimpleNamespace(at=at) for at in server.arrivals]
    took = seconds(run.get())
    with capsys.disabled():
        print(f"\n{len(requests)} requests in {took:.0f} s: {len(requests) / RATE / took:.1%} of the limit")
        print(f"from the first request to the last: {server.arrivals[-1] - server.arrivals[0]:.0f} s")
        print(f"the server's busiest second: {busiest_second(requests)} requests")
        print(f"Airflow and Kubernetes, for each task: {median(overheads):.1f} s, and at most {max(overheads):.1f} s")
        print(f"load average over 5 minutes: {load:.1f}, on {os.cpu_count()} cores")
    assert state == "success"


def test_a_night_is_green_and_prints_its_figures(airflow, server, capsys):
    edited = edit_newest_pages(server)
    server.arrivals.clear()
    run = airflow.trigger("night")
    state = run.finish()

    results = {wiki: run.ending(f"fetch_{wiki}")["result"] for wiki in WIKIS}
    in_pods = sum(result["seconds"] for result in results.values())
    with capsys.disabled():
        print(f"\na night: {len(server.arrivals)} requests in {seconds(run.get()):.0f} s; the pods ran {in_pods:.0f} s")
    assert state == "success"
    assert {wiki for wiki, result in results.items() if result["snapshot"]} == set(edited)

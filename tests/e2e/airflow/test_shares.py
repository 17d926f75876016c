"""A share of the rate changes while its pod runs: from Airflow's task states, through Kubernetes, to the program."""

import threading

import pytest

from tests.fakewiki import FakeWikis, faults
from tests.services.kubernetes import ADDRESS


@pytest.fixture
def fake(airflow, settings, endpoint):
    """In place of MediaWiki, since it can hold an answer back."""
    real = settings.read_text()
    with FakeWikis(ADDRESS) as fake:
        settings.write_text(real.replace(endpoint, fake.url))
        yield fake
    settings.write_text(real)


def test_the_last_wiki_takes_over_the_whole_rate(airflow, cluster, fake):
    def enwikis_pod(*command):
        return cluster.kubectl(*command, "--namespace=dyk-archive", "--selector=task_id=fetch_enwiki")

    may_go_on = {wiki: threading.Event() for wiki in ("enwiki", "bgwiki")}
    for wiki, event in may_go_on.items():
        fake.script(faults.after(event.wait), wiki=wiki)
    run = airflow.trigger("shares", wikis=list(may_go_on), discover_only=True, table="trial.shares")
    try:
        airflow.wait_for(lambda: fake.seen(wiki="enwiki"), "enwiki's first request")
        assert "--rate=5\n" in enwikis_pod("get", "pods", "--output=yaml")
        # The program may be under way before Kubernetes says so, and until then it gives no logs.
        airflow.wait_for(lambda: "phase: Running" in enwikis_pod("get", "pods", "--output=yaml"), "the pod's status")
        may_go_on["bgwiki"].set()
        airflow.wait_for(lambda: "new limits: 10 requests" in enwikis_pod("logs", "--tail=-1"), "the new share", 240)
    finally:
        for event in may_go_on.values():
            event.set()
    assert run.finish() == "success"

"""Runs that go wrong, and what fixes them."""

from types import SimpleNamespace

import pytest


def tries(run):
    """The state and the number of tries of each pod that was not skipped."""
    tasks = run.tasks().items()
    pods = {name: task for name, task in tasks if name.startswith("fetch_") or name == "validate"}
    return {name: (task["state"], task["try_number"]) for name, task in pods.items() if task["state"] != "skipped"}


def alerts(airflow, run):
    airflow.wait_for(lambda: airflow.alerts(run), "an alert", 60)
    return airflow.alerts(run)


@pytest.fixture(scope="module")
def outage(backfill, airflow, mediawiki):
    """dewiki is down for a whole run. bgwiki has changed. dewiki then comes back, and its task is cleared."""
    mediawiki["bgwiki"].add_facts(mediawiki["bgwiki"].titles()[0])
    mediawiki.take_down("dewiki")
    run = airflow.trigger("outage", wikis=["dewiki", "bgwiki"])
    down = SimpleNamespace(state=run.finish(), tries=tries(run), ending=run.ending("fetch_dewiki"))
    down.alerts = alerts(airflow, run)
    down.events = run.events()
    mediawiki.bring_up("dewiki")
    run.clear("fetch_dewiki")
    cleared = SimpleNamespace(state=run.finish(), tries=tries(run), events=run.events())
    return SimpleNamespace(down=down, cleared=cleared, snapshot=run.ending("fetch_bgwiki")["result"]["snapshot"])


def test_a_wiki_that_is_down_is_retried_and_turns_the_run_red_although_the_validation_passes(outage):
    assert outage.down.state == "failed"
    assert outage.down.tries == {
        "fetch_dewiki": ("failed", 2),
        "fetch_bgwiki": ("success", 1),
        "validate": ("success", 1),
    }


def test_the_cause_is_in_xcom(outage):
    assert outage.down.ending["exit_code"] == 75
    assert "503" in outage.down.ending["error"]


def test_one_alert_gives_the_cause(outage):
    [alert] = outage.down.alerts
    assert all(part in alert for part in ["alerts@example.org", "fetch_dewiki", "exited with 75", "503"])


def test_clearing_the_wiki_reruns_it_and_the_validation_and_nothing_else(outage):
    assert outage.cleared.tries == {
        "fetch_dewiki": ("success", 3),
        "fetch_bgwiki": ("success", 1),
        "validate": ("success", 2),
    }


def test_clearing_the_wiki_turns_the_run_green_and_the_table_true(outage, lake, mediawiki):
    assert outage.cleared.state == "success"
    assert lake.pages("dewiki") == mediawiki["dewiki"].archive()


def test_what_the_red_run_changed_is_handed_over_only_once_it_is_green(outage):
    assert outage.down.events == []
    assert [event["snapshot"] for event in outage.cleared.events] == [str(outage.snapshot)]


def test_a_pod_deleted_mid_fetch_is_retried_and_leaves_no_duplicate(backfill, airflow, cluster, mediawiki, lake):
    mediawiki["enwiki"].edit(mediawiki["enwiki"].prefix + "2030/May")
    mediawiki.forget_requests()
    run = airflow.trigger("eviction", wikis=["enwiki"], refetch=True, rate=1)
    airflow.wait_for(lambda: any(request.api == "rest" for request in mediawiki.requests), "the first page")
    cluster.kubectl("delete", "pod", "--namespace=dyk-archive", "--selector=task_id=fetch_enwiki", "--wait=false")

    assert run.finish() == "success"
    assert tries(run)["fetch_enwiki"] == ("success", 2)
    assert len(lake.rows("enwiki")) == len(mediawiki["enwiki"].titles())
    assert lake.pages("enwiki") == mediawiki["enwiki"].archive()
    assert [snapshot.summary["dyk.run-id"] for snapshot in lake.snapshots()].count(run.id) == 1


def test_a_wrong_entry_reaches_the_program_letter_for_letter_and_is_not_retried(backfill, airflow):
    unknown_key = "$(TRACEPARENT) $$ {{ 1 / 0 }}"
    entry = f'huwiki."{unknown_key}" = 1'
    run = airflow.trigger("wrong-entry", wikis=["huwiki"], wiki_entry=entry, discover_only=True)
    assert run.finish() == "failed"
    assert unknown_key in run.ending("fetch_huwiki")["error"]
    assert tries(run) == {"fetch_huwiki": ("failed", 1)}


def test_a_run_without_an_image_fails_at_once_and_says_so(airflow, settings):
    complete = settings.read_text()
    settings.write_text(complete.replace("image =", "# image ="))
    try:
        run = airflow.trigger("unset")
        assert run.finish() == "failed"
    finally:
        settings.write_text(complete)
    assert {task["try_number"] for name, task in run.tasks().items() if name.startswith("fetch_")} == {0}
    assert "settings.toml: image." in alerts(airflow, run)[0]

"""When `hand_over` emits the asset's event. Airflow emits it unless the task skips itself or does not run."""

from collections import defaultdict
from types import SimpleNamespace

import pytest
from dyk_archive.compat import AirflowSkipException

SNAPSHOT = 9_007_199_254_740_993  # the first that JavaScript cannot hold


@pytest.fixture
def events():
    return []


@pytest.fixture
def hand_over(deploy, events):
    """Runs the task after a validation of `snapshot` on that day, and keeps its event."""
    deployment = deploy()
    [asset] = deployment["hand_over"].outlets

    def run(snapshot, day=1, exit_code=0, **form):
        ending = {"exit_code": exit_code, "result": {"snapshot": snapshot, "metadata_file": "/1.json"}}
        xcom = {"return_value": ending, "ended_at": f"2026-05-{day:02}T03:00:00.000+00:00"}
        context = deployment.context("hand_over", **form)
        context["ti"].xcom_pull = lambda task_ids, key="return_value": {"validate": xcom}[task_ids][key]
        outlets = defaultdict(SimpleNamespace)
        try:
            deployment["hand_over"].python_callable(**context, inlet_events={asset: events}, outlet_events=outlets)
        except AirflowSkipException:
            return
        events.append(outlets[asset])

    return run


def snapshots(events):
    return [event.extra["snapshot"] for event in events]


def test_the_event_names_the_table_and_the_validated_snapshot(hand_over, events):
    hand_over(SNAPSHOT)
    assert events[0].extra == {
        "table": "wmf_content.dyk_archive_pages_html_content",
        "snapshot": "9007199254740993",
        "metadata_file": "/1.json",
        "validated_at": "2026-05-01T03:00:00.000+00:00",
    }


def test_only_a_snapshot_other_than_the_last_is_handed_over_whichever_run_made_it(hand_over, events):
    for day, snapshot in enumerate([7, 7, 3, 3, 7], 1):  # the last is a rollback
        hand_over(snapshot, day)
    assert snapshots(events) == ["7", "3", "7"]


def test_an_old_run_that_is_cleared_does_not_take_the_parser_back(hand_over, events):
    hand_over(2, day=2)
    hand_over(1, day=1)
    assert snapshots(events) == ["2"]


def test_an_event_that_was_made_by_hand_holds_nothing_back(hand_over, events):
    events.append(SimpleNamespace(extra={}))
    hand_over(1)
    assert snapshots(events[1:]) == ["1"]


@pytest.mark.parametrize(
    "run",
    [{"discover_only": True}, {"table": "alice.pages"}, {"exit_code": 1}],
    ids=["a dry run", "a trial", "a failed validation that was marked as a success"],
)
def test_there_is_no_event_from(hand_over, events, run):
    hand_over(1, **run)
    assert events == []


def test_a_red_run_never_reaches_the_only_task_that_has_an_outlet(deploy):
    dag = deploy('schedule = "@daily"').dag
    [task] = [task for task in dag.tasks if task.outlets]
    assert (task.upstream_task_ids, task.trigger_rule) == ({"nothing_failed"}, "all_success")

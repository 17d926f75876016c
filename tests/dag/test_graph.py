"""The DAG's tasks, their order."""

import airflow
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

from tests.fakewiki import WIKIS

FETCHES = {f"fetch_{wiki}" for wiki in WIKIS}


def test_every_wiki_has_a_pod_and_the_validation_follows_them_all(deploy):
    deployment = deploy()
    assert {task.task_id for task in deployment.dag.tasks if isinstance(task, KubernetesPodOperator)} == {
        *FETCHES,
        "validate",
    }
    assert deployment["validate"].upstream_task_ids == FETCHES


def test_the_validation_runs_even_when_a_wiki_failed(deploy):
    assert deploy()["validate"].trigger_rule == "all_done"


def test_the_only_last_task_fails_with_any_pod(deploy):
    dag = deploy('schedule = "@daily"').dag
    [last] = dag.leaves
    [gate] = last.upstream_list
    assert (gate.trigger_rule, last.trigger_rule) == ("none_failed", "all_success")
    assert gate.upstream_task_ids == {*FETCHES, "validate", "completeness", "expire"}


def test_no_wiki_waits_for_another(deploy):
    assert deploy()["fetch_dewiki"].get_flat_relative_ids(upstream=False) == {"validate", "nothing_failed", "hand_over"}


def test_it_is_a_manual_backfill_by_default(deploy):
    dag = deploy().dag
    assert not dag.timetable.can_be_scheduled
    assert not {"completeness", "expire"} & set(dag.task_ids)


def test_a_schedule_adds_completeness_and_expire_and_makes_up_no_missed_runs(deploy):
    deployment = deploy('schedule = "0 3 * * *"')
    assert deployment.dag.timetable.can_be_scheduled and not deployment.dag.catchup
    assert deployment["validate"].downstream_task_ids == {"completeness", "expire", "nothing_failed"}


def test_a_bad_day_is_counted_but_expires_nothing(deploy):
    deployment = deploy('schedule = "@daily"')
    assert deployment["completeness"].trigger_rule == "all_done"
    assert deployment["expire"].trigger_rule == "all_success"


def test_every_task_alerts_on_failure_and_not_on_a_retry(deploy):
    tasks = deploy('alert_email = "alerts@example.org"').dag.tasks
    assert {(task.email, task.email_on_failure, task.email_on_retry) for task in tasks} == {
        ("alerts@example.org", True, False)
    }


def test_pods_retry_with_backoff_and_have_a_timeout(deploy):
    task = deploy()["fetch_enwiki"]
    assert (task.retries, task.retry_delay.total_seconds()) == (4, 120)
    assert task.retry_exponential_backoff == (True if airflow.__version__.startswith("2.") else 2)
    assert task.execution_timeout.total_seconds() > 20_000


def test_the_pool_is_optional(deploy):
    assert deploy()["fetch_enwiki"].pool == "default_pool"
    assert deploy('pool = "mediawiki"')["fetch_enwiki"].pool == "mediawiki"


def test_the_runbook_names_every_task_that_can_fail(deploy):
    dag = deploy('schedule = "@daily"').dag
    assert dag.tags
    assert all(f"`{name}" in dag.doc_md for name in {*dag.task_ids, "fetch_"} - FETCHES - {"nothing_failed"})

"""The tasks and their order."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from . import commands, form, handover, shares, wikis
from .compat import DAG, DOUBLING, EmptyOperator, task
from .fetch_operator import FetchOperator, task_id
from .operator import DykArchiveOperator
from .settings import Settings

# For the tasks that start no pod.
SHORT_TIMEOUT = timedelta(minutes=5)


def build(runbook: str) -> DAG:
    settings = Settings.load()
    asset = handover.asset(settings)
    pod = partial(DykArchiveOperator, settings=settings)

    def choose_wikis(params: dict[str, Any]) -> list[str]:
        """Checks the settings and the form before any pod starts, and skips the wikis that were not asked for."""
        return [task_id(wiki) for wiki in form.Form.read(params, settings).wikis]

    def hand_over(**context: Any) -> None:
        """Emits the asset's event, if the table has changed since the last one."""
        handover.hand_over(settings, context)

    with empty_dag(settings, runbook) as dag:
        choose = task.branch(choose_wikis, execution_timeout=SHORT_TIMEOUT)()
        fetches = [
            FetchOperator(task_id=task_id(wiki), wiki=wiki, settings=settings)
            for wiki in wikis.hosts(settings.wiki_entries)
        ]
        validate = pod(task_id="validate", command=commands.validate, trigger_rule="all_done")
        # A run takes its colour from its last task, and `validate` can pass although a wiki failed.
        nothing_failed = EmptyOperator(task_id="nothing_failed", trigger_rule="none_failed")
        emit = task(hand_over, inlets=[asset], outlets=[asset], execution_timeout=SHORT_TIMEOUT)()

        choose >> fetches >> validate >> nothing_failed >> emit
        fetches >> nothing_failed

        if settings.schedule:
            # Bad days must be counted too, but history is dropped only from a table that is valid.
            completeness = pod(
                task_id="completeness", command=partial(commands.completeness, settings), trigger_rule="all_done"
            )
            expire = pod(task_id="expire", command=partial(commands.expire, settings))
            validate >> [completeness, expire] >> nothing_failed
    return dag


def empty_dag(settings: Settings, runbook: str) -> DAG:
    return DAG(
        settings.dag_id,
        description="Fetch the Did You Know archives into Iceberg",
        doc_md=runbook,
        tags=["did-you-know", "iceberg", "backfill"],
        params=form.params(settings),
        schedule=settings.schedule or None,
        start_date=datetime(2026, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_tasks=shares.pods_at_once(settings),
        max_active_runs=1,  # the limit on tasks counts for each run, and so does the rate
        default_args={
            "owner": "dyk-archive",
            "retries": settings.retries,
            "retry_delay": timedelta(seconds=settings.retry_seconds),
            "retry_exponential_backoff": DOUBLING,
            "max_retry_delay": timedelta(hours=1),
            "email": settings.alert_email or None,
            "email_on_failure": True,
            "email_on_retry": False,
        },
    )

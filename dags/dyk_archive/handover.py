"""Tells other DAGs, with an asset event, that the table has a new valid snapshot."""

from typing import Any

from .commands import skip_trial
from .compat import AirflowSkipException, Asset
from .form import Form
from .operator import ENDED_AT
from .settings import Settings


def asset(settings: Settings) -> Asset:
    """It names the DAG too, since a staging copy may have a table of the same name in another catalog."""
    return Asset(f"dyk-archive://{settings.dag_id}/{settings.table}")


def hand_over(settings: Settings, context: Any) -> None:
    """Airflow emits the event unless this task skips itself.

    "New" means since the last event, not since this run began, so what a red run changed is handed over later.
    """
    skip_trial(settings, Form.read(context["params"], settings))
    validation = context["ti"].xcom_pull(task_ids="validate")
    if not validation or validation["exit_code"] != 0:
        raise AirflowSkipException("The validation did not pass. Marking it as a success does not change that.")
    event = {
        "table": settings.table,
        # As text, since JavaScript would round such a number, in Airflow's own web interface too.
        "snapshot": str(validation["result"]["snapshot"]),
        "metadata_file": validation["result"].get("metadata_file"),
        "validated_at": context["ti"].xcom_pull(task_ids="validate", key=ENDED_AT),
    }
    earlier_events = context["inlet_events"][asset(settings)]
    last = earlier_events[-1].extra if earlier_events else {}
    if last.get("snapshot") == event["snapshot"]:
        raise AirflowSkipException(f"Snapshot {event['snapshot']} has already been handed over.")
    if last.get("validated_at", "") > event["validated_at"]:
        raise AirflowSkipException("A later run has already handed over a newer snapshot.")
    context["outlet_events"][asset(settings)].extra = event

"""Airflow's names, wherever this version keeps them. This file can go when Airflow 2 is no longer supported."""

from typing import Any

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, Asset, Param, task
    from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

    AIRFLOW_3 = True
except ImportError:
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.exceptions import AirflowException, AirflowFailException, AirflowSkipException
    from airflow.models import DAG, Param
    from airflow.operators.empty import EmptyOperator

    AIRFLOW_3 = False

# The backoff is a factor in Airflow 3, and a switch in Airflow 2.
DOUBLING = 2 if AIRFLOW_3 else True


def task_states(context: Any) -> dict[str, str | None]:
    """The present state of each task of this run."""
    if AIRFLOW_3:
        run_id = context["run_id"]
        return dict(context["ti"].get_task_states(context["dag"].dag_id, run_ids=[run_id])[run_id])
    return {instance.task_id: instance.state for instance in context["dag_run"].get_task_instances()}


__all__ = [
    "DAG",
    "DOUBLING",
    "AirflowException",
    "AirflowFailException",
    "AirflowSkipException",
    "Asset",
    "EmptyOperator",
    "Param",
    "task",
    "task_states",
]

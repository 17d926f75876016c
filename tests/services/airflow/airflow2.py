"""Airflow 2.11's scheduler. It has no web server here: the command line triggers runs, and the database tells all."""

import json

from tests.services.airflow.server import DAG, Airflow

MAIL_PORT = 1026


class Airflow2(Airflow):
    def __init__(self, postgres, kubeconfig, dags, env):
        super().__init__("2.11", MAIL_PORT, postgres, kubeconfig, dags, env)

    def provision(self):
        parsed = f"SELECT 1 FROM serialized_dag WHERE dag_id = '{DAG}'"
        self.wait_for(lambda: self.select(parsed) or self.select("SELECT 1 FROM import_error"), "the DAG to be parsed")
        assert self.select("SELECT stacktrace FROM import_error") == []

    def select(self, query):
        return json.loads(self.postgres.sql(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) found", self.name))

    def trigger(self, run_id, **form):
        self.cli("dags", "trigger", DAG, "--run-id", run_id, "--conf", json.dumps(form))
        return Run(self, DAG, run_id)

    def runs(self, dag_id):
        found = self.select(f"SELECT run_id FROM dag_run WHERE dag_id = '{dag_id}' ORDER BY id")
        return [Run(self, dag_id, run["run_id"]) for run in found]

    def events(self):
        """Each dataset event's run and `extra`, oldest first."""
        return self.select("SELECT source_run_id AS run_id, extra FROM dataset_event ORDER BY id")


class Run:
    def __init__(self, airflow, dag_id, run_id):
        self.airflow = airflow
        self.dag_id = dag_id
        self.id = run_id

    def select(self, columns, table):
        return self.airflow.select(
            f"SELECT {columns} FROM {table} WHERE dag_id = '{self.dag_id}' AND run_id = '{self.id}'"
        )

    def state(self):
        return self.select("state", "dag_run")[0]["state"]

    def finish(self):
        """Waits for the run's end, and returns its state."""
        self.airflow.wait_for(lambda: self.state() in {"success", "failed"}, f"the run {self.id} to end")
        return self.state()

    def tasks(self):
        tasks = self.select("task_id, state, try_number, start_date, end_date", "task_instance")
        return {task["task_id"]: task for task in tasks}

    def ending(self, task_id):
        """The task's XCom."""
        values = self.select("task_id, key, convert_from(value, 'UTF8')::json AS value", "xcom")
        return {(each["task_id"], each["key"]): each["value"] for each in values}[task_id, "return_value"]

    def log(self, task_id):
        folder = self.airflow.folder / f"logs/dag_id={self.dag_id}/run_id={self.id}/task_id={task_id}"
        return "".join(file.read_text() for file in sorted(folder.iterdir()))

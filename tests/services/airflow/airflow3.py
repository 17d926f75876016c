"""Airflow 3.3, serving dags/, with a client for its REST API."""

import secrets
from functools import cached_property
from urllib.parse import quote

import requests

from tests.services.airflow.server import DAG, ROOT, Airflow


class Airflow3(Airflow):
    """`settings` is the DAG's settings file, which may change while it runs."""

    def __init__(self, postgres, kubeconfig, settings):
        env = {
            "DYK_ARCHIVE_SETTINGS": str(settings),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(),
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(),
            "AIRFLOW_CONN_SMTP_DEFAULT": "smtp://127.0.0.1:1025?disable_ssl=true&disable_tls=true",
        }
        super().__init__("3.3", 8080, postgres, kubeconfig, ROOT / "dags", env)
        self.url = f"http://127.0.0.1:{self.port}"

    def provision(self):
        self.wait_for(lambda: self.api("GET", "/dags")["dags"], "the DAG to be parsed")

    def api(self, method, path, body=None):
        answer = requests.request(method, f"{self.url}/api/v2{path}", json=body, headers=self.login, timeout=120)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    @cached_property
    def login(self):
        return {"Authorization": "Bearer " + requests.get(f"{self.url}/auth/token", timeout=120).json()["access_token"]}

    def parse_again(self):
        self.api("PUT", f"/parseDagFile/{self.api('GET', f'/dags/{DAG}')['file_token']}")

    def trigger(self, run_id, **form):
        self.api("POST", f"/dags/{DAG}/dagRuns", {"dag_run_id": run_id, "logical_date": None, "conf": form})
        return Run(self, run_id)

    def runs(self, run_type):
        found = self.api("GET", f"/dags/{DAG}/dagRuns?run_type={run_type}")["dag_runs"]
        return [Run(self, run["dag_run_id"]) for run in found]

    def alerts(self, run):
        """The text of each e-mail about that run."""
        return [text for text in self.mails() if f"/runs/{run.id}/" in text]


class Run:
    def __init__(self, airflow, run_id):
        self.airflow = airflow
        self.id = run_id

    def get(self, path=""):
        return self.airflow.api("GET", f"/dags/{DAG}/dagRuns/{quote(self.id)}{path}")

    def finish(self):
        """Waits for the run's end, and returns its state."""
        self.airflow.wait_for(lambda: self.get()["state"] in {"success", "failed"}, f"the run {self.id} to end")
        return self.get()["state"]

    def tasks(self):
        return {task["task_id"]: task for task in self.get("/taskInstances?limit=100")["task_instances"]}

    def ending(self, task_id):
        """The task's XCom."""
        return self.get(f"/taskInstances/{task_id}/xcomEntries/return_value")["value"]

    def events(self):
        """The `extra` of each asset event that the run has emitted."""
        found = self.airflow.api("GET", f"/assets/events?source_run_id={quote(self.id)}")["asset_events"]
        return [event["extra"] for event in found]

    def clear(self, task_id):
        """As the web interface does by default."""
        body = {"dag_run_id": self.id, "task_ids": [task_id], "include_downstream": True}
        self.airflow.api("POST", f"/dags/{DAG}/clearTaskInstances", body | {"dry_run": False, "only_failed": False})

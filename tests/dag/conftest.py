"""These tests need Airflow, so tests/dag/run runs them in an environment of each version."""

import copy
import os
import runpy
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from kubernetes.client import ApiClient

DAGS = Path(__file__).resolve().parents[2] / "dags"
MINIMAL = 'image = "dyk-archive:1"\ncontact = "tests@example.org"\ncatalog = "thrift://hive.test:9083"\n'

# Airflow reads these as it is imported.
home = tempfile.TemporaryDirectory()
os.environ |= {
    "AIRFLOW_HOME": home.name,
    "AIRFLOW__CORE__FERNET_KEY": "",
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "AIRFLOW_CONN_KUBERNETES_DEFAULT": "kubernetes://",
    "DYK_ARCHIVE_SETTINGS": f"{home.name}/settings.toml",
}
sys.path.insert(0, str(DAGS))


def pytest_configure(config):
    # Airflow 3 still sends these e-mails, and they are how Airflow 2 alerts.
    config.addinivalue_line("filterwarnings", "ignore:Setting email.* on a task is deprecated")
    config.addinivalue_line("filterwarnings", "ignore:GitWildMatchPattern")  # Airflow's own use of it


class Deployment:
    """The DAG, parsed with the given settings, or with no settings file."""

    def __init__(self, settings):
        file = Path(os.environ["DYK_ARCHIVE_SETTINGS"])
        file.unlink(missing_ok=True)
        if settings is not None:
            file.write_text(settings)
        self.dag = runpy.run_path(str(DAGS / "dyk_archive_backfill.py"))["dag"]
        self.xcom = {}
        self.states = {}  # by task id

    def __getitem__(self, task_id):
        return self.dag.get_task(task_id)

    def context(self, task_id, run_id="manual__1", **form):
        params = copy.deepcopy(self.dag.params)
        params.update(form)
        instance = SimpleNamespace(dag_id=self.dag.dag_id, task_id=task_id, map_index=-1, try_number=1)
        instance.xcom_push = lambda key, value: self.xcom.update({key: value})
        instance.get_task_states = lambda dag_id, run_ids: {run_id: self.states}  # Airflow 3
        run = SimpleNamespace(get_task_instances=self.task_instances)  # Airflow 2
        return {"params": params.validate(), "run_id": run_id, "dag": self.dag, "dag_run": run, "ti": instance}

    def task_instances(self):
        return [SimpleNamespace(task_id=task_id, state=state) for task_id, state in self.states.items()]

    def chosen(self, **form):
        return self["choose_wikis"].python_callable(self.context("choose_wikis", **form)["params"])

    def pod(self, task_id, **form):
        """What the task would send to Kubernetes."""
        task = self[task_id]
        context = self.context(task_id, **form)
        task.render_template_fields(context)
        task.hook = SimpleNamespace(get_namespace=lambda: None, is_in_cluster=False)
        return ApiClient().sanitize_for_serialization(task.build_pod_request_obj(context))

    def container(self, task_id, **form):
        [container] = self.pod(task_id, **form)["spec"]["containers"]
        return container

    def args(self, task_id, **form):
        return self.container(task_id, **form)["args"]

    def env(self, task_id, **form):
        """As in Kubernetes, the last of two variables with one name wins."""
        return {each["name"]: each.get("value") or each["valueFrom"] for each in self.container(task_id, **form)["env"]}


@pytest.fixture
def deploy():
    """`deploy(text)` adds to the settings that every run needs; `deploy(text, base=None)` does not."""
    return lambda text="", base=MINIMAL: Deployment((base or "") + text or None)


@pytest.fixture
def deploy_example(deploy):
    return lambda name: deploy((DAGS / "examples" / name).read_text(), base=None)

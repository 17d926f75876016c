"""What a task makes of the way its pod ended. The real runs cover the common ways; these are all of them."""

import json
from types import SimpleNamespace

import pytest
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
from dyk_archive.compat import AirflowException, AirflowFailException


@pytest.fixture
def task(deploy, monkeypatch):
    """`task.run(state)` runs a task whose container is last seen in that state."""
    deployment = deploy()

    def run(state, airflow_notices=True):
        def execute(operator, context):
            status = {"name": "base", "state": state, "image": "", "imageID": "", "ready": False, "restartCount": 0}
            operator.remote_pod = PodGenerator.deserialize_model_dict({"status": {"containerStatuses": [status]}})
            if airflow_notices and state.get("terminated", {}).get("exitCode") != 0:
                raise AirflowException("The pod returned a failure.")

        monkeypatch.setattr(KubernetesPodOperator, "execute_sync", execute)
        deployment["fetch_enwiki"].execute(deployment.context("fetch_enwiki"))

    return SimpleNamespace(run=run, xcom=deployment.xcom)


def exited(code, error=None, result=None):
    message = json.dumps({"exit_code": code, "error": error, "result": result})
    return {"terminated": {"exitCode": code, "message": message}}


def test_the_result_goes_to_xcom(task):
    task.run(exited(0, result={"fetched": 6}))
    assert task.xcom["return_value"] == {"exit_code": 0, "error": None, "result": {"fetched": 6}}


@pytest.mark.parametrize(("code", "retried"), [(1, False), (2, False), (75, True), (130, True), (143, True)])
def test_only_exits_1_and_2_are_not_retried(task, code, retried):
    with pytest.raises((AirflowException, AirflowFailException), match=f"exited with {code}: the cause") as failure:
        task.run(exited(code, "the cause"))
    assert (failure.type is not AirflowFailException) == retried


def test_the_cause_goes_to_xcom(task):
    with pytest.raises(AirflowFailException):
        task.run(exited(1, "enwiki would shrink"))
    assert task.xcom["return_value"]["error"] == "enwiki would shrink"


@pytest.mark.parametrize(
    "message", [None, "the end of the log", '{"exit_code": 0, "cut sho', "[1]", '{"message": "a"}']
)
def test_a_pod_that_wrote_no_termination_log_is_retried_with_kubernetes_reason(task, message):
    with pytest.raises(AirflowException, match="exited with 137: OOMKilled") as failure:
        task.run({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": message}})
    assert failure.type is AirflowException


def test_a_suspect_wiki_is_not_retried_and_its_error_ends_with_the_offered_entry(task):
    with pytest.raises(AirflowFailException, match=r"(?s)huwiki is suspect.*Wiki entry.*\n\[huwiki\]$"):
        task.run(exited(1, "huwiki is suspect", {"verdict": "suspect", "wiki_entry": "[huwiki]"}))


@pytest.mark.parametrize(
    "state",
    [{"running": {}}, {"terminated": {"exitCode": 0}}, {"terminated": {"exitCode": 0, "reason": "Completed"}}],
)
def test_a_pod_with_no_ending_is_retried_even_where_airflow_sees_no_failure(task, state):
    with pytest.raises(AirflowException, match=r"not seen to end|left no result") as failure:
        task.run(state, airflow_notices=False)
    assert failure.type is AirflowException


def test_a_pod_that_never_ran_fails_with_airflows_own_error(task):
    with pytest.raises(AirflowException, match="The pod returned a failure"):
        task.run({"waiting": {"reason": "ErrImagePull"}})


def test_a_rerun_never_attaches_to_an_old_pod(deploy):
    assert deploy()["fetch_enwiki"].reattach_on_restart is False

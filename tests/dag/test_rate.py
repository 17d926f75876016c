"""The whole run keeps to its limits, and uses them."""

import random
import threading
from types import SimpleNamespace

import pytest
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from dyk_archive import shares
from dyk_archive.settings import Settings

from tests.dag.simulation import REAL_SHAPE, simulate
from tests.fakewiki import WIKIS, busiest_second, most_in_flight

GATEWAY = 'endpoint = "https://gateway.test"\nrate = 10\n'
PRIVATE = Settings(endpoint="https://gateway.test", rate=10)
LIMITS = "dyk-archive/limits"


def used(run, rate):
    """The part of the limit that the run used, from its trigger to its end."""
    return len(run.requests) / rate / run.seconds


@pytest.mark.parametrize("seed", range(10))
def test_the_real_archive_takes_90_percent_of_the_rate_and_no_second_has_more(seed):
    run = simulate(REAL_SHAPE, PRIVATE, seed)
    assert used(run, 10) >= 0.9
    assert busiest_second(run.requests) <= 10


def test_one_wiki_that_is_far_larger_than_anyone_thought_takes_over_the_rate():
    run = simulate(REAL_SHAPE | {"elwiki": 10_000}, PRIVATE)
    assert used(run, 10) >= 0.9
    assert busiest_second(run.requests) <= 10


def test_the_public_wikis_get_three_requests_in_flight_and_one_on_the_action_api():
    run = simulate({wiki: pages // 10 for wiki, pages in REAL_SHAPE.items()}, Settings())
    assert busiest_second(run.requests) <= 3
    assert most_in_flight(run.requests) <= 3
    assert most_in_flight([request for request in run.requests if request.api == "action"]) == 1


def test_one_pod_at_a_time_still_takes_85_percent_of_the_public_rate():
    assert used(simulate(REAL_SHAPE, Settings()), 3) >= 0.85


@pytest.mark.parametrize("rate", [0.5, 3, 7, 10, 10.5, 12, 33, 1000])
def test_no_pods_that_can_run_together_exceed_the_rate_and_no_share_ever_shrinks(rate):
    chance = random.Random(1)
    unfinished = list(WIKIS)
    before = dict.fromkeys(WIKIS, 0)
    while unfinished:
        now = {wiki: shares.share(wiki, unfinished, rate, PRIVATE).rate for wiki in unfinished}
        assert sum(sorted(now.values())[-shares.pods_at_once(PRIVATE) :]) <= rate + 1e-9
        assert all(0 < now[wiki] >= before[wiki] for wiki in unfinished)
        before = now
        unfinished.remove(chance.choice(unfinished))


@pytest.mark.parametrize(
    "settings",
    ["", "rate = 30", 'endpoint = "http://proxy.test"', 'endpoint = "https://en.wikipedia.org"\nrate = 30'],
    ids=["the default", "a token's rate", "an endpoint at the public rate", "a public endpoint"],
)
def test_the_public_wikis_get_one_pod_at_a_time_whatever_the_form_says(deploy, settings):
    deployment = deploy(settings)
    assert (deployment.dag.max_active_tasks, deployment.dag.max_active_runs) == (1, 1)
    assert deployment.args("fetch_enwiki", rate=20)[-2:] == ["--rate=20.0", "--concurrency=3"]


def test_a_private_gateway_gets_ten_pods_at_one_request_a_second(deploy):
    deployment = deploy(GATEWAY)
    assert (deployment.dag.max_active_tasks, deployment.dag.max_active_runs) == (10, 1)
    assert deployment.args("fetch_enwiki")[-2:] == ["--rate=1", "--concurrency=2"]


def test_fewer_wikis_get_larger_shares(deploy):
    assert "--rate=5" in deploy(GATEWAY).args("fetch_enwiki", wikis=["enwiki", "dewiki"])


def test_a_wiki_that_is_cleared_after_the_others_have_ended_gets_the_whole_rate(deploy):
    deployment = deploy(GATEWAY)
    deployment.states |= {f"fetch_{wiki}": "success" for wiki in WIKIS}
    assert "--rate=10.0" in deployment.args("fetch_enwiki")


def test_the_program_reads_the_file_that_follows_the_pods_annotation(deploy):
    deployment = deploy(GATEWAY)
    pod = deployment.pod("fetch_enwiki")
    [volume] = pod["spec"]["volumes"]
    [file] = volume["downwardAPI"]["items"]
    [mount] = pod["spec"]["containers"][0]["volumeMounts"]
    assert pod["metadata"]["annotations"][LIMITS] == "rate = 1\nconcurrency = 2\n"
    assert file["fieldRef"]["fieldPath"] == f"metadata.annotations['{LIMITS}']"
    assert deployment.env("fetch_enwiki")["DYK_LIMITS_FILE"] == f"{mount['mountPath']}/{file['path']}"


@pytest.fixture
def running(deploy):
    """enwiki's task, with a pod, in a run of two wikis. `patches` are the annotations that it has sent."""
    deployment = deploy(GATEWAY)
    deployment.pod("fetch_enwiki", wikis=["enwiki", "dewiki"])
    task = deployment["fetch_enwiki"]
    patches = []

    def patch(name, namespace, body, **options):
        patches.append(body["metadata"]["annotations"][LIMITS])

    task.pod = SimpleNamespace(metadata=SimpleNamespace(name="pod", namespace="default"))
    task.client = SimpleNamespace(patch_namespaced_pod=patch)
    return SimpleNamespace(task=task, states=deployment.states, patches=patches)


def test_a_pod_takes_the_share_of_a_wiki_that_has_ended_and_gives_it_back_when_that_is_cleared(running):
    for state in ["running", "up_for_retry", "failed", "failed", None]:
        running.states["fetch_dewiki"] = state
        running.task.update_share()
    assert running.patches == ["rate = 10.0\nconcurrency = 10\n", "rate = 5\nconcurrency = 8\n"]


def test_a_refused_update_fails_no_task_and_is_tried_again(running, monkeypatch):
    attempts = threading.Semaphore(0)

    def refuse(*arguments, **options):
        attempts.release()
        raise PermissionError

    def await_two_attempts(task, pod):
        assert attempts.acquire(timeout=60) and attempts.acquire(timeout=60)

    running.states["fetch_dewiki"] = "success"
    running.task.client.patch_namespaced_pod = refuse
    monkeypatch.setitem(running.task.follow_share.__globals__, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(KubernetesPodOperator, "await_pod_completion", await_two_attempts)
    running.task.await_pod_completion(running.task.pod)
    assert running.task.share.rate == 5


@pytest.mark.parametrize(("try_number", "other", "waits"), [(1, "running", 0), (2, "running", 1), (2, "success", 0)])
def test_a_task_that_may_have_been_cleared_waits_for_its_share(running, monkeypatch, try_number, other, waits):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr(KubernetesPodOperator, "get_or_create_pod", lambda *arguments: None)
    running.states["fetch_dewiki"] = other
    running.task.get_or_create_pod(None, {"ti": SimpleNamespace(try_number=try_number)})
    assert len(slept) == waits

"""The whole backfill: 25 pods, then the validation."""

from datetime import datetime

from tests.fakewiki import WIKIS, burst, busiest_second
from tests.program import CONTACT


def test_all_25_pods_and_the_validation_pass_at_the_first_try(backfill):
    tasks = backfill.tasks()
    pods = [*(f"fetch_{wiki}" for wiki in WIKIS), "validate"]
    assert {(tasks[pod]["state"], tasks[pod]["try_number"]) for pod in pods} == {("success", 1)}
    assert backfill.get()["state"] == "success"


def test_the_table_holds_what_the_wikis_serve(backfill):
    assert backfill.pages == backfill.archives


def test_no_stretch_of_the_run_gets_ahead_of_ten_requests_a_second_but_for_late_delivery(backfill, capsys):
    with capsys.disabled():
        print(f"\nThe server's busiest second had {busiest_second(backfill.requests)} requests.")
    # Over every stretch of time. Five even paces can coincide, and a loaded machine can deliver one of each late.
    assert burst(backfill.requests, rate=10) <= 5 + 5


def test_each_pod_keeps_to_its_fifth_of_the_rate(backfill):
    for wiki in WIKIS:
        assert burst([request for request in backfill.requests if request.wiki == wiki], rate=2) <= 1 + 3


def spans_of_time(backfill):
    fetches = {name: task for name, task in backfill.tasks().items() if name.startswith("fetch_")}
    return {
        name.removeprefix("fetch_"): [datetime.fromisoformat(task[time]) for time in ("start_date", "end_date")]
        for name, task in fetches.items()
    }


def test_five_wikis_run_at_a_time(backfill):
    spans = spans_of_time(backfill).values()
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 5


def test_the_largest_wikis_go_first(backfill):
    spans = spans_of_time(backfill)
    assert set(sorted(spans, key=spans.get)[:5]) == {"enwiki", "dewiki", "zhwiki", "ruwiki", "ukwiki"}


def test_a_secret_reaches_the_pods(backfill):
    assert backfill.requests and all(CONTACT in request.headers["user-agent"] for request in backfill.requests)


def test_each_result_is_in_xcom(backfill):
    ending = backfill.ending("fetch_enwiki")
    assert (ending["exit_code"], ending["error"]) == (0, None)
    assert ending["result"]["fetched"] == len(backfill.archives["enwiki"])
    assert backfill.ending("validate")["result"]["rows"] == sum(map(len, backfill.archives.values()))


def test_each_snapshot_names_its_wiki_and_the_run(backfill, lake):
    summaries = [snapshot.summary for snapshot in lake.snapshots()]
    assert sorted(each["dyk.wiki"] for each in summaries if each["dyk.run-id"] == backfill.id) == sorted(WIKIS)


def test_the_26_pods_are_one_trace(backfill, collector):
    trace = collector.wait_for("commit")[0]["trace"]
    assert len(collector.wait_for("run", 26, trace=trace)) == 26
    assert len(collector.received("page", trace=trace)) == sum(map(len, backfill.archives.values()))


def test_no_pod_is_left_and_nobody_is_alerted(backfill, cluster, airflow):
    assert cluster.kubectl("get", "pods", "--all-namespaces", "--output=name") == ""
    assert airflow.alerts(backfill) == []

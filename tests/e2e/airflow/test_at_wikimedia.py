"""Wikimedia in miniature, in one piece: a red backfill, its fix through the form, and the run after that."""

import html
import os
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from tests.e2e.airflow import miniature
from tests.fakewiki import WIKIS, burst, busiest_second
from tests.program import BINARY, TABLE
from tests.services.airflow import Airflow2
from tests.services.airflow.server import DAG
from tests.services.kubernetes import ADDRESS
from tests.services.lake import spark as spark_service
from tests.services.mediawiki import MediaWiki

LOCATION = "/wmf/data/wmf_content/dyk_archive_pages_html_content"
COLUMNS = (
    "wiki_id string, host string, archive_path string, content_body string, rev_id bigint, rev_dt timestamp,"
    " dated boolean, error string, http_status int, source_url string, fetched_at timestamp"
)


@pytest.fixture(scope="module")
def wikis(cluster):
    """dewiki has begun to name its months, which its entry does not foresee."""
    with MediaWiki(Path(os.environ["LAKE_STATE"]) / "wikis", address=ADDRESS) as wikis:
        wikis["dewiki"].edit(wikis["dewiki"].prefix + "2027/Januar")
        yield wikis


@pytest.fixture(scope="module")
def kdc(cluster):
    with miniature.ClusterKdc() as kdc:
        yield kdc


@pytest.fixture(scope="module")
def hdfs(kdc):
    with miniature.cluster_hdfs(kdc) as hdfs:
        yield hdfs


@pytest.fixture(scope="module")
def metastore(kdc, hdfs):
    with miniature.cluster_metastore(kdc, hdfs) as metastore:
        yield metastore


@pytest.fixture(scope="module")
def spark(metastore):
    """It has made the table. Spark 3.5's SQL would add a scheme to the location, which that of 3.1 does not."""
    with spark_service.session(metastore) as spark:
        spark.sql("CREATE NAMESPACE wmf_content")
        iceberg = spark._jvm.org.apache.iceberg
        schema = iceberg.spark.SparkSchemaUtil.convert(
            spark._jvm.org.apache.spark.sql.types.StructType.fromDDL(COLUMNS)
        )
        partitioning = iceberg.PartitionSpec.builderFor(schema).identity("wiki_id").build()
        catalog = iceberg.spark.Spark3Util.loadIcebergCatalog(spark._jsparkSession, "lake")
        catalog.createTable(iceberg.catalog.TableIdentifier.parse(TABLE), schema, partitioning, LOCATION, {})
        yield spark


@pytest.fixture(scope="module")
def airflow(cluster, postgres, wikis, kdc, metastore, spark, tmp_path_factory):
    repository = tmp_path_factory.mktemp("airflow-dags")
    pod_templates = tmp_path_factory.mktemp("pod_templates")
    # For the example's parser, which runs on the worker.
    env = {name: os.environ[name] for name in ("KRB5_CONFIG", "KRB5CCNAME")}
    env |= {"HADOOP_CONF_DIR": str(metastore.conf), "DYK_CATALOG": metastore.uri}
    with miniature.Gateway(wikis) as gateway:
        miniature.write_pod_templates(pod_templates, cluster, kdc, metastore, gateway)
        miniature.write_repository(repository, pod_templates)
        with Airflow2(postgres, cluster.kubeconfig("airflow"), repository, env) as airflow:
            (airflow.folder / "bin").mkdir()
            (airflow.folder / "bin/dyk-archive").symlink_to(BINARY)
            yield airflow


def finished(airflow, run_id, **form):
    """A retry takes minutes with the example's settings, and no task here should need one."""
    run = airflow.trigger(run_id, **form)

    def ended():
        retrying = [name for name, task in run.tasks().items() if task["state"] == "up_for_retry"]
        assert not retrying, run.log(retrying[0])
        return run.state() in {"success", "failed"}

    airflow.wait_for(ended, f"the run {run_id} to end")
    run.events = [event["extra"] for event in airflow.events() if event["run_id"] == run_id]
    return run


@pytest.fixture(scope="module")
def backfill(airflow, wikis):
    wikis.forget_requests()
    run = finished(airflow, "backfill")
    run.requests = wikis.requests
    return run


@pytest.fixture(scope="module")
def offered_entry(backfill, airflow):
    """As the person on call reads it in the alert."""
    [alert] = [mail for mail in airflow.mails() if "fetch_dewiki" in mail]
    assert alert.startswith("research-alerts@example.org")
    text = html.unescape(alert.replace("<br>", "\n"))
    return text.partition("the table will remember:")[2].partition("Log:")[0]


@pytest.fixture(scope="module")
def fix(airflow, offered_entry):
    return finished(airflow, "fix", wikis=["dewiki"], wiki_entry=offered_entry)


@pytest.fixture(scope="module")
def next_run(airflow, fix):
    return finished(airflow, "next", wikis=["dewiki"])


def archive(wikis):
    return sorted((wiki, path, *page) for wiki in WIKIS for path, page in wikis[wiki].archive().items())


def test_only_the_suspect_wiki_and_the_validation_fail_and_nothing_is_retried(backfill):
    tasks = backfill.tasks()
    assert {name for name, task in tasks.items() if task["state"] == "failed"} == {"fetch_dewiki", "validate"}
    assert {tasks[f"fetch_{wiki}"]["try_number"] for wiki in WIKIS} == {1}
    assert backfill.state() == "failed"


def test_the_red_run_hands_nothing_over(backfill):
    assert backfill.events == []


def test_the_alert_the_log_and_the_xcom_offer_the_same_entry(backfill, offered_entry):
    result = backfill.ending("fetch_dewiki")["result"]
    assert result["verdict"] == "suspect"
    assert result["wiki_entry"].strip() == offered_entry.strip()
    assert offered_entry.strip() in backfill.log("fetch_dewiki")
    assert "2027/Januar" in backfill.log("fetch_dewiki")


def test_at_most_ten_wikis_run_at_a_time(backfill):
    tasks = [task for name, task in backfill.tasks().items() if name.startswith("fetch_")]
    spans = [[datetime.fromisoformat(task[time]) for time in ("start_date", "end_date")] for task in tasks]
    assert 1 < max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) <= 10


def test_no_stretch_of_the_run_gets_ahead_of_ten_requests_a_second_but_for_late_delivery(backfill, capsys):
    with capsys.disabled():
        print(f"\nThe server's busiest second had {busiest_second(backfill.requests)} requests.")
    # Ten even paces can coincide, and a loaded machine can deliver one request of each late.
    assert burst(backfill.requests, rate=10) <= 10 + 10


def test_the_entry_in_the_form_turns_the_run_green(fix):
    assert fix.state() == "success"
    assert fix.ending("fetch_dewiki")["result"]["verdict"] == "complete"


def test_the_green_run_hands_over_the_current_snapshot(fix, spark):
    [(current,)] = spark.sql(f"SELECT snapshot_id FROM {TABLE}.refs WHERE name = 'main'").collect()
    [event] = fix.events
    assert event["snapshot"] == str(current)
    assert event["metadata_file"].startswith(f"{LOCATION}/metadata/")


def test_the_wiki_stays_fixed_in_the_next_run_which_has_nothing_to_hand_over(next_run):
    assert next_run.state() == "success"
    assert next_run.ending("fetch_dewiki")["result"]["verdict"] == "complete"
    assert next_run.events == []


def test_spark_reads_every_page_back(next_run, spark, wikis):
    rows = spark.sql(f"SELECT wiki_id, archive_path, rev_id, content_body FROM {TABLE}").collect()
    assert sorted(map(tuple, rows)) == archive(wikis)


def test_each_snapshot_names_its_wiki_and_its_run(next_run, spark):
    query = f"SELECT summary['dyk.run-id'], summary['dyk.wiki'] FROM {TABLE}.snapshots"
    expected = [*(("backfill", wiki) for wiki in WIKIS), ("fix", "dewiki")]
    assert sorted(map(tuple, spark.sql(query).collect())) == sorted(expected)


def test_the_files_are_at_the_tables_location_and_open_to_its_group_alone(next_run, hdfs):
    files = [line.split() for line in hdfs.shell("-ls", "-R", LOCATION).splitlines() if line.startswith("-")]
    assert {file[0] for file in files} == {"-rw-r-----"}
    assert all(any(f"/wiki_id={wiki}/" in file[-1] for file in files) for wiki in WIKIS)


def test_the_examples_dag_starts_once_and_parses_what_the_red_run_landed_too(next_run, airflow, wikis):
    airflow.wait_for(lambda: airflow.runs("dyk_links"), "the example's DAG to start")
    [run] = airflow.runs("dyk_links")
    assert run.finish() == "success", run.log("parse")
    with closing(sqlite3.connect(airflow.folder / "dyk-links.db")) as database:
        parsed = database.execute("SELECT wiki_id, archive_path, rev_id FROM pages").fetchall()
    assert sorted(parsed) == [row[:3] for row in archive(wikis)]


def test_a_dry_run_of_a_task_prints_its_pod(airflow, backfill):
    printed = airflow.cli(
        "tasks", "test", "--dry-run", "--task-params", '{"refetch": true}', DAG, "fetch_enwiki", backfill.id
    )
    assert all(part in printed for part in ["--wiki=enwiki", "--refetch", "KRB5CCNAME", "routed_via"])


def test_no_pod_is_left(next_run, cluster):
    assert cluster.kubectl("get", "pods", "--all-namespaces", "--output=name") == ""

"""The form's "Discover only"."""

import os

from tests.program import TABLE


def test_a_dry_run_audits_but_writes_and_hands_over_nothing(backfill, airflow, lake):
    before = sorted(lake.warehouse.rglob("*.*"))
    run = airflow.trigger("dry-run", wikis=["enwiki"], discover_only=True, table="trial." + TABLE.split(".")[1])

    assert run.finish() == "success"
    assert run.tasks()["validate"]["state"] == "skipped"
    assert run.ending("fetch_enwiki")["result"]["verdict"] == "complete"
    assert run.events() == []
    assert sorted(lake.warehouse.rglob("*.*")) == before
    assert lake.catalog().list_namespaces() == [("wmf_content",)]


def test_a_dry_run_finds_that_the_table_may_not_be_written(backfill, airflow, lake):
    folders = [folder for folder in lake.warehouse.rglob("*") if folder.is_dir()]
    for folder in folders:
        os.chown(folder, 0, 0)
    try:
        run = airflow.trigger("read-only", wikis=["enwiki"], discover_only=True)
        assert run.finish() == "failed"
    finally:
        for folder in folders:
            os.chown(folder, 900, 900)
    assert "permission denied" in run.ending("fetch_enwiki")["error"].lower()
    assert run.tasks()["fetch_enwiki"]["try_number"] == 1

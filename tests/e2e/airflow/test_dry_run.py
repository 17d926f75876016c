"""The form's "Discover only"."""

import os

from tests.program import TABLE


def test_a_rehearsal_lists_but_fetches_and_writes_nothing(backfill, airflow, mediawiki, lake):
    before = sorted(lake.warehouse.rglob("*.*"))
    mediawiki.forget_requests()
    run = airflow.trigger("rehearsal", wikis=["enwiki"], discover_only=True, table="trial." + TABLE.split(".")[1])

    assert run.finish() == "success"
    assert run.tasks()["validate"]["state"] == "skipped"
    assert {request.api for request in mediawiki.requests} == {"action"}
    assert sorted(lake.warehouse.rglob("*.*")) == before
    assert lake.catalog().list_namespaces() == [("wmf_content",)]


def test_a_rehearsal_finds_that_the_table_may_not_be_written(backfill, airflow, lake):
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

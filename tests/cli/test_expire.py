"""`expire` drops what is old, and nothing that anyone still needs."""

import json
import os
import time
import uuid
from pathlib import Path

import pytest

from tests.cli import tables
from tests.program import Program

DAY = 86_400
NOW = ["expire", "--older-than", "0s"]


@pytest.fixture
def history(backfilled):
    """Four snapshots' ids, oldest first. The last two each replaced enwiki."""
    for _ in range(2):
        backfilled.fetch("enwiki", "--refetch")
    return ids(backfilled)


def ids(program):
    return [snapshot.snapshot_id for snapshot in program.snapshots()]


def local(location):
    return Path(location.removeprefix("file://").removeprefix("file:"))


def files(program):
    return {path for path in program.warehouse.rglob("*") if path.is_file() and not path.name.startswith("catalog.db")}


def files_in_use(table):
    locations = {table.metadata_location, *(entry.metadata_file for entry in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        locations |= {snapshot.manifest_list, *(manifest.manifest_path for manifest in snapshot.manifests(table.io))}
        locations |= {task.file.file_path for task in table.scan(snapshot_id=snapshot.snapshot_id).plan_files()}
    return set(map(local, locations))


def backdate(program, days_ago):
    """Rewrites the history so that the snapshots, oldest first, were made that many days ago."""
    path = local(program.table().metadata_location)
    metadata = json.loads(path.read_text())
    times = {id_: int((time.time() - days * DAY) * 1000) for id_, days in zip(ids(program), days_ago, strict=True)}
    for entry in metadata["snapshots"] + metadata["snapshot-log"]:
        entry["timestamp-ms"] = times[entry["snapshot-id"]]
    path.write_text(json.dumps(metadata))


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_it_leaves_the_current_snapshot_and_exactly_its_files(backfilled, history):
    rows, before = backfilled.rows(), files(backfilled)
    report = backfilled.json(*NOW)
    assert (sorted(report["snapshots"]), ids(backfilled)) == (sorted(history[:-1]), history[-1:])
    assert files(backfilled) == files_in_use(backfilled.table())
    assert set(map(local, report["files"])) == before - files(backfilled)
    assert backfilled.rows() == rows


def test_a_dry_run_names_the_same_and_changes_nothing(backfilled, history):
    before = files(backfilled)
    rehearsal = backfilled.json(*NOW, "--dry-run")
    assert (files(backfilled), ids(backfilled)) == (before, history)
    real = backfilled.json(*NOW)
    assert [sorted(rehearsal[part]) for part in ("snapshots", "files")] == [
        sorted(real[part]) for part in ("snapshots", "files")
    ]


@pytest.mark.parametrize(
    ("flags", "dropped"),
    [([], 1), (["--older-than", "2100h"], 2), (["--older-than", "1439m"], 3), (["--older-than", "92d"], 0)],
)
def test_a_snapshots_age_counts_from_when_it_was_superseded(backfilled, history, flags, dropped):
    backdate(backfilled, [400, 91, 89, 1])
    backfilled.run("expire", *flags)
    assert ids(backfilled) == history[dropped:]


@pytest.mark.parametrize("reference", ["create_tag", "create_branch"])
def test_a_tag_or_branch_stays_readable(backfilled, history, reference):
    rows = backfilled.rows(snapshot_id=history[1])
    getattr(backfilled.table().manage_snapshots(), reference)(history[1], "kept").commit()
    backfilled.run(*NOW)
    assert backfilled.rows(snapshot_id=history[1]) == rows
    assert history[2] not in ids(backfilled)


def test_after_a_rollback_the_state_that_was_left_is_still_young(backfilled, history):
    backdate(backfilled, [400, 300, 200, 100])
    backfilled.table().manage_snapshots().rollback_to_snapshot(history[1]).commit()
    backfilled.run("expire")
    assert ids(backfilled) == [history[1], history[3]]
    assert len(backfilled.rows()) == 10


def test_it_honours_gc_enabled(backfilled, history):
    backfilled.table().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    before = files(backfilled)
    assert "gc.enabled" in backfilled.run(*NOW, exits=1).stderr
    assert (files(backfilled), ids(backfilled)) == (before, history)


@pytest.mark.parametrize(("days", "ours", "removed"), [(3.1, True, True), (2.9, True, False), (400, False, False)])
def test_a_leftover_is_over_3_days_old_and_carries_the_tables_uuid(backfilled, days, ours, removed):
    table = backfilled.table()
    stray = local(table.location()) / f"data/{table.metadata.table_uuid if ours else uuid.uuid4()}-left.parquet"
    stray.write_bytes(b"PAR1")
    age(files(backfilled), days)
    assert list(map(local, backfilled.json(*NOW)["leftovers"])) == [stray] * removed
    assert (stray.exists(), len(backfilled.rows())) == (not removed, 10)


def test_another_table_in_the_same_folder_is_not_harmed(backfilled, fake, history):
    other = Program(backfilled.folder, endpoint=fake.url, table="trial.pages")
    tables.create(other, location=backfilled.table().location())
    other.fetch("enwiki")
    age(files(backfilled), 10)
    backfilled.run(*NOW)
    assert all(path.exists() for path in files_in_use(other.table()))


def test_fetch_goes_on_after_it(backfilled, enwiki, history):
    backfilled.run(*NOW)
    enwiki.edit(enwiki.titles()[1])
    assert backfilled.fetch("enwiki")["reused"] == 5
    assert backfilled.pages("enwiki") == enwiki.archive()

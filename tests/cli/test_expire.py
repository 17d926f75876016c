"""`expire` drops what is old, and nothing that anyone still needs."""

import json
import os
import shutil
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cli import tables
from tests.faults.injectors import skewed
from tests.program import Program

DAY = 86_400
NOW = ["expire", "--older-than", "0s"]


@pytest.fixture
def history(backfilled, fake):
    """Four snapshots' ids, oldest first. The last two each replaced enwiki."""
    for _ in range(2):
        replace_enwiki(backfilled, fake)
    return ids(backfilled)


def replace_enwiki(program, fake, **options):
    for title in fake["enwiki"].titles():
        fake["enwiki"].edit(title)
    program.fetch("enwiki", **options)


def set_properties(program, properties):
    program.table().transaction().set_properties(properties).commit_transaction()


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
    times = {id_: int((time.time() - days * DAY) * 1000) for id_, days in zip(ids(program), days_ago, strict=True)}
    with metadata_of(program) as metadata:
        for entry in metadata["snapshots"] + metadata["snapshot-log"]:
            entry["timestamp-ms"] = times[entry["snapshot-id"]]


@contextmanager
def metadata_of(program):
    """The current metadata file's JSON, to change in place."""
    path = local(program.table().metadata_location)
    metadata = json.loads(path.read_text())
    yield metadata
    path.write_text(json.dumps(metadata))


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_it_leaves_the_current_snapshot_and_exactly_its_files(backfilled, history):
    rows = backfilled.rows()
    before = files(backfilled)
    report = backfilled.json(*NOW)
    assert (sorted(report["snapshots"]), ids(backfilled)) == (sorted(history[:-1]), history[-1:])
    assert files(backfilled) == files_in_use(backfilled.table())
    assert set(map(local, report["files"])) == before - files(backfilled)
    assert backfilled.rows() == rows


def test_a_dry_run_names_the_same_and_changes_nothing(backfilled, history):
    before = files(backfilled)
    dry_run = backfilled.json(*NOW, "--dry-run")
    assert (files(backfilled), ids(backfilled)) == (before, history)
    real = backfilled.json(*NOW)
    assert [sorted(dry_run[part]) for part in ("snapshots", "files")] == [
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
    assert backfilled.json(*NOW)["references"] == ["kept"]
    assert backfilled.rows(snapshot_id=history[1]) == rows
    assert history[2] not in ids(backfilled)


def test_after_a_rollback_the_state_that_was_left_is_still_young(backfilled, history):
    backdate(backfilled, [400, 300, 200, 100])
    backfilled.table().manage_snapshots().rollback_to_snapshot(history[1]).commit()
    backfilled.run("expire")
    assert ids(backfilled) == [history[1], history[3]]
    assert len(backfilled.rows()) == 10


def test_it_honours_gc_enabled(backfilled, history):
    set_properties(backfilled, {"gc.enabled": "false"})
    before = files(backfilled)
    assert "gc.enabled" in backfilled.run(*NOW, exits=1).stderr
    assert (files(backfilled), ids(backfilled)) == (before, history)


@pytest.mark.parametrize(("days", "ours", "removed"), [(3.1, True, True), (2.9, True, False), (400, False, False)])
def test_an_orphan_file_is_over_3_days_old_and_carries_the_tables_uuid(backfilled, days, ours, removed):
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
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


YEARS = {"history.expire.max-snapshot-age-ms": str(1000 * DAY * 1000)}


@pytest.mark.parametrize(
    ("properties", "main", "flags", "dropped"),
    [
        ({"history.expire.min-snapshots-to-keep": "3"}, {}, ["--older-than=0s"], 1),
        ({"history.expire.min-snapshots-to-keep": "3"}, {"min-snapshots-to-keep": 2}, [], 2),
        (YEARS, {}, [], 0),
        (YEARS, {}, ["--older-than=250d"], 1),
        ({}, {"max-snapshot-age-ms": 350 * DAY * 1000}, ["--older-than=0s"], 1),
    ],
)
def test_the_tables_rules_of_retention_count_as_in_java(backfilled, history, properties, main, flags, dropped):
    backdate(backfilled, [400, 300, 200, 100])
    with metadata_of(backfilled) as metadata:
        metadata["properties"] |= properties
        metadata["refs"]["main"] |= main
    backfilled.run("expire", *flags)
    assert ids(backfilled) == history[dropped:]


def test_a_rule_of_retention_that_cannot_be_read_stops_it(backfilled, history):
    set_properties(backfilled, {"history.expire.max-snapshot-age-ms": "5 years"})
    assert "max-snapshot-age-ms" in backfilled.run(*NOW, exits=1).stderr
    assert ids(backfilled) == history


@pytest.mark.parametrize("age", ["1M", "1M0d", "1M 2d", "2d1M"])
def test_a_capital_m_is_neither_minutes_nor_months(program, age):
    assert "months" in program.run("expire", "--older-than", age, exits=2).stderr


def test_metadata_files_that_left_the_log_go_whatever_their_age(backfilled, fake):
    for _ in range(12):
        replace_enwiki(backfilled, fake)
    assert backfilled.json("expire")["snapshots"] == []
    assert len([path for path in files(backfilled) if path.suffix == ".json"]) == 11
    assert files(backfilled) == files_in_use(backfilled.table())


@pytest.mark.parametrize("spelling", ["{link}", "file://{folder}/.", "file:{folder}/../{name}"])
def test_a_table_whose_location_is_respelled_loses_no_file(backfilled, history, tmp_path, spelling):
    folder = local(backfilled.table().location())
    (tmp_path / "link").symlink_to(folder)
    with metadata_of(backfilled) as metadata:
        metadata["location"] = spelling.format(link=tmp_path / "link", folder=folder, name=folder.name)
    age(files(backfilled), 4)
    backfilled.run(*NOW)
    assert {path.resolve() for path in files_in_use(backfilled.table())} == files(backfilled)


@pytest.mark.parametrize("version", [0, -2, -1])
def test_a_table_that_is_also_in_another_catalog_keeps_its_files(backfilled, fake, history, tmp_path, version):
    table = backfilled.table()
    versions = [*(entry.metadata_file for entry in table.metadata.metadata_log), table.metadata_location]
    other = {"DYK_CATALOG": f"sqlite:{tmp_path}/other.db", "DYK_WAREHOUSE": tmp_path / "other"}
    backfilled.run("register", versions[version], env=other)
    # Enough commits that the other catalog's log forgets where it began.
    for _ in range(11):
        replace_enwiki(backfilled, fake, env=other)
    age(files(backfilled), 4)
    assert backfilled.json(*NOW, env=other)["shared_with"] == [table.metadata_location]
    assert files_in_use(table) <= files(backfilled)


def test_a_second_name_that_never_committed_keeps_its_files(backfilled, history):
    older = backfilled.table().metadata.metadata_log[-1].metadata_file
    second = backfilled.catalog().register_table("wmf_content.second", older)
    backfilled.run(*NOW)
    assert files_in_use(second) <= files(backfilled)


@pytest.mark.parametrize("catalog", [None, "sqlite:catalog.db"])
def test_a_copied_folder_is_refused_and_the_original_left_alone(fake, tmp_path, catalog):
    original = Program(tmp_path / "original", fake.url, env={"DYK_CATALOG": catalog})
    original.run("fetch", "--wiki=enwiki,dewiki")
    before = files(original)
    copy = Program(shutil.copytree(original.folder, tmp_path / "copy"), fake.url, env=original.env)
    for command in (["fetch", "--wiki=frwiki"], NOW):
        assert "copied or moved" in copy.run(*command, exits=1).stderr
    assert files(original) == before


def live_files(table):
    snapshot = table.current_snapshot()
    return {
        "list": local(snapshot.manifest_list),
        "manifest": local(snapshot.manifests(table.io)[-1].manifest_path),
        "data": local(next(iter(table.scan().plan_files())).file.file_path),
    }


@pytest.mark.parametrize("part", ["list", "manifest", "data"])
@pytest.mark.parametrize("kind", ["lost", "cut", "cut after its header"])
def test_it_changes_nothing_on_a_damaged_table(backfilled, history, part, kind):
    path = live_files(backfilled.table())[part]
    content = path.read_bytes()
    # An Avro file's header ends with the same 16 bytes as each of its blocks.
    header = 16 if part == "data" else content.index(content[-16:]) + 16
    path.write_bytes(content[: -20 if kind == "cut" else header])
    if kind == "lost":
        path.unlink()
    age(files(backfilled), 4)
    before = files(backfilled)
    assert path.name in backfilled.run(*NOW, exits=1).stderr
    assert (files(backfilled), ids(backfilled)) == (before, history)


def test_damage_in_a_snapshot_that_goes_does_not_stop_it(backfilled, history):
    local(backfilled.snapshots()[1].manifest_list).unlink()
    backfilled.run(*NOW)
    assert ids(backfilled) == history[-1:]


def test_a_commit_that_was_killed_between_its_files_does_not_stop_it(backfilled, history):
    table = backfilled.table()
    local(table.current_snapshot().manifest_list).unlink()
    backfilled.catalog().drop_table(backfilled.table_name)
    backfilled.run("register", table.metadata.metadata_log[-1].metadata_file)
    backfilled.run("expire")
    assert ids(backfilled) == history[:-1]


def test_a_later_state_in_an_unknown_format_stops_it(backfilled, history):
    current = local(backfilled.table().metadata_location)
    later = current.with_name("00099-later.metadata.json")
    later.write_text(json.dumps(json.loads(current.read_text()) | {"format-version": 9}))
    before = files(backfilled)
    assert later.name in backfilled.run(*NOW, exits=1).stderr
    assert before <= files(backfilled)


def test_a_delete_that_fails_is_named_and_stops_no_other(backfilled, history):
    stuck = local(backfilled.table().metadata_location).with_name("statistics.puffin")
    (stuck / "not a file").mkdir(parents=True)
    with metadata_of(backfilled) as metadata:
        sizes = {"file-size-in-bytes": 1, "file-footer-size-in-bytes": 1, "blob-metadata": []}
        metadata["statistics"] = [{"snapshot-id": history[0], "statistics-path": str(stuck), **sizes}]
    done = backfilled.run(*NOW, "--json", "--property=storage.retry-timeout-ms=1", exits=None)
    assert done.returncode in (1, 75)
    assert [failure["file"] for failure in json.loads(done.stdout)["failures"]] == [str(stuck)]
    assert files(backfilled) == files_in_use(backfilled.table())


def test_it_goes_on_after_a_writer_whose_clock_is_ahead(backfilled, fake, history):
    replace_enwiki(backfilled, fake, env=skewed(backfilled, 300))
    assert backfilled.json(*NOW)["snapshots"] == history[:-1]
    replace_enwiki(backfilled, fake)
    times = [entry.timestamp_ms for entry in backfilled.table().history()]
    assert times == sorted(times)


def test_its_own_clock_a_year_ahead_expires_nothing(backfilled, history):
    assert backfilled.json("expire", env=skewed(backfilled, 365 * DAY))["snapshots"] == []

"""Rule 7: one wiki, one atomic commit, whoever else writes and whenever the writer dies."""

import re
import shlex
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.fakewiki import WIKIS, faults
from tests.program import finish


@pytest.fixture
def gate(fake):
    """Holds enwiki's fourth page back until it is set."""
    opened = threading.Event()
    fake.script(faults.after(opened.wait), wiki="enwiki", api="rest", skip=3, times=1)
    yield opened
    opened.set()


def start_refetch(program, fake, *flags):
    fake["enwiki"].edit(fake["enwiki"].titles()[0])
    process = program.start("fetch", "--wiki", "enwiki", "--refetch", *flags)
    fake.wait_for(4, wiki="enwiki", api="rest")
    return process


@pytest.mark.parametrize("round_", range(10))
def test_25_processes_on_an_empty_warehouse_lose_no_commit(program, fake, round_):
    for process in [program.start("fetch", "--wiki", wiki_id) for wiki_id in WIKIS]:
        finish(process)
    assert sorted(snapshot.summary["dyk.wiki"] for snapshot in program.snapshots()) == sorted(WIKIS)
    held = {(row["wiki_id"], row["archive_path"]) for row in program.rows(selected_fields=("wiki_id", "archive_path"))}
    assert held == {(wiki_id, path) for wiki_id in WIKIS for path in fake[wiki_id].archive()}


def test_a_partition_is_replaced_in_one_snapshot_and_the_old_one_stays_readable(backfilled, enwiki):
    before = backfilled.rows()
    snapshots = backfilled.snapshots()
    enwiki.edit(enwiki.titles()[1])
    report = backfilled.fetch("enwiki")
    *earlier, latest = backfilled.snapshots()
    assert (earlier, latest.snapshot_id, latest.summary.operation.value) == (snapshots, report["snapshot"], "overwrite")
    assert backfilled.rows(snapshot_id=snapshots[-1].snapshot_id) == before


def test_a_run_whose_partition_changed_meanwhile_commits_nothing_and_exits_75(backfilled, fake, enwiki, gate):
    slow = start_refetch(backfilled, fake)
    enwiki.edit(enwiki.titles()[1])
    winner = backfilled.fetch("enwiki")["snapshot"]
    gate.set()
    finish(slow, exits=75)
    assert backfilled.snapshots()[-1].snapshot_id == winner


def test_of_two_first_runs_of_a_wiki_only_one_commits(program, fake, enwiki, gate):
    slow = start_refetch(program, fake)
    program.fetch("enwiki")
    gate.set()
    finish(slow, exits=75)
    assert program.pages("enwiki") == enwiki.archive()


def test_another_wikis_commit_meanwhile_is_kept(backfilled, fake, gate):
    slow = start_refetch(backfilled, fake)
    backfilled.fetch("frwiki")
    gate.set()
    finish(slow)
    assert backfilled.pages("frwiki") == fake["frwiki"].archive()


@pytest.mark.parametrize(("sent", "exits"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_during_a_fetch_leaves_the_old_partition(backfilled, fake, gate, sent, exits):
    before = backfilled.rows()
    process = start_refetch(backfilled, fake)
    process.send_signal(sent)
    finish(process, exits=exits, timeout=30)
    assert backfilled.rows() == before


def test_a_signal_ends_a_long_wait(program, fake):
    fake.script(faults.status(429, retry_after=900))
    process = program.start("fetch", "--all")
    fake.wait_for()
    process.terminate()
    assert finish(process, exits=None, timeout=30).returncode == 143


def test_a_catalog_that_another_program_holds_is_waited_for_aloud(backfilled, enwiki):
    enwiki.edit(enwiki.titles()[1])
    with closing(sqlite3.connect(backfilled.warehouse / "catalog.db")) as session:
        # As Spark does, it leaves a query half read.
        session.execute("BEGIN")
        session.execute("SELECT * FROM iceberg_tables").fetchone()
        process = backfilled.start("fetch", "--wiki=enwiki")
        assert any("locked by another program" in line for line in process.stderr)
    finish(process)
    assert backfilled.pages("enwiki") == enwiki.archive()


def test_a_lost_catalog_is_noticed_and_the_command_that_it_prints_brings_the_table_back(backfilled, fake):
    rows = backfilled.rows()
    (backfilled.warehouse / "catalog.db").unlink()
    for command in (["validate"], ["discover", "--wiki=frwiki", "--check-write"], ["fetch", "--wiki=frwiki"]):
        error = backfilled.run(*command, exits=1).stderr
        advice = re.search("`dyk-archive (register .*?)`", error)[1]
    backfilled.run(*shlex.split(advice))
    assert backfilled.rows() == rows
    backfilled.fetch("frwiki")


def test_register_never_moves_a_table_that_exists(backfilled):
    table = backfilled.table()
    assert "already exists" in backfilled.run("register", table.metadata.metadata_log[0].metadata_file, exits=1).stderr
    assert backfilled.table().metadata_location == table.metadata_location


def test_register_refuses_a_state_that_is_not_whole(backfilled):
    table = backfilled.table()
    table.io.delete(table.current_snapshot().manifest_list)
    done = backfilled.run("register", table.metadata_location, "--table=trial.pages", exits=1)
    assert table.current_snapshot().manifest_list in done.stderr

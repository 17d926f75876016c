"""The conformance suite, first half: on every back end, one wiki is one atomic commit."""

import random
import signal
import threading

from tests.fakewiki import WIKIS, faults
from tests.faults.injectors import Disk
from tests.faults.proxy import Cut
from tests.program import finish


def edit(wiki):
    wiki.edit(wiki.titles()[0])


def wikis_of_snapshots(backend):
    return [snapshot.summary["dyk.wiki"] for snapshot in backend.snapshots()]


def test_writers_that_race_to_create_the_table_all_land_in_one(backend, fake):
    wikis = list(WIKIS)[:6]
    for process in [backend.start("fetch", "--wiki", wiki_id) for wiki_id in wikis]:
        finish(process)
    assert sorted(wikis_of_snapshots(backend)) == sorted(wikis)
    assert {wiki_id: backend.pages(wiki_id) for wiki_id in wikis} == {id_: fake[id_].archive() for id_ in wikis}


def test_a_partition_is_replaced_in_one_snapshot_and_the_old_one_stays_readable(backend, fake):
    enwiki = fake["enwiki"]
    backend.run("fetch", "--wiki=enwiki", "--wiki=dewiki")
    before = backend.rows()
    old = backend.snapshots()[-1].snapshot_id
    edit(enwiki)
    enwiki.delete(enwiki.titles()[-1])
    report = backend.fetch("enwiki")
    assert [snapshot.snapshot_id for snapshot in backend.snapshots()[1:]] == [old, report["snapshot"]]
    assert (backend.pages("enwiki"), backend.pages("dewiki")) == (enwiki.archive(), fake["dewiki"].archive())
    assert backend.rows(snapshot_id=old) == before


def test_a_partition_larger_than_one_upload_is_written_and_read_back(backend, fake):
    enwiki = fake["enwiki"]
    dice = random.Random(1)
    for title in enwiki.titles():
        enwiki.touch(title, dice.randbytes(3_000_000).hex())
    fake.tick()
    backend.fetch("enwiki")
    edit(enwiki)
    backend.fetch("enwiki")
    assert backend.pages("enwiki") == enwiki.archive()


def test_25_writers_that_commit_at_once_lose_nothing(backend, fake):
    backend.fetch("bgwiki")
    edit(fake["bgwiki"])
    gate = threading.Barrier(len(WIKIS), timeout=120)
    for wiki_id in WIKIS:
        fake.script(faults.after(gate.wait), wiki=wiki_id, api="rest", times=1)
    for process in [backend.start("fetch", "--wiki", wiki_id) for wiki_id in WIKIS]:
        finish(process, timeout=300)
    assert sorted(wikis_of_snapshots(backend)[1:]) == sorted(WIKIS)
    held = {(row["wiki_id"], row["archive_path"]): (row["rev_id"], row["content_body"]) for row in backend.rows()}
    assert held == {(id_, key): page for id_ in WIKIS for key, page in fake[id_].archive().items()}
    assert not backend.locked()


def test_a_run_whose_partition_changed_meanwhile_commits_nothing(backend, fake):
    backend.fetch("dewiki")
    fake.script(faults.after(lambda: backend.fetch("bgwiki")), wiki="bgwiki", api="rest", times=1)
    assert "another writer" in backend.fetch("bgwiki", exits=75)["error"]
    assert wikis_of_snapshots(backend) == ["dewiki", "bgwiki"]


def test_a_commit_whose_reply_is_lost_and_followed_by_another_makes_one_snapshot(remote, catalog_proxy, fake):
    remote.fetch("bgwiki")
    before = remote.metadata_file()
    lost = threading.Event()
    overtakers = []

    def lose_the_reply_to_the_commit(_):
        if not lost.is_set() and remote.metadata_file() != before:
            lost.set()
            raise Cut

    def overtake_before_it_looks(_):
        if lost.is_set() and not overtakers:
            overtakers.append(remote.start("fetch", "--wiki=dewiki"))
        # A lock keeps the other writer behind, until this one gives it up.
        if overtakers and not locked_by_the_first():
            overtakers[0].wait(60)

    def locked_by_the_first():
        return remote.locked() and wikis_of_snapshots(remote)[-1] == "enwiki"

    catalog_proxy.on_reply, catalog_proxy.on_request = lose_the_reply_to_the_commit, overtake_before_it_looks
    report = remote.fetch("enwiki", env=catalog_proxy.env)
    finish(overtakers[0])
    assert wikis_of_snapshots(remote) == ["bgwiki", "enwiki", "dewiki"]
    assert report["snapshot"] == remote.snapshots()[1].snapshot_id
    assert remote.pages("enwiki") == fake["enwiki"].archive()


def test_one_process_commits_its_wikis_in_groups_and_each_has_its_own_snapshot(backend, fake):
    reports = backend.json("fetch", "--all")["wikis"]
    snapshots = {snapshot.summary["dyk.wiki"]: snapshot.snapshot_id for snapshot in backend.snapshots()}
    assert snapshots == {report["wiki_id"]: report["snapshot"] for report in reports}
    assert len(backend.rows()) == sum(len(fake[wiki_id].archive()) for wiki_id in WIKIS)
    # A time before the first group is the empty table, though a REST catalog logs only the group's last snapshot.
    assert len(backend.run("changes", "--since=2020-01-01").stdout.splitlines()) == len(backend.rows())


def test_a_registered_table_takes_commits_and_leaves_the_first_whole(backend, fake):
    backend.fetch("enwiki")
    old = fake["enwiki"].archive()
    second = f"--table={backend.table_name}_again"
    backend.run("register", backend.metadata_file(), second)
    for title in fake["enwiki"].titles():
        fake["enwiki"].edit(title)
    backend.fetch("enwiki", second)
    assert backend.json("expire", "--older-than=0s", second)["shared_with"] == [backend.metadata_file()]
    assert backend.pages("enwiki") == old


def test_on_sqlite_a_commit_that_is_reported_as_failed_makes_one_snapshot(sqlite_local, fake):
    disk = Disk(sqlite_local)
    done = disk.run(edit_and_fetch(sqlite_local, fake), step_of_sqlites_commit(sqlite_local, fake, disk), "lose")
    assert (done.returncode, len(sqlite_local.snapshots())) == (0, 3), done.stderr
    assert sqlite_local.pages("enwiki") == fake["enwiki"].archive()


def test_a_writer_killed_in_its_commit_blocks_no_other(remote, catalog_proxy, fake):
    """Hive's lock outlives its holder. The other catalogs hold theirs only within one request."""
    remote.fetch("bgwiki")

    def kill_with_the_lock(_):
        if remote.locked():
            kill()

    def kill_with_the_swap_on_its_way(chunk):
        if b"add-snapshot" in chunk or chunk.count(b".metadata.json") == 2:
            kill()

    def kill():
        victim.kill()
        raise Cut

    catalog_proxy.on_reply, catalog_proxy.on_request = kill_with_the_lock, kill_with_the_swap_on_its_way
    victim = remote.start("fetch", "--wiki=enwiki", env=catalog_proxy.env)
    finish(victim, exits=-signal.SIGKILL)
    remote.fetch("dewiki")
    assert wikis_of_snapshots(remote) == ["bgwiki", "dewiki"]
    assert not remote.locked()


def test_on_sqlite_a_writer_killed_with_the_lock_blocks_no_other(sqlite_local, fake):
    disk = Disk(sqlite_local)
    done = disk.run(edit_and_fetch(sqlite_local, fake), step_of_sqlites_commit(sqlite_local, fake, disk), "kill")
    assert done.returncode == -signal.SIGKILL
    assert (sqlite_local.warehouse / "catalog.db-journal").exists()
    sqlite_local.fetch("dewiki")
    assert wikis_of_snapshots(sqlite_local) == ["enwiki", "enwiki", "dewiki"]


def edit_and_fetch(backend, fake):
    def start(env):
        for title in fake["enwiki"].titles():
            fake["enwiki"].edit(title)
        return backend.start("fetch", "--wiki=enwiki", env=env)

    return start


def step_of_sqlites_commit(backend, fake, disk):
    """Found by a trial run, which leaves two snapshots. SQLite commits by removing its journal."""
    backend.fetch("enwiki")
    disk.run(edit_and_fetch(backend, fake), 0, "kill")
    return 1 + disk.calls.index(("unlink", str(backend.warehouse / "catalog.db-journal")))

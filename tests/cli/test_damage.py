"""A lost or damaged file is named, is never passed on as good, stops no other wiki, and can be repaired."""

import json
import random

import pytest

from tests.cli import tables


def data_file(program):
    (file,) = tables.data_files(program, "enwiki")
    return file


def manifest(program):
    return tables.local(tables.manifest(program.table(), "enwiki"))


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


DAMAGE = {
    "a bit of the HTML": (data_file, lambda path: tables.flip(path, 100)),
    "a bit of the footer": (data_file, lambda path: tables.flip(path, -100)),
    "a cut data file": (data_file, cut),
    "a lost data file": (data_file, lambda path: path.unlink()),
    "a cut manifest": (manifest, cut),
    "a lost manifest": (manifest, lambda path: path.unlink()),
    "another wiki in a manifest": (
        manifest,
        lambda p: p.write_bytes(p.read_bytes().replace(b"\x0cenwiki", b"\x0cenwikj")),
    ),
}


@pytest.fixture(params=DAMAGE)
def damaged(request, backfilled):
    """The name of a file of enwiki, after its damage."""
    find, damage = DAMAGE[request.param]
    path = find(backfilled)
    damage(path)
    return path.name


def test_export_names_the_file_and_gives_only_the_other_wikis(backfilled, fake, damaged):
    assert damaged in backfilled.run("export", "--out=out", exits=1).stderr
    index = map(json.loads, (backfilled.folder / "out/index.jsonl").read_text().splitlines())
    assert [line["archive_path"] for line in index] == sorted(fake["dewiki"].archive())
    assert not (backfilled.folder / "out/enwiki").exists()


def test_fetch_copies_nothing_on_and_serves_the_other_wikis(backfilled, fake, damaged):
    for wiki in fake["enwiki"], fake["dewiki"]:
        wiki.edit(wiki.titles()[1])
    report = backfilled.json("fetch", "--wiki=enwiki", "--wiki=dewiki", exits=1)
    errors = {wiki["wiki_id"]: wiki["error"] for wiki in report["wikis"]}
    assert damaged in errors["enwiki"] and errors["dewiki"] is None
    assert backfilled.pages("dewiki") == fake["dewiki"].archive()


def test_refetch_repairs_it(backfilled, enwiki, damaged):
    backfilled.fetch("enwiki", "--refetch")
    assert backfilled.pages("enwiki") == enwiki.archive()
    assert int(backfilled.table().current_snapshot().summary["total-records"]) == len(backfilled.rows())
    backfilled.run("expire", "--older-than=0s")
    backfilled.run("export", "--out=out")


def test_every_byte_of_a_data_file_is_checked(backfilled):
    file = data_file(backfilled)
    whole = file.read_bytes()
    rng = random.Random(1)
    for offset in [0, len(whole) - 1, *range(3, len(whole), len(whole) // 30)]:
        tables.flip(file, offset, rng.randrange(8))
        assert file.name in backfilled.run("export", "--wiki=enwiki", "--out=out", exits=1).stderr, offset
        file.write_bytes(whole)


def test_restore_repairs_it_without_the_wiki(backfilled, enwiki):
    old = enwiki.archive()
    good = backfilled.snapshots()[-1].snapshot_id
    enwiki.edit(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    manifest(backfilled).unlink()
    backfilled.run("restore", "--wiki=enwiki", "--snapshot", good)
    assert backfilled.pages("enwiki") == old


def test_a_damaged_manifest_list_is_repaired_by_rolling_back(backfilled, fake):
    backfilled.fetch("bgwiki")
    last = backfilled.snapshots()[-1]
    cut(tables.local(last.manifest_list))
    assert last.manifest_list in backfilled.run("changes", exits=1).stderr
    backfilled.run("restore", "--all", "--snapshot", last.parent_snapshot_id)
    backfilled.fetch("bgwiki")
    assert [backfilled.pages(id_) for id_ in ("bgwiki", "enwiki")] == [
        fake["bgwiki"].archive(),
        fake["enwiki"].archive(),
    ]


def test_a_lost_manifest_of_several_wikis_is_repaired_for_each(program, fake):
    table = tables.create(program)
    tables.append(table, [tables.good("dewiki", "Old"), tables.good("enwiki", "Old")])
    lost = tables.local(tables.manifest(table, "dewiki"))
    lost.unlink()
    assert lost.name in program.run("export", "--out=out", exits=1).stderr
    program.run("fetch", "--wiki=dewiki", "--wiki=enwiki", "--refetch")
    assert [program.pages(id_) for id_ in ("dewiki", "enwiki")] == [fake["dewiki"].archive(), fake["enwiki"].archive()]


def test_another_engines_file_that_does_not_decode_is_named(program):
    tables.append(tables.create(program), [tables.good("enwiki", "Old")])
    file = data_file(program)
    tables.flip(file, -1)
    assert f"{file.name} is damaged" in program.run("export", "--out=out", exits=1).stderr

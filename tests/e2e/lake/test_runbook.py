"""The runbook's repairs, with this program alone, on every back end."""

import pyarrow.parquet
import pytest
from pyiceberg.expressions import EqualTo

from tests.cli import tables

WIKIS = ["--wiki=enwiki", "--wiki=dewiki"]


@pytest.fixture
def filled(backend, fake):
    backend.run("fetch", *WIKIS)
    fake.tick()
    return backend


def data_files(backend, wiki_id):
    return [task.file.file_path for task in backend.table().scan(row_filter=EqualTo("wiki_id", wiki_id)).plan_files()]


def flip_a_bit(io, location):
    with io.new_input(location).open() as file:
        content = bytearray(file.read())
    content[100] ^= 1
    io.delete(location)
    with io.new_output(location).create() as file:
        file.write(bytes(content))


def assert_whole(backend, fake):
    backend.run("validate", "--read-all", *WIKIS)
    assert [backend.pages(id_) for id_ in ("enwiki", "dewiki")] == [fake["enwiki"].archive(), fake["dewiki"].archive()]


def test_refetch_repairs_a_flipped_bit_a_lost_data_file_and_a_lost_manifest(filled, fake):
    io = filled.table().io
    for damage, find in [
        (lambda location: flip_a_bit(io, location), lambda: data_files(filled, "enwiki")[0]),
        (io.delete, lambda: data_files(filled, "enwiki")[0]),
        (io.delete, lambda: tables.manifest(filled.table(), "enwiki")),
    ]:
        location = find()
        damage(location)
        assert location in filled.run("validate", "--read-all", *WIKIS, exits=1).stderr
        filled.run("validate", "--read-all", "--wiki=dewiki")
        filled.fetch("enwiki", "--refetch")
        assert_whole(filled, fake)
    filled.run("expire", "--older-than=0s")
    assert_whole(filled, fake)


def test_restore_undoes_one_wikis_run_and_then_every_wikis(filled, fake):
    enwiki = fake["enwiki"]
    old = filled.rows()
    good = filled.json("restore", "--list")["snapshots"][-1]["snapshot"]
    for wiki in enwiki, fake["dewiki"]:
        wiki.edit(wiki.titles()[1])
    filled.run("fetch", *WIKIS)

    filled.run("restore", "--wiki=enwiki", "--snapshot", good)
    assert filled.rows("enwiki") == [row for row in old if row["wiki_id"] == "enwiki"]
    assert filled.pages("dewiki") == fake["dewiki"].archive()

    table = filled.table()
    lost = table.current_snapshot().manifest_list
    table.io.delete(lost)
    assert lost in filled.run("validate", *WIKIS, exits=1).stderr
    filled.run("restore", "--all", "--snapshot", good)
    assert filled.rows() == old
    filled.run("fetch", *WIKIS)
    filled.run("expire", "--older-than=0s")
    assert_whole(filled, fake)


def test_fetch_removes_a_duplicate(filled, fake):
    tables.append(filled.table(), filled.rows("enwiki")[:1])
    filled.run("validate", *WIKIS, exits=1)
    filled.fetch("enwiki")
    assert_whole(filled, fake)


def test_a_purge_leaves_no_copy_and_changes_starts_again(filled, fake):
    enwiki = fake["enwiki"]
    title = enwiki.titles()[1]
    enwiki.edit(title, tables.facts(500, 1) + "<p>To be suppressed</p>")
    cursor = filled.fetch("enwiki")["snapshot"]
    enwiki.edit(title, tables.facts(500, 1))
    filled.fetch("enwiki", "--refetch")
    ever_used = filled.files_of_snapshots()
    filled.run("expire", "--older-than=0s")

    io = filled.table().io
    left = [location for location in filled.stored(ever_used) if location.endswith(".parquet")]
    assert left
    for location in left:
        with io.new_input(location).open() as file:
            pages = pyarrow.parquet.read_table(pyarrow.BufferReader(file.read()))["content_body"].to_pylist()
        assert not any("To be suppressed" in page for page in pages)
    filled.run("changes", "--since", cursor, exits=1)
    assert len(filled.run("changes").stdout.splitlines()) == len(filled.rows())

"""`export` writes one file per good row."""

import json
import unicodedata

import pytest

from tests.cli import tables


def exported(program, *flags):
    """{archive_path: (rev_id, html)}, by way of the index, which must name every file in the folder."""
    report = program.json("export", "--out", "out", *flags)
    out = program.folder / "out"
    index = [json.loads(line) for line in (out / "index.jsonl").read_bytes().splitlines()]
    assert sorted(out / line["file"] for line in index) == sorted(out.glob("*/*.html"))
    assert all(line["file"].startswith(f"{line['wiki_id']}/") for line in index) and report["files"] == len(index)
    return {line["archive_path"]: (line["rev_id"], (out / line["file"]).read_bytes().decode()) for line in index}


def test_each_good_row_is_a_file_and_an_error_row_is_none(backfilled, fake, enwiki):
    enwiki.delete(enwiki.titles()[0])
    backfilled.fetch("enwiki")
    assert exported(backfilled) == enwiki.archive() | fake["dewiki"].archive()


def test_match_and_wiki_select_pages(backfilled, enwiki):
    wanted = {path: page for path, page in enwiki.archive().items() if "2004" in path}
    assert exported(backfilled, "--wiki", "enwiki", "--match", "/20(04|19)/") == wanted


def test_an_old_snapshot_gives_the_old_pages(backfilled, enwiki):
    before, snapshot = enwiki.archive(), backfilled.snapshots()[-1].snapshot_id
    enwiki.edit(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    assert exported(backfilled, "--wiki", "enwiki", "--snapshot", snapshot) == before


def test_an_unknown_snapshot_is_an_error(backfilled):
    assert "12345" in backfilled.run("export", "--out", "out", "--snapshot", "12345", exits=1).stderr


@pytest.mark.parametrize(
    "paths",
    [
        pytest.param(["A/b", "A/B", "A_b", "A%2Fb", "A:b", "A?b", "é", "e\u0301", "É"], id="alike"),
        pytest.param([f"{'я' * 200}{end}" for end in "12"] + ["ก" * 85, "x" * 255], id="long"),
        pytest.param(["../../up", "/absolute", "..", ".", "a\\..\\b", "index.jsonl", "nul\x00"], id="paths"),
    ],
)
def test_names_never_collide_overflow_or_leave_the_folder(program, paths):
    tables.append(tables.create(program), [tables.good("enwiki", path) | {"content_body": path} for path in paths])
    assert exported(program) == {path: (1, path) for path in paths}
    names = [file.name for file in program.folder.glob("out/enwiki/*")]
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == len(paths)
    assert sorted(path.name for path in program.folder.iterdir()) == ["out", "warehouse"]


def test_exporting_again_gives_the_current_pages(backfilled, enwiki):
    exported(backfilled, "--wiki", "enwiki")
    enwiki.edit(enwiki.titles()[1], "short")
    backfilled.fetch("enwiki")
    assert exported(backfilled, "--wiki", "enwiki") == enwiki.archive()

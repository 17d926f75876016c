"""`export` writes one file per good row."""

import json
import resource
import signal
import unicodedata

import pytest

from tests.cli import tables
from tests.program import finish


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


def indexed(program):
    """{archive_path: (rev_id, html)} of what the index names."""
    out = program.folder / "out"
    lines = map(json.loads, (out / "index.jsonl").read_text().splitlines())
    return {line["archive_path"]: (line["rev_id"], (out / line["file"]).read_text()) for line in lines}


def test_runs_into_one_folder_add_up(backfilled, fake, enwiki):
    backfilled.run("export", "--out=out", "--wiki=enwiki", "--match=2004")
    backfilled.run("export", "--out=out", "--wiki=enwiki", "--match=200[46]")
    backfilled.run("export", "--out=out", "--wiki=dewiki")
    wanted = {path: page for path, page in enwiki.archive().items() if "2004" in path or "2006" in path}
    assert indexed(backfilled) == wanted | fake["dewiki"].archive()


def test_runs_at_the_same_time_add_up_too(backfilled, fake, enwiki):
    runs = [backfilled.start("export", "--out=out", f"--wiki={wiki_id}") for wiki_id in ["enwiki", "dewiki"] * 2]
    for run in runs:
        finish(run)
    assert indexed(backfilled) == enwiki.archive() | fake["dewiki"].archive()


def test_a_page_that_left_the_table_leaves_the_index(backfilled, enwiki):
    backfilled.run("export", "--out=out", "--wiki=enwiki")
    enwiki.delete(enwiki.titles()[1])
    backfilled.fetch("enwiki")
    backfilled.run("export", "--out=out", "--wiki=enwiki")
    assert indexed(backfilled) == enwiki.archive()


@pytest.mark.parametrize(("handler", "exits"), [(signal.SIG_IGN, 75), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_failure_or_a_kill_halfway_leaves_the_last_export_whole(backfilled, enwiki, handler, exits):
    before = exported(backfilled, "--wiki=enwiki")
    enwiki.edit(enwiki.titles()[1])
    enwiki.edit(enwiki.titles()[-1], tables.facts(300_000, 1))
    backfilled.fetch("enwiki")

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, handler)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    backfilled.run("export", "--out=out", "--wiki=enwiki", exits=exits, preexec_fn=limit_file_size)
    assert indexed(backfilled) == before
    assert exported(backfilled, "--wiki=enwiki") == enwiki.archive()
    assert sorted(path.name for path in (backfilled.folder / "out").iterdir()) == ["enwiki", "index.jsonl"]


def test_an_index_of_something_else_is_not_overwritten(backfilled):
    index = backfilled.folder / "index.jsonl"
    index.write_text('{"mine": 1}\n')
    assert "index.jsonl" in backfilled.run("export", "--out=.", exits=1).stderr
    assert index.read_text() == '{"mine": 1}\n'


def test_a_tilde_is_the_home_folder(backfilled):
    backfilled.run("export", "--out=~/pages", env={"HOME": backfilled.folder / "home"})
    assert (backfilled.folder / "home/pages/index.jsonl").exists()

"""`validate` judges tables that PyIceberg filled."""

import pytest

from tests.cli import tables
from tests.cli.tables import failed, good
from tests.fakewiki import WIKIS

BOTH = ["--wiki", "enwiki", "--wiki", "dewiki"]


def rows(wiki_id, goods, errors=0):
    return [good(wiki_id, f"Good/{n}") for n in range(goods)] + [failed(wiki_id, f"Bad/{n}") for n in range(errors)]


def validate(program, content, *flags, exits):
    tables.append(tables.create(program), content)
    report = program.json("validate", *flags, exits=exits)
    assert report["passed"] == (exits == 0) == (report["problems"] == [])
    return report


def test_a_backfill_passes_and_the_report_names_its_snapshot_and_each_wiki(program):
    program.run("fetch", "--all")
    text = program.run("validate").stdout
    assert str(program.table().current_snapshot().snapshot_id) in text
    assert program.json("validate")["metadata_file"] == program.table().metadata_location
    assert set(WIKIS) <= {line.split()[0] for line in text.splitlines() if line}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        pytest.param(rows("enwiki", 30), "dewiki", id="a missing wiki"),
        pytest.param(rows("enwiki", 30) + rows("dewiki", 0, 1), "dewiki", id="a wiki with only errors"),
        pytest.param(rows("enwiki", 56, 3) + rows("dewiki", 1), "5", id="exactly 5% errors"),
        pytest.param(rows("enwiki", 30) + rows("dewiki", 1) * 2, "dewiki", id="a duplicate"),
        pytest.param(
            [*rows("enwiki", 30), *rows("dewiki", 1), failed("dewiki", "Good/0")], "dewiki", id="good and bad"
        ),
    ],
)
def test_it_fails_on(program, content, named):
    (problem,) = validate(program, content, *BOTH, exits=1)["problems"]
    assert named in problem


def test_it_judges_all_25_wikis_unless_told_otherwise(program):
    report = validate(program, [row for wiki_id in WIKIS if wiki_id != "fawiki" for row in rows(wiki_id, 1)], exits=1)
    assert "fawiki" in str(report["problems"])


@pytest.mark.parametrize(
    "command",
    [["validate"], ["coverage"], ["completeness"], ["expire"], ["export", "--out", "out"], ["changes", "--since", "1"]],
    ids=lambda command: command[0],
)
def test_a_table_that_does_not_exist_exits_1_and_is_not_created(program, command):
    assert program.table_name in program.run(*command, exits=1).stderr
    assert list(program.folder.iterdir()) == []


def test_it_fails_on_a_table_without_a_snapshot(program):
    tables.create(program)
    assert program.json("validate", exits=1)["snapshot"] is None


@pytest.mark.parametrize(
    ("goods", "errors", "limit", "exits"),
    [(20, 1, "0.05", 0), (9, 1, "0.11", 0), (93, 7, "0.07", 1), (5, 0, "0", 0), (500, 1, "0", 1)],
)
def test_errors_must_be_none_or_under_the_limit(program, goods, errors, limit, exits):
    report = validate(
        program, rows("enwiki", goods, errors), "--wiki", "enwiki", "--max-error-rate", limit, exits=exits
    )
    assert (report["rows"], report["errors"]) == (goods + errors, errors)


def test_it_points_out_a_wiki_with_many_errors_and_those_with_no_verdict(program):
    errors, verdicts = validate(program, rows("enwiki", 50) + rows("dewiki", 1, 1), *BOTH, exits=0)["warnings"]
    assert errors.startswith("dewiki by itself")
    assert verdicts.startswith("no verdict yet for enwiki, dewiki")


def test_it_lists_the_commonest_errors_first(program):
    content = [failed("enwiki", "Rare", "HTTP 413"), *rows("enwiki", 1, 2)]
    report = validate(program, content, "--wiki", "enwiki", exits=1)
    assert report["commonest_errors"] == [{"error": "HTTP 500", "rows": 2}, {"error": "HTTP 413", "rows": 1}]

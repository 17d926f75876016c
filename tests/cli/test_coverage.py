"""`coverage` shows pages by wiki and year."""

import re

import pytest

from tests.fakewiki import WIKIS, faults


@pytest.mark.parametrize(
    ("wiki_id", "years", "undated"),
    [
        ("enwiki", {"2004": 2, "2005": 1, "2006": 2}, 1),
        ("zhwiki", {"2008": 1, "2009": 1, "2010": 1}, 0),
        ("kowiki", {"2020": 1, "2021": 1}, 0),
        ("thwiki", {"2020": 1, "2021": 1}, 0),  # 2563 and 2564
        ("fiwiki", {}, 5),
    ],
)
def test_years_come_from_the_titles(program, wiki_id, years, undated):
    program.fetch(wiki_id)
    (wiki,) = program.json("coverage", "--wiki", wiki_id)["wikis"]
    assert ({year: cell["pages"] for year, cell in wiki["years"].items()}, wiki["undated"]) == (years, undated)


def test_holes_errors_and_bytes_are_counted(program, fake, enwiki):
    failing = f"{enwiki.prefix}2009/May"
    size = sum(len(html.encode()) for _, html in enwiki.archive().values())
    enwiki.edit(failing)
    fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=failing)
    program.fetch("enwiki")
    (wiki,) = program.json("coverage", "--wiki", "enwiki")["wikis"]
    assert (wiki["holes"], wiki["errors"], wiki["years"]["2009"]["errors"], wiki["bytes"]) == (
        [2007, 2008, 2009],
        1,
        1,
        size,
    )


def test_the_grid_has_a_line_for_each_wiki_even_an_absent_one(backfilled):
    assert set(WIKIS) <= {line.split()[0] for line in backfilled.run("coverage").stdout.splitlines() if line.strip()}


def test_the_html_page_is_self_contained(backfilled):
    backfilled.run("coverage", "--html", "coverage.html")
    page = (backfilled.folder / "coverage.html").read_text()
    assert all(text in page for text in [*WIKIS, "2004", "2021"])
    assert not re.search(r"\bsrc=|<link|url\(|@import", page)

"""`coverage` shows pages and facts by wiki and year, and writes the page on which a backfill is signed off."""

import re
from datetime import UTC, datetime
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.cli import tables
from tests.fakewiki import WIKIS, faults, key, parsoid

THIS_YEAR = datetime.now(UTC).year


class SignOffPage(HTMLParser):
    """The page that `coverage --html` writes, as its text, its tags and their attributes."""

    def __init__(self, program, *flags, exits=0):
        super().__init__()
        self.text, self.tags = "", []
        program.run("coverage", "--html", "page.html", *flags, exits=exits)
        self.source = (program.folder / "page.html").read_text()
        self.feed(self.source)
        self.headline = re.search("<h1.*?>(.*)</h1>", self.source)[1]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def linked_titles(self, host):
        urls = map(urlsplit, self.values("href"))
        return {parse_qs(url.query)["title"][0] for url in urls if url.netloc == host}


def coverage(program, wiki_id):
    (wiki,) = program.json("coverage", "--wiki", wiki_id)["wikis"]
    return wiki


def replace_archive(wiki, names):
    for title in wiki.titles():
        wiki.delete(title)
    for name in names:
        wiki.edit(wiki.prefix + name)


@pytest.mark.parametrize(
    ("wiki_id", "years", "undated"),
    [
        ("enwiki", {"2004": 2, "2005": 1, "2006": 2}, 1),
        ("zhwiki", {"2008": 1, "2009": 1, "2010": 1}, 0),
        ("kowiki", {"2020": 1, "2021": 1}, 1),
        ("thwiki", {"2020": 1, "2021": 1}, 1),  # 2563 and 2564
        ("fawiki", {"2020": 1, "2021": 1}, 1),  # in Persian digits
        ("fiwiki", {}, 5),
    ],
)
def test_years_come_from_the_titles(program, wiki_id, years, undated):
    program.fetch(wiki_id)
    wiki = coverage(program, wiki_id)
    assert ({year: cell["pages"] for year, cell in wiki["years"].items()}, wiki["undated"]) == (years, undated)


def test_holes_errors_and_bytes_are_counted(program, fake, enwiki):
    failing = f"{enwiki.prefix}2009/May"
    size = sum(len(html.encode()) for _, html in enwiki.archive().values())
    enwiki.edit(failing)
    fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=failing)
    program.fetch("enwiki")
    wiki = coverage(program, "enwiki")
    assert wiki["holes"] == [2007, 2008, 2009]
    assert (wiki["errors"], wiki["years"]["2009"]["errors"], wiki["bytes"]) == (1, 1, size)


def test_facts_are_counted_by_year(program, enwiki):
    enwiki.edit(f"{enwiki.prefix}2007/May", parsoid.facts("May", 7))
    enwiki.edit(f"{enwiki.prefix}2007/June", parsoid.facts("June", 5))
    program.fetch("enwiki")
    assert coverage(program, "enwiki")["years"]["2007"]["facts"] == 12


def test_of_a_quarterly_archive_only_a_year_that_lacks_a_quarter_is_short(program, fake):
    years = range(THIS_YEAR - 4, THIS_YEAR + 1)
    quarters = {f"{year}-0{quarter}" for year in years for quarter in (1, 2, 3, 4)}
    replace_archive(fake["ukwiki"], quarters - {f"{years[1]}-03"})
    program.fetch("ukwiki")
    wiki = coverage(program, "ukwiki")
    assert {year["period"] for year in wiki["years"].values()} == {"quarter"}
    assert (wiki["holes"], wiki["short"], wiki["overdue"]) == ([], [years[1]], [])
    assert f"too few pages with facts in {years[1]} (3 of 4)" in program.run("coverage").stdout


def test_an_archive_that_stops_early_is_pointed_out(program, fake):
    replace_archive(fake["viwiki"], [str(THIS_YEAR - 4), str(THIS_YEAR - 3)])
    program.fetch("viwiki")
    assert coverage(program, "viwiki")["overdue"] == [THIS_YEAR - 2, THIS_YEAR - 1]
    assert f"viwiki: no page after {THIS_YEAR - 3}" in program.run("coverage").stdout
    assert f"viwiki: no page after {THIS_YEAR - 3}" in SignOffPage(program).text


def test_the_grid_has_a_line_for_each_wiki_even_an_absent_one(backfilled):
    assert set(WIKIS) <= {line.split()[0] for line in backfilled.run("coverage").stdout.splitlines() if line.strip()}


def test_the_page_loads_nothing(backfilled):
    page = SignOffPage(backfilled)
    assert all(text in page.text for text in [*WIKIS, "2004", "2021"])
    assert not re.search(r"\bsrc=|<link|<script|url\(|@import", page.source)


def test_a_whole_table_is_ready_to_sign_off(program):
    program.run("fetch", "--all")
    page = SignOffPage(program)
    assert page.headline == "Ready to sign off"
    assert set(page.values("aria-label")) == {"met"}


@pytest.mark.parametrize(
    ("flags", "headline"),
    [([], "Not ready to sign off"), (["--wiki", "enwiki"], "The chosen wikis are ready to sign off")],
)
def test_the_page_has_the_criteria_of_validate(backfilled, flags, headline):
    criteria = backfilled.json("validate", *flags, exits=None)["criteria"]
    page = SignOffPage(backfilled, *flags)
    assert page.headline == headline
    assert page.values("aria-label") == ["met" if criterion["passed"] else "not met" for criterion in criteria]
    assert all(criterion["name"] + criterion["detail"] in page.text for criterion in criteria)


def test_a_wiki_with_no_verdict_is_not_signed_off(program):
    tables.append(tables.create(program), [tables.good("enwiki", "A/2020")])
    assert SignOffPage(program, "--wiki", "enwiki").headline == "Not ready to sign off until every wiki is audited"


def test_a_suspect_wiki_shows_its_findings_and_then_the_entry_that_fixed_it(program, fake):
    dewiki = fake["dewiki"]
    dewiki.edit(f"{dewiki.prefix}2027/Januar")
    audit = program.fetch("dewiki", exits=1)["audit"]
    (finding,) = audit["findings"]
    page = SignOffPage(program, "--wiki", "dewiki")
    assert page.headline == "Not ready to sign off"
    for text in (finding["evidence"], finding["sentences"][0], finding["dismiss"], audit["wiki_entry"]):
        assert text in page.text
    assert key(f"{dewiki.prefix}2027/Januar") in page.linked_titles(dewiki.host)

    program.fetch("dewiki", "--wiki-entry", audit["wiki_entry"])
    page = SignOffPage(program, "--wiki", "dewiki")
    assert page.headline == "The chosen wikis are ready to sign off"
    assert program.run("wikis", "--wiki", "dewiki", "--toml").stdout.strip() in page.text


def test_every_page_is_linked_and_every_cell_leads_to_its_pages(program, fake):
    program.run("fetch", "--wiki", "ruwiki,frwiki,fawiki")
    page = SignOffPage(program)
    for wiki in (fake["ruwiki"], fake["frwiki"], fake["fawiki"]):
        assert page.linked_titles(wiki.host) == set(wiki.archive())
    anchors = {href[1:] for href in page.values("href") if href.startswith("#")}
    assert {"ruwiki-2008", "frwiki-no-year"} <= anchors <= set(page.values("id"))


def test_titles_and_errors_stay_text(program):
    markup = "'\"><img_src=x_onerror=alert(1)>&amp;#"
    rows = [tables.good("enwiki", f"A/2020{markup}"), tables.failed("enwiki", f"B{markup}", error=markup)]
    tables.append(tables.create(program), rows)
    page = SignOffPage(program)
    assert "img" not in {tag.split("_")[0] for tag, _ in page.tags}
    assert page.linked_titles("en.wikipedia.org") == {row["archive_path"] for row in rows}
    assert markup in page.text


def test_a_damaged_wiki_exits_1_and_is_on_the_page_with_the_others(backfilled, enwiki):
    lost = tables.data_files(backfilled, "dewiki").pop()
    lost.unlink()
    page = SignOffPage(backfilled, "--wiki", "enwiki,dewiki", exits=1)
    assert page.headline == "Not ready to sign off"
    assert lost.name in page.text
    assert page.linked_titles(enwiki.host) == set(enwiki.archive())


def test_a_tilde_is_the_home_folder(backfilled, tmp_path):
    (tmp_path / "home").mkdir()
    backfilled.run("coverage", "--html=~/x", env={"HOME": tmp_path / "home"})
    assert (tmp_path / "home/x").read_text().startswith("<!doctype html>")


def test_a_page_that_cannot_be_written_is_named(backfilled):
    assert "cannot write absent/page.html" in backfilled.run("coverage", "--html", "absent/page.html", exits=1).stderr

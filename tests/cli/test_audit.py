"""What the audit reports, and what the table remembers of it. tests/e2e/wiki tries its judgement on real layouts."""

import shlex

import pytest

from tests.fakewiki import WIKIS, faults, key, parsoid

NEW_PAGE = "Wikipedia:Hauptseite/Schon gewusst/Archiv/2027/Januar"


def a_page_is_named_otherwise(fake):
    fake["dewiki"].edit(NEW_PAGE)
    return "dewiki", ["missing_pages"]


def the_page_is_an_index_of_templates(fake):
    templates = [f"Template:Gode nye {number}" for number in range(5)]
    for title in templates:
        fake["nowiki"].edit(title)
    fake["nowiki"].edit("Wikipedia:Visste du at", parsoid.index(templates))
    return "nowiki", ["no_facts", "missing_pages"]


def nominations_match_the_pattern(fake):
    fake["idwiki"].edit("Wikipedia:Tahukah Anda/Usulan/Ditolak 2025", parsoid.nominations("2025"), decoy=True)
    return "idwiki", ["foreign_pages"]


def half_are_in_a_subcategory(fake):
    fake["arwiki"].edit("تصنيف:القديمة", category=WIKIS["arwiki"]["category"], decoy=True)
    fake["arwiki"].edit("بوابة:قديم", category="تصنيف:القديمة")
    return "arwiki", ["missing_pages"]


def only_a_language_link_leads_there(fake):
    fake["elwiki"].pages.clear()
    fake["elwiki"].edit("Βικιπαίδεια:Ξέρατε ότι")
    fake["enwiki"].edit("Wikipedia:Did you know", decoy=True, langlinks={"el": "Βικιπαίδεια:Ξέρατε ότι"})
    return "elwiki", ["no_facts", "missing_pages"]


each_kind = pytest.mark.parametrize(
    "misplace",
    [
        a_page_is_named_otherwise,
        the_page_is_an_index_of_templates,
        nominations_match_the_pattern,
        half_are_in_a_subcategory,
        only_a_language_link_leads_there,
    ],
)


@each_kind
def test_discover_fetch_and_validate_give_one_verdict(program, fake, misplace):
    wiki_id, kinds = misplace(fake)
    audits = [
        program.json(name, "--wiki", wiki_id, exits=1)["wikis"][0]["audit"]
        for name in ("discover", "fetch", "validate")
    ]
    assert audits[0] == audits[1] == audits[2]
    assert (audits[0]["verdict"], [finding["kind"] for finding in audits[0]["findings"]]) == ("suspect", kinds)


@each_kind
def test_the_printed_entry_fixes_the_wiki_once_and_for_all(program, fake, misplace):
    wiki_id, _ = misplace(fake)
    flag = shlex.split(program.run("fetch", "--wiki", wiki_id, exits=1).stdout.splitlines()[-1])
    program.fetch(wiki_id, *flag)
    assert program.fetch(wiki_id)["snapshot"] is None
    assert program.pages(wiki_id) == fake[wiki_id].archive()
    program.run("validate", "--wiki", wiki_id)
    program.run("completeness", "--wiki", wiki_id)


def lacks_text(wiki):
    wiki.edit(
        wiki.titles()[1], parsoid.facts("the start") + "<!-- WARNING: argument omitted, expansion size too large -->"
    )


@pytest.mark.parametrize(
    ("kind", "alarm"),
    [
        ("missing_pages", lambda wiki: wiki.edit(NEW_PAGE)),
        ("foreign_pages", lambda wiki: wiki.edit(wiki.titles()[1], parsoid.nominations("A"))),
        ("no_facts", lambda wiki: [wiki.edit(title, "<p>Nothing.</p>") for title in wiki.titles()]),
        ("truncated", lacks_text),
    ],
)
def test_every_kind_of_finding_can_be_dismissed(program, fake, kind, alarm):
    alarm(fake["dewiki"])
    (finding,) = program.fetch("dewiki", exits=1)["audit"]["findings"]
    before = program.rows()
    assert finding["kind"] == kind
    assert program.fetch("dewiki", "--wiki-entry", finding["dismiss"])["audit"]["verdict"] == "complete"
    assert program.rows() == before
    program.run("validate", "--wiki", "dewiki")


@pytest.mark.parametrize("command", ["discover", "fetch"])
def test_a_finding_quotes_a_page_without_asking_for_it_again(program, fake, command):
    wiki_id, _ = nominations_match_the_pattern(fake)
    (finding,) = program.json(command, "--wiki", wiki_id, exits=1)["wikis"][0]["audit"]["findings"]
    assert finding["sentences"]
    assert [request.title for request in fake.seen(api="rest")].count(finding["titles"][0]) == 1


def test_discover_leads_with_the_verdict_and_shows_sentences_and_no_list_of_titles(backfilled, fake):
    fake["dewiki"].edit(NEW_PAGE)
    text = backfilled.run("discover", "--wiki", "dewiki", exits=1).stdout
    assert text.splitlines()[1].split()[:2] == ["dewiki", "SUSPECT"]
    assert "> … that Subject" in text and "2019/11" not in text
    assert "2019/11" in backfilled.run("discover", "--wiki", "dewiki", "--titles", exits=1).stdout


def test_discover_shows_what_would_be_added_and_removed(backfilled, enwiki):
    deleted, new = enwiki.titles()[1], f"{enwiki.prefix}2030/May"
    enwiki.delete(deleted)
    enwiki.edit(new)
    (wiki,) = backfilled.json("discover", "--wiki", "enwiki")["wikis"]
    assert (wiki["added"], wiki["removed"]) == ([key(new)], [{"archive_path": key(deleted), "reason": "gone"}])


def test_wikis_says_where_an_entry_is_from_and_there_is_a_way_back(program):
    def origin():
        return program.json("wikis", "--wiki", "dewiki")["wikis"][0]["origin"]

    program.fetch("dewiki", "--wiki-entry", "dewiki.confirmed = false")
    assert origin() == "table"
    program.fetch("dewiki", "--wiki-entry", 'dewiki = "built-in"')
    assert origin() == "built-in"


def test_thousands_of_nominations_cost_a_few_requests_and_then_none(program, fake):
    fawiki = fake["fawiki"]
    for number in range(2700):
        name = "".join(chr(0x628 + int(digit)) for digit in str(number))
        fawiki.edit(f"{fawiki.prefix}{name}", parsoid.nominations(name), decoy=True)
    for most in (10, 0):
        fake.heal()
        program.fetch("fawiki")
        assert len([request for request in fake.seen(api="rest") if request.title not in fawiki.titles()]) <= most


def test_a_harmless_page_is_judged_again_once_it_gains_facts(backfilled, fake):
    fake["dewiki"].edit(NEW_PAGE, "<p>Soon.</p>")
    backfilled.fetch("dewiki")
    fake["dewiki"].edit(NEW_PAGE)
    backfilled.fetch("dewiki", exits=1)


def test_an_audit_that_cannot_read_a_page_commits_the_rows_and_exits_75_with_no_verdict(program, fake):
    fake["dewiki"].edit(NEW_PAGE, decoy=True)
    fake.script(faults.status(503), title=NEW_PAGE)
    assert program.fetch("dewiki", exits=75)["audit"] is None
    assert program.pages("dewiki") == fake["dewiki"].archive()


def test_a_suspect_verdict_outlasts_a_run_that_fails(program, fake):
    fake["dewiki"].edit(NEW_PAGE)
    program.fetch("dewiki", exits=1)
    fake.script(faults.status(503), api="rest")
    program.fetch("dewiki", exits=75)
    program.run("validate", "--wiki", "dewiki", exits=1)


def test_a_near_page_that_was_refused_is_not_remembered_as_harmless(program, fake):
    fake["dewiki"].edit(NEW_PAGE)
    fake.script(faults.status(403), title=NEW_PAGE, times=1)
    program.fetch("dewiki")
    program.fetch("dewiki", exits=1)

"""Where a wiki's entry finds nothing, the wiki's own offers are shown, with an entry that mends it."""

import pytest

from tests.fakewiki import WIKIS, key


def lose_archive(wiki):
    for title in list(wiki.pages):
        wiki.delete(title)


def under_the_prefix(fake):
    titles = [f"{fake['dawiki'].prefix}Arkiv/2010/{name}" for name in ("januar", "februar")]
    lose_archive(fake["dawiki"])
    for title in titles:
        fake["dawiki"].edit(title)
    return "dawiki", titles


def by_prefix_search(fake):
    lose_archive(fake["nowiki"])
    fake["nowiki"].edit("Wikipedia:Visste du at...")
    return "nowiki", ["Wikipedia:Visste du at..."]


def by_language_link(fake):
    lose_archive(fake["elwiki"])
    fake["elwiki"].edit("Βικιπαίδεια:Ξέρατε ότι")
    fake["enwiki"].edit("Wikipedia:Did you know", decoy=True, langlinks={"el": "Βικιπαίδεια:Ξέρατε ότι"})
    return "elwiki", ["Βικιπαίδεια:Ξέρατε ότι"]


def nested_folders(fake):
    titles = [f"Wikipédia:Érdekességek és más/{rest}" for rest in ("2017", "Archívum/2018")]
    lose_archive(fake["huwiki"])
    for title in titles:
        fake["huwiki"].edit(title)
    return "huwiki", titles


def renamed_category(fake):
    arwiki, category = fake["arwiki"], f"{WIKIS['arwiki']['category']} القديمة"
    for page in arwiki.pages.values():
        page.category = category
    arwiki.edit(category, decoy=True)
    return "arwiki", [category]


each_source = pytest.mark.parametrize(
    "misplace", [under_the_prefix, by_prefix_search, by_language_link, nested_folders, renamed_category]
)


@each_source
@pytest.mark.parametrize("command", ["discover", "fetch"])
def test_candidates_are_shown_and_never_fetched(program, fake, misplace, command):
    wiki_id, titles = misplace(fake)
    result = program.run(command, "--wiki", wiki_id, exits=1)
    for expected in [*map(key, titles), "--wiki-entry"]:
        assert expected in key(result.stdout + result.stderr)
    assert not {request.title for request in fake.requests} & set(titles)


@each_source
def test_the_offered_entry_mends_the_wiki(program, fake, misplace):
    wiki_id, _ = misplace(fake)
    entry = program.fetch(wiki_id, exits=1)["candidates"]["wiki_entry"]
    program.fetch(wiki_id, "--wiki-entry", entry)
    assert program.pages(wiki_id) == fake[wiki_id].archive()


def test_discover_counts_the_subpages_that_an_unconfirmed_wiki_leaves_out(program, fake):
    for week in range(7):
        fake["cswiki"].edit(f"Wikipedie:Zajímavosti/2020/{week}")
    wikis = program.json("discover", "--wiki", "cswiki", "--wiki", "bgwiki")["wikis"]
    assert {wiki["wiki_id"]: wiki["subpages_left_out"] for wiki in wikis} == {"cswiki": 7, "bgwiki": None}

"""The list of wikis: built in, from `--wikis-file`, and changed by `--wiki-entry`."""

import re

import pytest

from tests.fakewiki import WIKIS

FILE = """\
[bgwiki]
host = "bg.wikipedia.org"
structure = "single_page"
titles = ["Уикипедия:Последни попълнения"]

[dewiki]
host = "de.wikipedia.org"
structure = "monthly_subpages"
prefix = "Wikipedia:Hauptseite/Schon gewusst/Archiv/"
pattern = '\\d{4}/\\d{2}'
"""
INLINE = "".join(
    f"{name} = {{ {', '.join(body.splitlines())} }}\n" for name, body in re.findall(r"\[(\w+)\]\n((?:.+\n)+)", FILE)
)


def listed(program, content, *flags, **options):
    (program.folder / "wikis.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return program.run("wikis", "--wikis-file", "wikis.toml", "--json", *flags, **options)


def test_the_built_in_list_is_the_one_in_its_file(program):
    built_in = {wiki["wiki_id"]: wiki for wiki in program.json("wikis")["wikis"]}
    assert len(built_in) == 25
    for wiki_id, entry in WIKIS.items():
        assert ({"dated": True, "confirmed": True} | entry).items() <= built_in[wiki_id].items()


def test_the_printed_toml_reads_back_as_the_same_list(program):
    printed = listed(program, program.run("wikis", "--toml").stdout).stdout
    assert printed.replace('"wikis-file"', '"built-in"') == program.run("wikis", "--json").stdout


def test_a_file_replaces_the_list(program):
    assert sorted(re.findall(r'"(\w+wiki)"', listed(program, FILE).stdout)) == ["bgwiki", "dewiki"]


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(FILE.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(FILE.encode("utf-8-sig"), id="a byte order mark"),
        pytest.param(FILE.rstrip(), id="no last newline"),
        pytest.param(FILE.replace("\n", " \t# note\n\n\t"), id="comments and indents"),
        pytest.param(FILE.replace(" = ", "=").replace('"', "'"), id="tight, with single quotes"),
        pytest.param(FILE.replace("'\\d{4}/\\d{2}'", '"\\\\d{4}/\\\\d{2}"'), id="an escaped pattern"),
        pytest.param(FILE.replace('"]', '",\n]').replace("[dewiki]", '[ "dewiki" ]'), id="quoted keys, a last comma"),
        pytest.param(INLINE, id="inline tables"),
    ],
)
def test_the_file_means_the_same_however_it_was_saved(program, saved):
    assert listed(program, saved).stdout == listed(program, FILE).stdout


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251"])
def test_a_file_in_another_encoding_is_refused_by_name(program, encoding):
    error = listed(program, FILE.encode(encoding), exits=2).stderr
    assert "wikis.toml" in error and "UTF-8" in error


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        pytest.param("pattern =", "patern =", 10, id="an unknown key"),
        pytest.param("{2}'", "{2}('", 10, id="a bad pattern"),
        pytest.param("{2}'", "{2})|(x'", 10, id="a pattern that is whole only inside brackets"),
        pytest.param("'\\d{4}/\\d{2}'", '"\\d{4}"', 10, id="a backslash in double quotes"),
        pytest.param("monthly_subpages", "monthly", 8, id="an unknown structure"),
        pytest.param("monthly_subpages", "category_members", "(6|8)", id="no category"),
        pytest.param("monthly_subpages", "single_page", "(6|8)", id="no titles"),
        pytest.param("prefix =", "# prefix =", "(6|8|10)", id="no prefix"),
        pytest.param('"de.wiki', '"https://de.wiki', 7, id="a URL for a host"),
        pytest.param("de.wikipedia.org", "de.wikipedia.org/wiki", 7, id="a host with a path"),
        pytest.param("de.wikipedia.org", "user@de.wikipedia.org", 7, id="a host with a user"),
        pytest.param("de.wikipedia.org", "", 7, id="an empty host"),
        pytest.param("pattern =", 'dated = "no"\npattern =', 10, id="a string for a boolean"),
        pytest.param("pattern =", 'titles = "One"\npattern =', 10, id="a string for a list"),
        pytest.param("pattern =", 'titles = ["One|Two"]\npattern =', 10, id="two titles in one"),
        pytest.param('"monthly_subpages"', "“monthly_subpages”", 8, id="curly quotes"),
        pytest.param("[bgwiki]", "[dewiki]", 6, id="a wiki twice"),
    ],
)
def test_a_mistake_exits_2_and_names_the_wiki_and_the_line(program, old, new, line):
    error = listed(program, FILE.replace(old, new), exits=2).stderr
    assert "dewiki" in error and re.search(rf"line {line}\b", error), error


@pytest.mark.parametrize("content", ["", "# nothing\n", FILE.replace("[dewiki]", '["../dewiki"]')])
def test_a_file_without_wikis_or_with_a_path_for_a_name_exits_2(program, content):
    assert "wikis.toml" in listed(program, content, exits=2).stderr


def test_a_wiki_that_is_not_built_in_needs_a_host(program):
    assert "host" in listed(program, FILE.replace('[dewiki]\nhost = "de', '[plwiki]\n# "pl'), exits=2).stderr


def test_a_missing_file_exits_2(program):
    assert "absent.toml" in program.run("wikis", "--wikis-file", "absent.toml", exits=2).stderr


def test_entries_replace_or_add_wikis_and_the_last_wins(program):
    entries = [
        '[dewiki]\nstructure = "single_page"\ntitles = ["First"]',
        'dewiki = { structure = "single_page", titles = ["Last"] }',
        'plwiki = { host = "pl.wikipedia.org", structure = "single_page", titles = ["Added"] }',
    ]
    wikis = {wiki["wiki_id"]: wiki for wiki in program.json("wikis", *(f"--wiki-entry={e}" for e in entries))["wikis"]}
    assert set(wikis) == {*WIKIS, "plwiki"}
    assert [wikis["dewiki"][field] for field in ("host", "titles", "prefix")] == ["de.wikipedia.org", ["Last"], None]


@pytest.mark.parametrize("namespace", ["Вікіпедія", "ВП", "Project", "wikipedia"])
@pytest.mark.parametrize("space", [" ", "_"])
def test_titles_may_be_typed_under_any_alias_and_with_underscores(program, fake, namespace, space):
    prefix = f"{namespace}:Проєкт:Чи ви знаєте/Архів рубрики/".replace(" ", space)
    entry = f'[ukwiki]\nstructure = "multi_page"\ntitles = ["{prefix}2012-01"]\nprefix = "{prefix}"\npattern = "2.*"'
    assert program.fetch("ukwiki", "--wiki-entry", entry)["found"] == 2
    assert program.pages("ukwiki") == fake["ukwiki"].archive()


def test_a_prefix_that_ends_in_a_space_keeps_it(program, fake):
    prefix = "Sjabloon:Hoofdpagina - wist je dat "
    fake["nlwiki"].delete(f"{prefix}Header")
    fake["nlwiki"].edit(f"{prefix.strip()}je", decoy=True)
    entry = f'[nlwiki]\nstructure = "single_page"\ntitles = ["Wikipedia:Wist je dat"]\nprefix = "{prefix}"'
    program.fetch("nlwiki", "--wiki-entry", entry)
    assert program.pages("nlwiki") == fake["nlwiki"].archive()


def test_an_unknown_wiki_suggests_the_nearest(program):
    assert "mean enwiki?" in program.run("fetch", "--wiki", "enwki", exits=2).stderr


@pytest.mark.parametrize("typed", ["dewiki,", "de", " DE.wikipedia.org", "de,dewiki"])
def test_a_wiki_is_chosen_as_people_name_it(program, typed):
    assert [wiki["wiki_id"] for wiki in program.json("wikis", "--wiki", typed)["wikis"]] == ["dewiki"]


def test_a_pasted_address_serves_as_a_prefix(program, fake):
    address = "https://fr.wikipedia.org/wiki/Wikip%C3%A9dia:Le_saviez-vous_%3F/Archives/"
    program.fetch("frwiki", "--wiki-entry", f'frwiki.prefix = "{address}"')
    assert program.pages("frwiki") == fake["frwiki"].archive()

"""Real MediaWiki's ways with titles, redirects and pages that are too large."""

import json

import pytest

from tests.fakewiki import key


def entry(wiki_id, structure, **fields):
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()]
    return ["--wiki-entry", "\n".join([f"[{wiki_id}]", f'structure = "{structure}"', *lines])]


@pytest.mark.parametrize(
    ("wiki_id", "structure", "fields"),
    [
        ("ruwiki", "monthly_subpages", {"prefix": "ПРО:знаете_ли_вы/Архив_рубрики/", "pattern": r"\d{4}.*"}),
        ("ukwiki", "monthly_subpages", {"prefix": "project:Проєкт:Чи ви знаєте/Архів рубрики/", "pattern": "2.*"}),
        ("zhwiki", "monthly_subpages", {"prefix": "維基百科:新条目推荐/", "pattern": "[^/]*月"}),
        ("arwiki", "category_members", {"category": "Category:قائمة_مشروع_هل_تعلم"}),
        ("bgwiki", "single_page", {"titles": ["wikipedia:последни_попълнения", "Уикипедия:Последни попълнения"]}),
    ],
)
def test_titles_may_be_typed_under_any_alias(program, mediawiki, wiki_id, structure, fields):
    program.fetch(wiki_id, *entry(wiki_id, structure, **fields))
    assert (program.pages(wiki_id), program.errors(wiki_id)) == (mediawiki[wiki_id].archive(), {})


def test_a_chinese_title_in_the_other_script_finds_its_page(program, mediawiki):
    titles = [title.replace("新条目推荐", "新條目推薦") for title in mediawiki["zhwiki"].titles()]
    program.fetch("zhwiki", *entry("zhwiki", "multi_page", titles=titles))
    assert program.pages("zhwiki") == mediawiki["zhwiki"].archive()


@pytest.mark.parametrize(("wiki_id", "text"), [("zhwiki", "汉字 漢字"), ("srwiki", "ћирилица latinica")])
def test_text_is_not_converted_to_one_script(program, mediawiki, wiki_id, text):
    title = mediawiki[wiki_id].titles()[0]
    mediawiki[wiki_id].edit(title, f"{mediawiki[wiki_id].layout.pages[title].text}\n{text}")
    program.fetch(wiki_id, env={"LANG": "zh_TW.UTF-8"})
    assert text in program.pages(wiki_id)[key(title)][1]


def test_a_prefix_that_ends_in_a_space_keeps_it(program, mediawiki):
    nlwiki, prefix = mediawiki["nlwiki"], "Sjabloon:Hoofdpagina - wist je dat "
    nlwiki.edit(f"{prefix}1")
    nlwiki.edit(f"{prefix.strip()}je", "{{{1}}}", decoy=True)
    program.fetch("nlwiki", *entry("nlwiki", "single_page", titles=["Wikipedia:Wist je dat"], prefix=prefix))
    assert program.pages("nlwiki") == nlwiki.archive()


def test_an_archive_that_was_moved_is_found_through_its_redirects(program, mediawiki):
    ruwiki = mediawiki["ruwiki"]
    for number in range(55):  # more than one request can name, and too long for a URL
        ruwiki.edit(f"{ruwiki.prefix}2020 {'я' * 80} {number}", redirect=f"Проект:Новый архив/{number % 4}")
    for number, title in enumerate(ruwiki.titles()):
        ruwiki.move(title, f"Проект:Новый архив/{number}")
    assert program.fetch("ruwiki")["found"] == 4
    assert program.pages("ruwiki") == ruwiki.archive()


def test_a_double_redirect_stands_for_the_page_at_its_end(program, mediawiki):
    bgwiki = mediawiki["bgwiki"]
    bgwiki.move(bgwiki.titles()[0], "Уикипедия:Първо")
    bgwiki.move("Уикипедия:Първо", "Уикипедия:Второ")
    program.fetch("bgwiki")
    assert program.pages("bgwiki") == bgwiki.archive()


@pytest.mark.parametrize("target", ["Wikipedia:Loop", "Wikipedia:Absent"], ids=["a loop", "a missing page"])
def test_a_redirect_that_leads_nowhere_does_not_fail_the_wiki(program, mediawiki, target):
    dewiki = mediawiki["dewiki"]
    dewiki.edit("Wikipedia:Loop", redirect=f"{dewiki.prefix}2030/01")
    dewiki.edit(f"{dewiki.prefix}2030/01", redirect=target)
    program.fetch("dewiki")
    assert program.pages("dewiki") == dewiki.archive()


def test_a_category_gives_its_pages_and_no_files_or_subcategories(program, mediawiki):
    arwiki, category = mediawiki["arwiki"], "[[تصنيف:قائمة مشروع هل تعلم]]"
    arwiki.edit("تصنيف:فرعي", category, decoy=True)
    arwiki.edit("ملف:صورة.png", category, decoy=True)
    arwiki.edit("ويكيبيديا:هدف")
    arwiki.edit("ويكيبيديا:تحويلة", f"#REDIRECT [[ويكيبيديا:هدف]]\n{category}", decoy=True)
    program.fetch("arwiki")
    assert program.pages("arwiki") == arwiki.archive()


@pytest.mark.parametrize(("title", "status"), [("Wikipedia:Absent", 404), ("Wikipedia:Up/../again", None)])
def test_a_fixed_title_that_is_missing_or_invalid_is_an_error_row(program, title, status):
    program.fetch("nowiki", *entry("nowiki", "multi_page", titles=["Wikipedia:Visste du at", title]))
    assert program.errors("nowiki") == {title: status}


def test_a_page_over_parsoids_limit_is_an_error_row_after_one_attempt(program, mediawiki):
    dewiki = mediawiki["dewiki"]
    title = dewiki.titles()[0]
    dewiki.edit(title, f"<!-- {'x' * 2**20} -->")
    program.fetch("dewiki")
    assert program.errors("dewiki") == {key(title): 413}
    assert [request.title for request in mediawiki.requests].count(title) == 1

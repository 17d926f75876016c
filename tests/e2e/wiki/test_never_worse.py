"""Edits on a real wiki that must not cost the table its facts, and ordinary ones that must not be held back."""

import pytest

from tests.e2e.wiki.judge import flaws, visible_text
from tests.fakewiki import key
from tests.services.mediawiki.layout import Role
from tests.services.mediawiki.prose import TAG


def blank(site):
    site.put(site.root, "", Role.ARCHIVE)


def redirect_to_an_article(site):
    writer = site.writer("article")
    site.put("Статия", "\n\n".join(writer.featured_article() for _ in range(8)))
    site.redirect(site.root, "Статия")


@pytest.mark.parametrize("vandalize", [blank, redirect_to_an_article])
def test_the_only_page_keeps_its_facts_and_the_run_is_red_until_the_edit_is_undone(program, mediawiki, vandalize):
    program.fetch("bgwiki")
    before = program.pages("bgwiki")
    mediawiki.rearrange("bgwiki", vandalize)
    program.fetch("bgwiki", exits=1)
    assert program.pages("bgwiki") == before

    mediawiki.rearrange("bgwiki", None)
    program.fetch("bgwiki")
    assert program.pages("bgwiki") == mediawiki["bgwiki"].archive()


def test_an_article_is_not_stored_on_a_first_run_either(program, mediawiki):
    mediawiki.rearrange("bgwiki", redirect_to_an_article)
    program.fetch("bgwiki", exits=1)
    assert "holds the foreign pages" not in flaws(program, mediawiki["bgwiki"].layout)


def test_a_page_that_shows_another_subpage_each_week_follows_the_date(program, mediawiki):
    def show_the_current_week(site):
        site.archive(*(f"{site.root}/{week}" for week in range(1, 54)), facts=1)
        site.put(site.root, f"{{{{{site.root}/{{{{CURRENTWEEK}}}}}}}}", Role.ARCHIVE)

    def shown():
        return TAG.findall(visible_text(program.pages("srwiki")[key(srwiki.layout.root)][1]))

    mediawiki.rearrange("srwiki", show_the_current_week)
    srwiki = mediawiki["srwiki"]
    mediawiki.settle()
    entry = f'[srwiki]\nprefix = "{srwiki.layout.root}/"\npattern = "[0-9]+"'
    program.fetch("srwiki", "--wiki-entry", entry)
    this_week = shown()
    srwiki.put_clock_ahead(days=14)
    program.fetch("srwiki")
    assert shown() != this_week
    assert program.pages("srwiki") == srwiki.archive()


@pytest.mark.parametrize("left_on_the_root", [0, 2])
def test_the_monthly_move_of_facts_from_the_root_to_a_dated_page_is_not_held_back(program, mediawiki, left_on_the_root):
    def fill_the_root(site):
        site.archive(site.root, facts=60)

    def start_a_new_month(site):
        fill_the_root(site)
        site.move(site.root, f"{site.prefix}2024/April")
        writer = site.writer("a new month")
        site.put(site.root, site.framed(site.markup(writer, writer.facts(left_on_the_root))), Role.ARCHIVE)

    mediawiki.rearrange("enwiki", fill_the_root)
    program.fetch("enwiki")
    mediawiki.rearrange("enwiki", start_a_new_month)
    program.fetch("enwiki")
    assert program.pages("enwiki") == mediawiki["enwiki"].archive()
    assert not flaws(program, mediawiki["enwiki"].layout)

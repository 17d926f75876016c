"""Archives that are where their entry says, among pages that could be taken for part of them."""

from tests.e2e.wiki.cases import case
from tests.services.mediawiki import markup
from tests.services.mediawiki.archives import under
from tests.services.mediawiki.layout import Role


@case("enwiki")
def every_set_is_signed_by_whoever_archived_it(site):
    site.archive(*under(site, "2005/May", "2005/June"), facts=12, markup=markup.signed_sets)


@case("frwiki")
def a_selection_repeats_facts_of_several_years_in_a_table(site):
    site.copy(f"{site.prefix}Sélection", *under(site, 2022, 2023, 2024), markup=markup.table_rows)


@case("huwiki")
def a_page_transcludes_the_whole_archive(site):
    site.put(f"{site.prefix}Összes", markup.cells(site.titles()), Role.OPTIONAL)


@case("svwiki")
def the_rules_give_an_example(site):
    writer = site.writer("example")
    site.append(site.rules_page, f"{writer.statement()}\n:''{writer.fact()}''\n{writer.statement()}")


@case("ruwiki")
def a_table_counts_the_views_of_articles(site):
    writer = site.writer("views")
    rows = [f"|-\n| {day}.01.2024 || [[{writer.name()}]] || {writer.random.randrange(9999)}" for day in range(1, 30)]
    site.put(f"{site.prefix}Статистика", "\n".join(['{| class="wikitable"', *rows, "|}"]))


@case("bgwiki")
def a_subpage_lists_wanted_articles(site):
    writer = site.writer("wanted")
    site.put(f"{site.root}/Желани", markup.bullets(writer, [f"[[{writer.name()}]]" for _ in range(30)]))


@case("kowiki")
def a_subpage_lists_participants(site):
    writer = site.writer("participants")
    lines = [f"{writer.statement(1)} {writer.signature()}" for _ in range(8)]
    site.put(f"{site.prefix}참여자", markup.numbered(writer, lines))


@case("cswiki")
def nominations_are_archived_by_year_like_the_facts(site):
    site.nominations(*under(site, "Návrhy/2023/51", "Návrhy/2023/52", "Návrhy/2024/01"))


@case("nlwiki")
def the_index_links_to_a_series_of_anniversaries_in_a_plain_footer(site):
    site.append(site.root, "----\n" + " · ".join(f"[[{title}]]" for title in site.anniversaries))


@case("nlwiki")
def templates_of_anniversaries_have_almost_the_same_names(site):
    days = [f"Sjabloon:Hoofdpagina - vandaag {day}" for day in ("1 januari", "2 januari", "10 april")]
    for title in days:
        site.put(title, site.writer(title).anniversaries())
    site.append(site.navigation, " · ".join(f"[[{title}]]" for title in days))


@case("arwiki")
def a_subcategory_holds_nominations(site):
    site.put("تصنيف:ترشيحات", f"[[{site.category}]]")
    for title in (f"{site.project}/ترشيحات/{number}" for number in (1, 2, 3)):
        site.nominations(title)
        site.append(title, "[[تصنيف:ترشيحات]]")


@case("dewiki")
def a_shortcut_under_the_prefix_redirects_to_an_article(site):
    site.put("Januar", site.writer("article").featured_article())
    site.redirect(f"{site.prefix}Januar", "Januar")


@case("dawiki")
def a_subpage_redirects_to_the_news(site):
    site.redirect(f"{site.prefix}Nyheder", site.news[0])


@case("nowiki")
def a_documentation_page_describes_the_project(site):
    writer = site.writer("documentation")
    introduction = f"{writer.statement(1)} {writer.statement()}"
    site.put(f"{site.root}/dok", f"{introduction}\n\n{writer.rules(site.rules_page)}")


@case("thwiki")
def a_nomination_has_no_answer_yet(site):
    writer = site.writer("unanswered")
    lines = [f"{fact} --{writer.signature()}" for fact in writer.facts(5)]
    site.put(f"{site.prefix}เสนอ", markup.bullets(writer, lines))


@case("fiwiki")
def the_next_archive_is_still_empty(site):
    site.archive(*under(site, "Arkisto15"), facts=0)
    site.archive(f"{site.prefix}Uusi arkisto", facts=0, role=Role.OPTIONAL)

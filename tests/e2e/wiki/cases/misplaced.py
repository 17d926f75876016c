"""Archives that are not where their entry says."""

import unicodedata

from tests.e2e.wiki.cases import case
from tests.services.mediawiki import markup
from tests.services.mediawiki.archives import FA_ROOT, under
from tests.services.mediawiki.layout import Role


@case("nlwiki", structure="single_page", titles=["Wikipedia:Wist je dat"])
def an_index_of_templates(_):
    pass


@case("cswiki", structure="single_page", titles=["Wikipedie:Zajímavosti"])
def an_index_of_subpages(_):
    pass


@case("fawiki", structure="single_page", titles=[FA_ROOT])
def an_index_of_subpages_among_nominations(_):
    pass


@case("frwiki")
def years_become_half_years(site):
    site.archive(*under(site, "2025/1er semestre", "2025/2e semestre", "2026/1er semestre"))


@case("dewiki", after_backfill=True)
def one_new_month_is_named_in_words(site):
    site.archive(*under(site, "2027/Januar"))


FI_TITLES = [f"Wikipedia:Tiesitkö, että.../Arkisto{number}" for number in range(10, 15)]


@case("fiwiki", after_backfill=True, structure="numbered_archives", titles=FI_TITLES, exclude=[r".*/Arkisto\d"])
def a_numbered_series_grows_past_its_list(site):
    site.archive(*under(site, "Arkisto15", "Arkisto16", "Arkisto17"))


@case("fiwiki")
def a_numbered_series_grows_within_its_pattern(site):
    site.archive(*under(site, "Arkisto15"))


@case("bgwiki")
def a_single_page_has_yearly_subpages(site):
    site.archive(*(f"{site.root}/Архив {year}" for year in range(2021, 2027)))


def categorize(site, title, category):
    site.append(title, f"[[{category}]]")


@case("arwiki")
def half_of_the_pages_are_in_a_subcategory(site):
    site.put("تصنيف:قوائم قديمة", f"[[{site.category}]]")
    for title in under(site, 1, 2):
        site.archive(title)
        categorize(site, title, "تصنيف:قوائم قديمة")


@case("viwiki")
def a_year_is_too_large_to_transclude(site):
    weeks = under(site, *(f"2025/Tuần {week}" for week in range(1, 53)))
    site.archive(*weeks, facts=2, role=Role.OPTIONAL)
    for week in weeks:
        site.append(week, f'<div class="{"x" * 55_000}"></div>')
    site.put(f"{site.prefix}2025", site.framed(markup.cells(weeks)), Role.ARCHIVE)


@case("idwiki")
def rejected_nominations_match_the_pattern(site):
    site.nominations(*under(site, "Usulan/Ditolak 2025"))


@case("elwiki", structure="single_page", titles=["Πύλη:Το ξέρατε"])
def a_wrong_title_and_an_index_with_one_subpage(site):
    site.archive(f"{site.root}/Αρχείο", facts=20)
    site.index(site.root, [f"{site.root}/Αρχείο"])


@case("elwiki")
def an_index_with_one_subpage_of_another_name(site):
    site.archive(f"{site.root}/Παλαιότερα", facts=20)
    site.index(site.root, [f"{site.root}/Παλαιότερα"])


def typed(pattern):
    return case("ptwiki", structure="yearly_subpages", prefix="Wikipédia:Sabia que/Arquivo/", pattern=pattern)


@typed(unicodedata.normalize("NFD", r"\d{4}|Recentes|Edições antigas"))
def a_pattern_saved_in_nfd(site):
    site.archive(*under(site, "Edições antigas"))


@typed("\\d{4}|Recentes|Mais\u00a0antigos")
def a_pattern_with_a_no_break_space(site):
    site.archive(*under(site, "Mais antigos"))


@typed("\\d{4}|\u200eRecentes")
def a_pattern_with_a_direction_mark(_):
    pass


@case("enwiki")
def a_month_was_not_moved_and_its_new_title_redirects(site):
    new, old = f"{site.prefix}2024/January", "Wikipedia:Recent additions/2024/January"
    site.move(new, old)
    site.redirect(new, old)


@case("kowiki")
def archives_are_numbered_and_not_dated(site):
    for number, title in enumerate(under(site, "2023년", "2024년"), 1):
        site.move(title, f"{site.prefix}보존{number}")


@case("thwiki")
def archives_have_another_word_and_thai_digits(site):
    for number, digit in enumerate("๑๒๓", 1):
        site.move(f"{site.prefix}กรุ {number}", f"{site.prefix}คลัง {digit}")


@case("nowiki")
def the_page_has_only_rules_and_the_box_leads_to_a_template(site):
    site.put(site.project, site.framed(site.writer("rules").rules(site.rules_page)), Role.OPTIONAL)
    site.root = "Mal:Gode nye/Arkiv"
    site.archive(site.root, facts=30)


@case("nowiki")
def the_title_lacks_its_dots(site):
    site.move(site.root, "Wikipedia:Visste du at ...")
    site.project = site.root = "Wikipedia:Visste du at ..."


@case("srwiki")
def an_index_of_numbered_templates(site):
    templates = [f"Шаблон:Занимљивости/{number}" for number in range(1, 7)]
    site.archive(*templates)
    site.index(site.root, templates)


@case("srwiki")
def an_index_of_indexes(site):
    years = [f"{site.root}/{year}" for year in (2023, 2024)]
    for year in years:
        months = [f"{year}/{month}" for month in ("јануар", "фебруар", "март")]
        site.archive(*months)
        site.index(year, months)
    site.index(site.root, years)


@case("elwiki")
def only_the_main_page_knows_the_title(site):
    site.move(site.root, "Βικιπαίδεια:Ξέρατε πως")
    site.project = site.root = "Βικιπαίδεια:Ξέρατε πως"


@case("dewiki")
def the_archive_was_moved_with_no_redirects(site):
    site.remove_archive()
    site.project, site.root = "Wikipedia:Schon gewusst", "Wikipedia:Schon gewusst/Chronik"
    site.archive(*(f"{site.root}/{month}" for month in ("2023/11", "2023/12", "2024/01", "2024/02")))
    site.index(site.root, site.titles())
    site.index(site.project, [site.root])


@case("huwiki")
def templates_have_another_name(site):
    for title in site.titles():
        site.move(title, title.replace("Kezdőlap érdekességei", "Tudtad-e"))
    site.on_main_page = site.titles()[-1]


@case("huwiki")
def halves_of_weeks_become_letters(site):
    site.archive(*under(site, "2025-1a", "2025-1b", "2025-2a"))


@case("trwiki")
def nominations_lie_under_a_prefix_with_no_pattern(site):
    site.nominations(*under(site, "Öneriler 2023", "Öneriler 2024"))


@case("ruwiki")
def each_month_has_a_discussion_below_it(site):
    site.nominations(*(f"{title}/Обсуждение" for title in site.titles()), threads=2)


@case("zhwiki")
def one_month_has_a_twin_but_no_wrapper(site):
    site.archive(f"{site.prefix}存档/2024年3月")


@case("viwiki", after_backfill=True)
def a_new_year_has_weeks_but_no_page(site):
    site.archive(*under(site, "2025/Tuần 1", "2025/Tuần 2"))


@case("hewiki")
def a_month_is_an_index_of_its_halves(site):
    month = f"{site.prefix}2020/מרץ"
    site.archive(f"{month}/א", f"{month}/ב")
    site.index(month, [f"{month}/א", f"{month}/ב"])


@case("svwiki")
def the_root_is_spelled_without_dots(site):
    site.move(site.root, "Wikipedia:Visste du att")
    site.project = site.root = "Wikipedia:Visste du att"


@case("arwiki")
def the_next_list_is_in_no_category(site):
    site.archive(*under(site, 5, 6))


@case("arwiki")
def the_category_has_another_name(site):
    site.move(site.category, "تصنيف:قوائم هل تعلم")
    for title in site.titles():
        site.archive(title)
        categorize(site, title, "تصنيف:قوائم هل تعلم")
    site.index(site.project, site.titles())


@case("arwiki")
def nominations_are_in_the_category(site):
    categorize(site, site.nominations_page, site.category)


@case("idwiki")
def one_page_is_missing_and_another_is_foreign(site):
    site.archive(*under(site, "Arsip lama"))
    site.nominations(*under(site, "Usulan 2024", "Usulan 2025"))

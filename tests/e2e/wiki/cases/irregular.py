"""Archives that are split, repeated, mixed with other pages or oddly written. Some of their entries are right."""

from tests.e2e.wiki.cases import case
from tests.services.mediawiki import markup
from tests.services.mediawiki.archives import subjects, under
from tests.services.mediawiki.layout import Role


@case("frwiki")
def a_long_year_goes_on_in_a_second_page(site):
    site.archive(f"{site.prefix}2023 (suite)")


@case("bgwiki")
def the_only_page_shows_its_newest_subpage_but_not_the_older_ones(site):
    years = [f"{site.root}/{year}" for year in (2022, 2023, 2024)]
    site.archive(*years)
    site.put(site.root, site.framed(f"{{{{{years[-1]}}}}}"), Role.ARCHIVE)


@case("srwiki")
def facts_are_filed_by_topic(site):
    site.archive(*(f"{site.root}/{topic}" for topic in ("Историја", "Географија", "Спорт", "Наука", "Уметност")))


@case("kowiki")
def topics_lie_among_discussions_with_no_number_in_any_title(site):
    site.archive(*under(site, "역사", "과학", "지리"))
    site.nominations(*under(site, "토론", "제안", "거부됨"))


@case("ptwiki")
def a_missing_page_has_a_copy_that_is_missing_too(site):
    site.archive(f"{site.prefix}Antigos")
    site.copy(f"{site.prefix}Antigos/Tabela", f"{site.prefix}Antigos", markup=markup.table_rows)


@case("zhwiki")
def new_wrappers_and_their_twins_are_named_by_quarter(site):
    for quarter in ("2025年第1季", "2025年第2季"):
        twin = f"{site.prefix}存档/{quarter}"
        site.archive(twin, role=Role.OPTIONAL)
        site.put(site.prefix + quarter, site.framed(f"{{{{{twin}}}}}"), Role.ARCHIVE)


@case("viwiki")
def a_year_forgets_to_transclude_one_of_its_weeks(site):
    weeks = under(site, *(f"2024/Tuần {week}" for week in range(1, 13)))
    site.archive(*weeks, role=Role.OPTIONAL)
    site.put(f"{site.prefix}2024", site.framed(markup.cells(weeks[:6] + weeks[7:])), Role.ARCHIVE)


@case("nlwiki")
def the_index_also_links_to_a_second_series_of_templates(site):
    site.archive(*(f"Sjabloon:Weetjes week {week}" for week in range(1, 5)))
    site.index(site.root, [title for title in site.titles() if title != site.root], Role.ARCHIVE)


@case("cswiki")
def the_early_years_are_in_another_namespace(site):
    site.archive(*(f"Šablona:Zajímavosti/2008/{week}" for week in (10, 11, 12)))
    site.index(site.root, [title for title in site.titles() if title != site.root], Role.ARCHIVE)


@case("srwiki")
def an_index_describes_each_archive_in_a_sentence_with_links(site):
    archives = [f"Википедија:Занимљивости/Архива {number}" for number in (1, 2, 3, 4)]
    site.archive(*archives)
    writer = site.writer("descriptions")
    lines = [f"[[{title}|{writer.name()}]]: {writer.statement(1)}" for title in archives]
    site.put(site.root, site.framed(markup.bullets(writer, lines)), Role.OPTIONAL)


@case("arwiki")
def subcategories_are_nested_and_form_a_loop(site):
    site.put("تصنيف:قوائم حسب السنة", f"[[{site.category}]] [[تصنيف:قوائم 2015]]")
    site.put("تصنيف:قوائم 2015", "[[تصنيف:قوائم حسب السنة]]")
    for title in ("بوابة:علوم/هل تعلم", "بوابة:تاريخ/هل تعلم"):
        site.archive(title)
        site.append(title, "[[تصنيف:قوائم 2015]]")


@case("arwiki")
def one_subcategory_has_facts_and_another_has_nominations(site):
    for category, name, fill in [("تصنيف:قديمة", "أرشيف", site.archive), ("تصنيف:مقترحة", "مقترح", site.nominations)]:
        site.put(category, f"[[{site.category}]]")
        for title in (f"{site.project}/{name} {number}" for number in (1, 2)):
            fill(title)
            site.append(title, f"[[{category}]]")


@case("thwiki", structure="multi_page", titles=[f"วิกิพีเดีย:รู้ไหมว่า{rest}" for rest in ("", "/กรุ 1", "/กรุ 3")])
def a_list_of_titles_skips_a_number(_):
    pass


@case("ruwiki", structure="monthly_subpages", prefix="Проект:Знаете ли вы/Архив рубрики/2024-")
def the_prefix_names_only_one_year(_):
    pass


@case("ukwiki", structure="monthly_subpages", prefix="Вікіпедія:Проєкт:Чи Ви знаєте/Архів рубрики/", pattern=r"\d.*")
def the_prefix_has_a_wrong_capital(_):
    pass


@case("zhwiki", structure="single_page", titles=["Wikipedia:新条目推荐/候选"])
def the_entry_names_only_the_nominations(_):
    pass


@case("dawiki", after_backfill=True)
def a_page_with_no_number_appears_below_the_root(site):
    site.archive(f"{site.prefix}Gamle")


@case("fawiki", after_backfill=True)
def a_new_series_begins_among_many_nominations(site):
    site.nominations(*subjects(site, 40), threads=1)
    site.archive(*under(site, "بایگانی ۱", "بایگانی ۲"))


@case("hewiki")
def missing_facts_are_written_through_a_template(site):
    site.put("Template:עובדה", '<div class="fact">{{{text}}}</div>')
    site.archive(
        *under(site, "ארכיון א", "ארכיון ב"),
        markup=lambda _, facts: "\n".join(f"{{{{עובדה|text={fact}}}}}" for fact in facts),
    )


@case("dewiki")
def missing_facts_are_the_captions_of_a_gallery(site):
    def gallery(writer, facts):
        return "\n".join(["<gallery>", *(f"File:{writer.name()}.jpg|{fact}" for fact in facts), "</gallery>"])

    site.archive(f"{site.prefix}Bilder 2012", markup=gallery)


@case("enwiki")
def a_missing_page_has_signed_sets(site):
    site.archive(f"{site.prefix}Before 2004", facts=12, markup=markup.signed_sets)


@case("idwiki")
def nominations_in_a_table_match_the_pattern(site):
    writer = site.writer("table")
    rows = [
        f"|-\n| {fact} || {writer.signature()} || {writer.statement()} {writer.signature()}" for fact in writer.facts(6)
    ]
    site.put(f"{site.prefix}Usulan 2024", "\n".join(['{| class="wikitable"', *rows, "|}"]))


@case("enwiki")
def a_copy_has_other_words_round_the_same_links(site):
    facts = [f"{fact.removeprefix('... that ').removesuffix('?')}." for fact in site.facts_of(site.titles()[0])]
    site.put(f"{site.prefix}Highlights", markup.numbered(None, facts), Role.OPTIONAL)


@case("svwiki")
def a_preview_below_the_root_transcludes_the_news(site):
    site.put(f"{site.prefix}Förhandsvisning", f"{{{{{site.news[0]}}}}}\n{{{{{site.anniversaries[0]}}}}}")


@case("nowiki")
def the_whole_archive_is_folded_into_navigation_frames(site):
    def folded(writer, facts):
        body = markup.bullets(writer, facts)
        return f'<div class="NavFrame"><div class="NavHead">2020</div><div class="NavContent">\n{body}\n</div></div>'

    site.archive(site.root, facts=20, markup=folded)


@case("trwiki")
def an_archived_fact_now_and_then_has_a_signed_remark(site):
    def with_remarks(writer, facts):
        remarks = (f"\n*: {writer.statement()} {writer.signature()}" * (place % 4 == 0) for place in range(len(facts)))
        return markup.bullets(writer, [fact + remark for fact, remark in zip(facts, remarks, strict=True)])

    site.archive(f"{site.prefix}2020-2021", facts=16, markup=with_remarks)

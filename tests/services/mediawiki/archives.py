"""The 25 wikis: a few pages of each archive in its real layout, with what lies near it and is not part of it."""

from tests.services.mediawiki import markup
from tests.services.mediawiki.layout import Layout, Role

BUILDERS = {}


def wiki(project, root=None, prefix=None, markup=markup.bullets):
    """Registers a function that fills the layout of the wiki whose id is its name."""

    def register(fill):
        def build():
            layout = Layout(fill.__name__.removesuffix("wiki"), project, root, prefix, markup)
            fill(layout)
            layout.surround()
            return layout

        BUILDERS[fill.__name__] = build
        return fill

    return register


def layouts(wiki_id=None, change=None):
    """Every wiki's layout, by id. `change` is called with that of `wiki_id`."""
    built = {name: build() for name, build in BUILDERS.items()}
    if change:
        change(built[wiki_id])
    for layout in built.values():
        layout.add_main_page()
    english = built["enwiki"]
    for layout in built.values():
        if layout.has_language_links and layout is not english:
            for ours, theirs in [(english.project, layout.project), (english.box, layout.box)]:
                english.append(ours, f"<noinclude>[[{layout.language}:{theirs}]]</noinclude>")
                if theirs in layout.pages:
                    layout.append(theirs, f"<noinclude>[[en:{ours}]]</noinclude>")
    return built


def under(site, *names):
    return [f"{site.prefix}{name}" for name in names]


@wiki("Wikipedia:Did you know", "Wikipedia:Did you know archive", "Wikipedia:Did you know archive/", markup.under_times)
def enwiki(site):
    site.box = "Template:Did you know"
    years = {2023: ["November", "December"], 2024: ["January", "February", "March"]}
    for year, months in years.items():
        pages = under(site, *(f"{year}/{month}" for month in months))
        site.archive(*pages)
        site.index(f"{site.prefix}{year}", pages)
    for number, title in enumerate(site.titles()[:2], 1):
        site.copy(f"Wikipedia:Recent additions {number}", title)
        site.redirect(title.replace("Did you know archive", "Recent additions"), title)
    site.redirect(f"{site.prefix}2024/Mar", f"{site.prefix}2024/March")
    site.redirect("Wikipedia:Recent additions", site.root)
    site.archive(site.root)


@wiki(
    "Wikipedia:Hauptseite/Schon gewusst",
    "Wikipedia:Hauptseite/Schon gewusst/Archiv",
    "Wikipedia:Hauptseite/Schon gewusst/Archiv/",
    markup.floated_divs,
)
def dewiki(site):
    site.archive(*under(site, "2023/11", "2023/12", "2024/01", "2024/02"))
    site.index(site.root, site.titles())


@wiki("Wikipedia:新条目推荐", prefix="Wikipedia:新条目推荐/")
def zhwiki(site):
    for month in ["2023年11月", "2023年12月", "2024年1月", "2024年2月"]:
        twin = f"{site.prefix}存档/{month}"
        site.archive(twin, role=Role.OPTIONAL)
        site.put(site.prefix + month, site.framed(f"{{{{{twin}}}}}"), Role.ARCHIVE)
    site.nominations_page = f"{site.prefix}候选"
    site.nominations(*under(site, "供稿/2024年1月1日", "供稿/2024年1月2日", "供稿/2024年2月1日"), threads=2)


@wiki(
    "Проект:Знаете ли вы",
    "Проект:Знаете ли вы/Архив рубрики",
    "Проект:Знаете ли вы/Архив рубрики/",
    markup.under_headings,
)
def ruwiki(site):
    site.archive(*under(site, "2023-11", "2023-12", "2024-01", "2024-02"))
    site.index(site.root, site.titles())


@wiki(
    "Вікіпедія:Проєкт:Чи ви знаєте",
    "Вікіпедія:Проєкт:Чи ви знаєте/Архів рубрики",
    "Вікіпедія:Проєкт:Чи ви знаєте/Архів рубрики/",
    markup.under_headings,
)
def ukwiki(site):
    site.archive(*under(site, "2023-03", "2023-04", "2024-01", "2024-02"))
    site.index(site.root, site.titles())
    site.index(f"{site.prefix}Шаблон", site.titles())


@wiki("Wikipédia:Le saviez-vous ?", "Wikipédia:Le saviez-vous ?/Archives", "Wikipédia:Le saviez-vous ?/Archives/")
def frwiki(site):
    site.archive(*under(site, 2022, 2023, 2024))
    site.index(f"{site.prefix}Années", site.titles())
    site.archive(site.root)


@wiki("Wikipedia:Visste du att...", prefix="Wikipedia:Visste du att.../", markup=markup.under_headings)
def svwiki(site):
    site.archive(*under(site, 2022, 2023, 2024), site.root)


@wiki("ויקיפדיה:הידעת?", prefix="ויקיפדיה:הידעת?/", markup=markup.paragraphs)
def hewiki(site):
    for year, months in {2019: ["נובמבר", "דצמבר"], 2020: ["ינואר", "פברואר"]}.items():
        pages = under(site, *(f"{year}/{month}" for month in months))
        site.archive(*pages)
        site.index(f"{site.prefix}{year}", pages, Role.ARCHIVE)


@wiki("Wikipédia:Sabia que", "Wikipédia:Sabia que/Arquivo", "Wikipédia:Sabia que/Arquivo/")
def ptwiki(site):
    site.archive(*under(site, 2010), markup=markup.table_rows)
    site.archive(*under(site, 2011, 2012, "Recentes"))
    site.index(site.root, site.titles())


@wiki("Wikipedia:Bạn có biết", prefix="Wikipedia:Bạn có biết/")
def viwiki(site):
    for year in under(site, 2023, 2024):
        weeks = [f"{year}/Tuần {week}" for week in (1, 2, 3)]
        site.archive(*weeks, role=Role.OPTIONAL)
        site.put(year, site.framed(markup.cells(weeks)), Role.ARCHIVE)
    site.on_main_page = weeks[-1]


@wiki("위키백과:알고 계십니까", prefix="위키백과:알고 계십니까/")
def kowiki(site):
    site.archive(*under(site, "2023년", "2024년"), site.root)


@wiki("Wikipedia:Vidste du at...", prefix="Wikipedia:Vidste du at.../", markup=markup.signed_sets)
def dawiki(site):
    site.archive(*under(site, "Arkiv 2023", "Arkiv 2024"), site.root)


@wiki("Wikipédia:Kezdőlap érdekességei", prefix="Sablon:Kezdőlap érdekességei/")
def huwiki(site):
    site.archive(*under(site, "2023-52-1", "2023-52-2", "2024-1-1", "2024-1-2", "2024-2-1"))
    site.on_main_page = site.titles()[-1]
    site.has_language_links = False


@wiki("Wikipedia:Tahukah Anda", prefix="Wikipedia:Tahukah Anda/")
def idwiki(site):
    site.archive(*under(site, "1 Januari", "2 Januari", "29 Februari", "17 November"))
    site.on_main_page = site.titles()[-1]
    site.index(site.root, site.titles(), Role.ARCHIVE)


@wiki("วิกิพีเดีย:รู้ไหมว่า", prefix="วิกิพีเดีย:รู้ไหมว่า/")
def thwiki(site):
    site.archive(*under(site, "กรุ 1", "กรุ 2", "กรุ 3"), site.root)


@wiki("ويكيبيديا:هل تعلم", prefix="ويكيبيديا:هل تعلم/قائمة/", markup=markup.numbered)
def arwiki(site):
    site.category = "تصنيف:قائمة مشروع هل تعلم"
    site.put(site.category, site.writer("category").statement())
    for title in under(site, 1, 2, 3, 4):
        site.archive(title)
        site.append(title, f"[[{site.category}]]")


@wiki("Wikipedia:Tiesitkö, että...", prefix="Wikipedia:Tiesitkö, että.../")
def fiwiki(site):
    site.archive(*under(site, "Arkisto8", "Arkisto9"), role=Role.FOREIGN)
    site.archive(*under(site, *(f"Arkisto{number}" for number in range(10, 15))))


@wiki("Vikipedi:Biliyor muydunuz?", "Vikipedi:Biliyor muydunuz?/Arşiv", "Vikipedi:Biliyor muydunuz?/Arşiv/")
def trwiki(site):
    site.archive(*under(site, "Ekim 2010 öncesi", "2010-2019"))
    days = [f"{site.project}/2022-01-0{day}" for day in (1, 2, 3)]
    site.archive(*days, role=Role.OPTIONAL)
    site.copy(f"{site.prefix}2022+", *days)
    site.put(f"{site.prefix}2022+", site.pages[f"{site.prefix}2022+"].text, Role.ARCHIVE)
    site.index(site.root, site.titles())


@wiki("Уикипедия:Последни попълнения", markup=markup.under_headings)
def bgwiki(site):
    site.archive(site.root, facts=20)


@wiki("Wikipedia:Visste du at", markup=markup.line_breaks)
def nowiki(site):
    site.archive(site.root, facts=20)


@wiki("Πύλη:Γνωρίζατε ότι")
def elwiki(site):
    site.archive(site.root, facts=20)
    site.has_language_links = False


@wiki("Wikipedia:Wist je dat", prefix="Sjabloon:Hoofdpagina - wist je dat ")
def nlwiki(site):
    site.archive(*under(site, "1 januari", "2 januari", "29 februari", "10 april", "31 december"), facts=5)
    site.on_main_page = site.titles()[0]
    site.index(site.root, site.titles(), Role.ARCHIVE)


@wiki("Wikipedie:Zajímavosti", prefix="Wikipedie:Zajímavosti/")
def cswiki(site):
    site.archive(*under(site, "2023/51", "2023/52", "2024/01", "2024/02", "2024/03"))
    site.on_main_page = site.titles()[-1]
    site.index(site.root, site.titles(), Role.ARCHIVE)
    site.nominations_page = f"{site.prefix}Návrhy"


@wiki("Википедија:Да ли сте знали")
def srwiki(site):
    site.archive(site.root, facts=20)


FA_ROOT = "ویکی\u200cپدیا:آیا می\u200cدانستید که...؟"


@wiki(FA_ROOT, prefix=f"{FA_ROOT}/", markup=markup.with_empty_slots)
def fawiki(site):
    site.archive(*under(site, "۲۰۲۳/هفته ۵۱", "۲۰۲۳/هفته ۵۲", "۲۰۲۴/هفته ۱"))
    site.on_main_page = site.titles()[-1]
    site.archive(*under(site, "۲۰۲۴/هفته ۲"), facts=1)
    site.archive(*under(site, "۲۰۲۴/هفته ۳"), facts=0)
    site.index(site.root, site.titles(), Role.ARCHIVE)
    site.nominations(*subjects(site, 12), threads=1)


def subjects(site, count):
    """Titles of nominations that are each named after an article."""
    return under(site, *(f"پیش\u200cنویس/{site.writer(number).name()}" for number in range(100, 100 + count)))

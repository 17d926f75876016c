"""What each of the 25 wikis calls things, and how its facts begin and end."""

from dataclasses import dataclass, field

# Each script's consonants and vowels, from which words are made up.
LATIN = "bdfghklmnprstv", "aeiou"
ACCENTED = "bcdhjklmnprstvzš", "aeiouáéíöü"
CYRILLIC = "бвгдзклмнпрстч", "аеиоу"
GREEK = "βγδθκλμνπρτφχ", "αεηιοω"
HEBREW = "בגדהזחלקרשת", "אוי"
ARABIC = "بتجحدرسشعفقلمن", "او"
THAI = "กขคงจชดตทนบปพมรลวส", "าิีุู"
HANGUL = "가나다마바사자한국전산", "리도시교원성문학"
HAN = "山水城河王古大新南北中天文金石", "寺桥国家人学院军号湖岛星书"


@dataclass(frozen=True)
class Language:
    script: tuple
    main_page: str
    opening: str = ""
    ending: str = "?"
    space: str = " "
    # Each namespace's local name, then its aliases. MediaWiki itself knows those of users, templates and categories.
    namespaces: dict = field(default_factory=dict)


LANGUAGES = {
    "en": Language(LATIN, "Main Page", "... that "),
    "de": Language(ACCENTED, "Wikipedia:Hauptseite", ending="."),
    "zh": Language(HAN, "Wikipedia:首页", "", "？", "", {4: ["Wikipedia", "维基百科", "維基百科"]}),
    "ru": Language(
        CYRILLIC, "Заглавная страница", "", ".", namespaces={4: ["Википедия", "ВП"], 104: ["Проект", "ПРО"]}
    ),
    "uk": Language(CYRILLIC, "Головна сторінка", "… ", namespaces={4: ["Вікіпедія", "ВП"]}),
    "fr": Language(ACCENTED, "Wikipédia:Accueil principal", ending=".", namespaces={4: ["Wikipédia"]}),
    "sv": Language(ACCENTED, "Portal:Huvudsida", "… att "),
    "he": Language(HEBREW, "עמוד ראשי", ending=".", namespaces={4: ["ויקיפדיה"]}),
    "pt": Language(ACCENTED, "Wikipédia:Página principal", "... ", namespaces={4: ["Wikipédia"]}),
    "vi": Language(ACCENTED, "Trang Chính", "…"),
    "ko": Language(HANGUL, "위키백과:대문", ending=".", namespaces={4: ["위키백과"]}),
    "da": Language(LATIN, "Forside", "... "),
    "hu": Language(ACCENTED, "Kezdőlap", "… ", namespaces={4: ["Wikipédia"]}),
    "id": Language(LATIN, "Halaman Utama", '"... bahwa ', '?"'),
    "th": Language(THAI, "หน้าหลัก", "...", "", "", {4: ["วิกิพีเดีย"]}),
    "ar": Language(ARABIC, "الصفحة الرئيسة", "... أن ", "؟", namespaces={4: ["ويكيبيديا", "وب"], 100: ["بوابة"]}),
    "fi": Language(LATIN, "Wikipedia:Etusivu", "..."),
    "tr": Language(ACCENTED, "Anasayfa", "... ", namespaces={4: ["Vikipedi"]}),
    "bg": Language(CYRILLIC, "Начална страница", "… ", namespaces={4: ["Уикипедия"]}),
    "no": Language(LATIN, "Portal:Forside", "… "),
    "el": Language(GREEK, "Πύλη:Κύρια", "...", ";", namespaces={4: ["Βικιπαίδεια"], 100: ["Πύλη"]}),
    "nl": Language(LATIN, "Hoofdpagina", "… "),
    "cs": Language(ACCENTED, "Hlavní strana", "… ", namespaces={4: ["Wikipedie"]}),
    "sr": Language(CYRILLIC, "Главна страна", "… да ", namespaces={4: ["Википедија", "ВП"]}),
    "fa": Language(ARABIC, "صفحهٔ اصلی", "… ", "؟", namespaces={4: ["ویکی\u200cپدیا", "وپ"]}),
}


def namespaces(language):
    """The names of the namespaces that a wiki configures. The English ones work on every wiki."""
    english = {4: ["Wikipedia", "Project", "WP"], 100: ["Portal"]}
    local = LANGUAGES[language].namespaces
    return {number: local.get(number, []) + english.get(number, []) for number in english | local}

"""A small made-up archive for each entry of the built-in list."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

WIKIS = tomllib.loads((Path(__file__).resolve().parents[2] / "src/wikis/wikis.toml").read_text(encoding="utf-8"))

# Each namespace's local name, then its aliases. The English names work on every wiki.
ENGLISH = {4: ["Wikipedia", "Project", "WP"], 6: ["File"], 10: ["Template"], 14: ["Category"], 100: ["Portal"]}
LOCAL = {
    "arwiki": {4: ["ويكيبيديا", "وب"], 6: ["ملف"], 14: ["تصنيف"], 100: ["بوابة"]},
    "bgwiki": {4: ["Уикипедия"]},
    "cswiki": {4: ["Wikipedie"]},
    "elwiki": {4: ["Βικιπαίδεια"], 100: ["Πύλη"]},
    "fawiki": {4: ["ویکی\u200cپدیا", "وپ"]},
    "frwiki": {4: ["Wikipédia"]},
    "hewiki": {4: ["ויקיפדיה"]},
    "huwiki": {4: ["Wikipédia"], 10: ["Sablon"]},
    "kowiki": {4: ["위키백과"]},
    "nlwiki": {10: ["Sjabloon"]},
    "ptwiki": {4: ["Wikipédia"]},
    "ruwiki": {4: ["Википедия", "ВП"], 104: ["Проект", "ПРО"]},
    "srwiki": {4: ["Википедија", "ВП"]},
    "thwiki": {4: ["วิกิพีเดีย"]},
    "trwiki": {4: ["Vikipedi"]},
    "ukwiki": {4: ["Вікіпедія", "ВП"]},
    "zhwiki": {4: ["Wikipedia", "维基百科", "維基百科"]},
}

SUBPAGES = {
    "enwiki": ["2004/March", "2004/April", "2005/January", "2006/May", "2006/June"],
    "dewiki": ["2019/11", "2019/12", "2020/01", "2021/01"],
    "zhwiki": ["2008年1月", "2009年12月", "2010年3月"],
    "ruwiki": ["2008-02", "2009-10", "2010 что? А & Б + 100% / итог"],
    "ukwiki": ["2012-01", "2013-02"],
    "frwiki": ["2016", "2017"],
    "svwiki": ["2018", "2019"],
    "hewiki": ["2011", "2012/ינואר"],
    "ptwiki": ["2015", "Recentes"],
    "viwiki": ["2014", "2015"],
    "kowiki": ["2020년", "보존/2021년"],
    "dawiki": ["2010", "Arkiv 2011"],
    "huwiki": ["2017-1-1", "2018-52-2"],
    "idwiki": ["1 Januari", "2 Mei"],
    "thwiki": ["มกราคม 2563", "มีนาคม 2564"],
    "trwiki": ["2020-2029"],
    "nlwiki": ["1 januari", "2 mei"],
    "cswiki": ["2019/1", "2020/52"],
    "fawiki": ["۲۰۲۰/هفته ۱", "۲۰۲۱/هفته ۵۲"],
}
MEMBERS = {"arwiki": ["ويكيبيديا:هل تعلم/1", "ويكيبيديا:هل تعلم/2", "بوابة:علوم/هل تعلم"]}


@dataclass
class Sample:
    pages: list  # the archive: a right run stores these titles and no others
    decoys: list = field(default_factory=list)  # under the prefix, but not of the pattern
    redirects: dict = field(default_factory=dict)
    category: str | None = None  # holds `pages`


def key(title):
    """A title as the REST API and the table spell it."""
    return title.replace(" ", "_")


def namespaces(wiki_id):
    local = LOCAL.get(wiki_id, {})
    return {number: local.get(number, []) + ENGLISH.get(number, []) for number in ENGLISH | local}


def sample(wiki_id, entry):
    subpages = [entry["prefix"] + rest for rest in SUBPAGES.get(wiki_id, [])]
    pages = subpages + MEMBERS.get(wiki_id, []) + entry.get("titles", [])
    decoys = [entry["prefix"] + "Header"] if "pattern" in entry and wiki_id in SUBPAGES else []
    return Sample(pages, decoys, category=entry.get("category"))


SAMPLES = {wiki_id: sample(wiki_id, entry) for wiki_id, entry in WIKIS.items()}
SAMPLES["enwiki"].redirects = {
    f"Wikipedia:{start}": "Wikipedia:Did you know archive/2004/March"
    for start in ["Recent additions/2004/March", "Did you know archive/2004/Mar"]
}

"""The titles and sizes of the real archives, as far as public sources show them: about 4,500 pages and 430 MB."""

import calendar
import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
WIKIS = tomllib.loads((ROOT / "src/wikis/wikis.toml").read_text(encoding="utf-8"))

DUTCH = "januari februari maart april mei juni juli augustus september oktober november december"
INDONESIAN = "Januari Februari Maret April Mei Juni Juli Agustus September Oktober November Desember"
HEBREW = "ינואר פברואר מרץ אפריל מאי יוני יולי אוגוסט ספטמבר אוקטובר נובמבר דצמבר"
PERSIAN_DIGITS = str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")
LAST_YEAR = 2026


class Shape(NamedTuple):
    """The pages under an entry's prefix. Its fixed titles come on top, and are as large unless they are indexes."""

    pages: int
    mean_kilobytes: int
    form: str = ""
    a_year: int = 1
    root_is_index: bool = False


SHAPES = {
    "enwiki": Shape(276, 510, "{year}/{english}", 12),
    "dewiki": Shape(276, 140, "{year}/{nth:02}", 12),
    "zhwiki": Shape(262, 280, "{year}年{nth}月", 12),
    "ruwiki": Shape(216, 310, "{year}-{nth:02}", 12),
    "ukwiki": Shape(84, 400, "{year}-{nth:02}", 4),
    "frwiki": Shape(22, 270, "{year}"),
    "svwiki": Shape(22, 270, "{year}"),
    "ptwiki": Shape(22, 270, "{year}"),
    "viwiki": Shape(21, 270, "{year}"),
    "hewiki": Shape(144, 60, "{year}/{hebrew}", 12),
    "arwiki": Shape(92, 50, "ويكيبيديا:هل تعلم/قائمة/{number}"),
    "trwiki": Shape(1, 900, "{year}+"),
    "idwiki": Shape(366, 8, "{day} {indonesian}", root_is_index=True),
    "nlwiki": Shape(366, 8, "{day} {dutch}", root_is_index=True),
    "cswiki": Shape(940, 7, "{year}/{nth}", 52, root_is_index=True),
    "huwiki": Shape(1040, 6, "{year}-{week}-{half}", 104),
    "fawiki": Shape(260, 15, "{year}/هفته {nth}", 52, root_is_index=True),
    "thwiki": Shape(17, 220, "กรุ {number}"),
    "fiwiki": Shape(0, 500),
    "kowiki": Shape(17, 200, "{year}년"),
    "dawiki": Shape(17, 200, "{year}"),
} | dict.fromkeys(["bgwiki", "nowiki", "srwiki", "elwiki"], Shape(0, 270))

# In a night, the newest page of each of these is edited. Together they are 2 MB.
EDITED_NIGHTLY = ("enwiki", "dewiki", "zhwiki", "ruwiki", "ukwiki", "frwiki", "svwiki", "ptwiki", "viwiki", "hewiki")
EDITED_BYTES = 200_000


def series(wiki_id: str) -> Iterator[str]:
    """The titles from the oldest on. They go on past the shape's last, for archives that grow."""
    shape = SHAPES[wiki_id]
    first_year = LAST_YEAR - (shape.pages - 1) // shape.a_year
    for number in count():
        years, nth = divmod(number, shape.a_year)
        day = date(2000, 1, 1) + timedelta(number % 366)
        rest = shape.form.format(
            number=number + 1,
            year=first_year + years,
            nth=nth + 1,
            week=nth // 2 + 1,
            half=nth % 2 + 1,
            english=calendar.month_name[nth % 12 + 1],
            hebrew=HEBREW.split()[nth % 12],
            day=day.day,
            dutch=DUTCH.split()[day.month - 1],
            indonesian=INDONESIAN.split()[day.month - 1],
        )
        yield WIKIS[wiki_id].get("prefix", "") + (rest.translate(PERSIAN_DIGITS) if wiki_id == "fawiki" else rest)


def can_grow(wiki_id: str) -> bool:
    """A page for each day of the year is all that such an archive will ever have."""
    return "{day}" not in SHAPES[wiki_id].form

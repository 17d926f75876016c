"""A full-size archive for the wikis of src/wikis/wikis.toml: about 1,900 pages and 400 MB, compressed once."""

import calendar
import hashlib
import json
import random
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench import text

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache/bench"
WIKIS_FILE = ROOT / "src/wikis/wikis.toml"
WIKIS = tomllib.loads(WIKIS_FILE.read_text(encoding="utf-8"))

# A wiki's pages besides its fixed titles: how many, their mean size in KB, and the end of their titles.
MONTHLY, YEARLY = "{year}/{month:02}", "{nth_year}"
SHAPES = {
    "enwiki": (275, 510, "{year}/{month_name}"),
    "dewiki": (230, 170, MONTHLY),
    "zhwiki": (265, 280, "{year}年{month}月"),
    "ruwiki": (225, 310, MONTHLY),
    "ukwiki": (190, 180, MONTHLY),
    "hewiki": (120, 70, MONTHLY),
    "idwiki": (200, 20, MONTHLY),
    "thwiki": (100, 40, MONTHLY),
    "arwiki": (150, 30, "{year}/{month}"),
    **dict.fromkeys(["frwiki", "svwiki", "ptwiki", "viwiki", "kowiki", "dawiki", "huwiki"], (18, 270, YEARLY)),
}
FIXED_ONLY = (0, 270, "")
SMALLEST, LARGEST = 10_000, 3_000_000


class Body(NamedTuple):
    """The end of an answer, from the HTML on, as raw deflate blocks in the pack."""

    offset: int
    packed: int
    length: int
    crc: int
    html_bytes: int


@dataclass
class Page:
    id: int
    title: str
    body: Body
    revision: int = 1000


def titles(wiki_id: str, times: int = 1) -> list[str]:
    entry, (count, _, form) = WIKIS[wiki_id], SHAPES.get(wiki_id, FIXED_ONLY)
    prefix = entry.get("prefix", "Wikipedia:")
    rests = (
        form.format(
            year=2004 + n // 12, nth_year=2004 + n, month=n % 12 + 1, month_name=calendar.month_name[n % 12 + 1]
        )
        for n in range(count * times)
    )
    return [*entry.get("titles", []), *(prefix + rest for rest in rests)]


class Archive:
    """The compressed pages, kept between runs. `html` is a folder of real pages to use in place of made-up ones."""

    def __init__(self, html: Path | None = None) -> None:
        recipe = Path(__file__).read_bytes() + Path(text.__file__).read_bytes() + WIKIS_FILE.read_bytes()
        if html:
            recipe += text.Real(html).text
        self.pack = CACHE / f"archive-{hashlib.sha256(recipe).hexdigest()[:12]}.deflate"
        index = self.pack.with_suffix(".json")
        if not index.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            index.write_text(json.dumps(self.write(text.Real(html) if html else text.MadeUp())))
        self.bodies = {wiki: [Body(*body) for body in bodies] for wiki, bodies in json.loads(index.read_text()).items()}

    def write(self, writer: text.Writer) -> dict[str, list[Body]]:
        sizes, bodies = random.Random(1), {wiki_id: list[Body]() for wiki_id in WIKIS}
        with self.pack.open("wb") as pack:
            for wiki_id in WIKIS:
                mean = SHAPES.get(wiki_id, FIXED_ONLY)[1] * 1000
                for _ in titles(wiki_id):
                    size = min(max(int(mean * sizes.lognormvariate(-0.32, 0.8)), SMALLEST), LARGEST)
                    html = writer(wiki_id, size)
                    end = json.dumps(html, ensure_ascii=False).encode() + b"}"
                    packed = zlib.compress(end, 6, wbits=-15)
                    bodies[wiki_id].append(
                        Body(pack.tell(), len(packed), len(end), zlib.crc32(end), len(html.encode()))
                    )
                    pack.write(packed)
        return bodies

    def pages(self, wiki_id: str, times: int = 1) -> list[Page]:
        """With `times`, there are that many times the titles, and their bodies repeat."""
        bodies = self.bodies[wiki_id]
        return [Page(n + 1, title, bodies[n % len(bodies)]) for n, title in enumerate(titles(wiki_id, times))]

"""The pages' HTML: made up in the manner of Parsoid, or cut from real files."""

import itertools
import random
from collections.abc import Callable
from html import escape
from pathlib import Path

Writer = Callable[[str, int], str]
"""From a wiki's id and a size in bytes, the facts of one page."""

# The first code point of a script's letters, how many there are, and how many make a word.
LATIN = (0x61, 26, range(2, 11))
CYRILLIC = (0x430, 32, range(2, 12))
ARABIC = (0x627, 20, range(2, 8))
SCRIPTS = {
    "arwiki": ARABIC,
    "bgwiki": CYRILLIC,
    "elwiki": (0x3B1, 25, range(2, 11)),
    "fawiki": ARABIC,
    "hewiki": (0x5D0, 27, range(2, 8)),
    "kowiki": (0xAC00, 1200, range(1, 5)),
    "ruwiki": CYRILLIC,
    "srwiki": CYRILLIC,
    "thwiki": (0xE01, 46, range(2, 9)),
    "ukwiki": CYRILLIC,
    "zhwiki": (0x4E00, 3000, range(1, 4)),
}
TEMPLATE = (
    '<span about="#mwt%d" typeof="mw:Transclusion" class="nowrap dyk-credit" id="%s" data-mw=\'{"parts":[{"template":'
    '{"target":{"wt":"DYK credit","href":"./Template:DYK_credit"},"params":{"1":{"wt":"%s"}},"i":0}}]}\'></span>'
)
START = (
    '<!DOCTYPE html>\n<html prefix="dc: http://purl.org/dc/terms/ mw: http://mediawiki.org/rdf/"'
    ' about="https://{host}/wiki/Special:Redirect/revision/{revision}"><head prefix="mwr: https://{host}/wiki/Special:'
    'Redirect/"><meta charset="utf-8"/><meta property="mw:pageId" content="{id}"/><meta property="mw:pageNamespace"'
    ' content="4"/><meta property="mw:htmlVersion" content="2.8.0"/><base href="//{host}/wiki/"/><title>{title}</title>'
    '</head><body id="mwAA" class="mw-content-ltr mw-body-content parsoid-body mediawiki mw-parser-output" dir="ltr">'
    '<section data-mw-section-id="0" id="mwAQ"><ul id="mwAg">'
)
END = "</ul></section></body></html>"


def link(title: str) -> str:
    return (
        f'<a rel="mw:WikiLink" href="./{escape(title.replace(" ", "_"))}" title="{escape(title)}">{escape(title)}</a>'
    )


def index(titles: list[str]) -> str:
    return "".join(f"<li>{link(title)}</li>" for title in titles)


def new_fact(revision: int) -> str:
    return f"<li>… that {link(f'Article {revision}')} was written in one night by somebody who could not sleep?</li>"


def nomination(number: int) -> str:
    """A proposed fact, and signed replies."""
    reply = (
        f"<dl><dd>The source says so, and the article is new. {link('User:Reviewer')} 12:00, 1 May 2024 (UTC)</dd></dl>"
    )
    return f"<li>… that {link(f'Nominee {number}')} has been proposed for the main page?{reply * 3}</li>"


def zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2) for rank in range(count)))


class MadeUp:
    """Facts of prose and links. Words follow Zipf's law, so that the text compresses like a language."""

    VOCABULARY = 30_000

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.weights = zipf(self.VOCABULARY)
        self.languages: dict[str, list[str]] = {}

    def __call__(self, wiki_id: str, size: int) -> str:
        if wiki_id not in self.languages:
            self.languages[wiki_id] = self.language(*SCRIPTS.get(wiki_id, LATIN))
        words = self.languages[wiki_id]
        ids = (f"mw{number:X}" for number in itertools.count(160))
        parts = []
        while size > 0:
            parts.append(self.fact(words, ids.__next__))
            size -= len(parts[-1].encode())
        return "".join(parts)

    def language(self, first: int, count: int, lengths: range) -> list[str]:
        letters = [chr(first + offset) for offset in range(count)]
        weights = zipf(count)
        sizes = self.random.choices(lengths, k=self.VOCABULARY)
        words = (self.random.choices(letters, cum_weights=weights, k=size) for size in sizes)
        return sorted(map("".join, words), key=lambda word: len(word) * self.random.random())

    def fact(self, words: list[str], next_id: Callable[[], str]) -> str:
        fact = f'<li id="{next_id()}">… '
        for _ in range(self.random.randint(1, 4)):
            prose = self.random.choices(words, cum_weights=self.weights, k=self.random.randint(3, 9))
            title = " ".join(self.random.choices(words, cum_weights=self.weights, k=self.random.randint(1, 4))).title()
            link = f'rel="mw:WikiLink" href="./{title.replace(" ", "_")}" title="{title}" id="{next_id()}"'
            fact += f"{' '.join(prose)} <a {link}>{title}</a> "
        if self.random.random() < 0.5:
            fact += TEMPLATE % (self.random.randrange(999), next_id(), title)
        return fact + "?</li>\n"


class Real:
    """The `.html` files of a folder, end to end and round again."""

    def __init__(self, folder: Path) -> None:
        self.text = b"".join(file.read_bytes() for file in sorted(folder.rglob("*.html")))
        self.offset = 0
        if not self.text:
            raise SystemExit(f"{folder} holds no .html file")

    def __call__(self, wiki_id: str, size: int) -> str:
        page = b""
        while len(page) < size:
            piece = self.text[self.offset : self.offset + size - len(page)]
            self.offset = (self.offset + len(piece)) % len(self.text)
            page += piece
        return page.decode(errors="ignore")

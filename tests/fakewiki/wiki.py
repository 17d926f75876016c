"""One wiki's pages, and the edits that a test can make to them."""

import itertools
from dataclasses import dataclass, field

from tests.fakewiki.parsoid import facts
from tests.fakewiki.samples import SAMPLES, WIKIS, key, namespaces

LONG_AGO = 1_600_000_000


@dataclass
class Page:
    id: int
    revision: int
    edited: int
    touched: int
    html: str
    redirect: str | None = None
    category: str | None = None
    decoy: bool = False
    langlinks: dict = field(default_factory=dict)  # language: title


class Wiki:
    """Methods take titles in MediaWiki's own spelling: the local namespace name, and spaces."""

    def __init__(self, wiki_id, clock):
        self.id = wiki_id
        self.host = WIKIS[wiki_id]["host"]
        self.prefix = WIKIS[wiki_id].get("prefix")
        self.namespaces = namespaces(wiki_id)
        self.batch = 500  # pages in one answer of a listing
        self.pages = {}
        self._page_ids = itertools.count(1)
        self._revisions = itertools.count(1000)

        self._clock = lambda: LONG_AGO
        sample = SAMPLES[wiki_id]
        for title in sample.pages:
            self.edit(title, category=sample.category)
        for title in sample.decoys:
            self.edit(title, decoy=True)
        for title, target in sample.redirects.items():
            self.edit(title, redirect=target)
        self._clock = clock

    def titles(self):
        """The archive's titles, sorted: all pages but redirects and decoys."""
        return sorted(title for title, page in self.pages.items() if not page.redirect and not page.decoy)

    def archive(self):
        """What the table should hold: {archive_path: (rev_id, html)}."""
        return {key(title): (self.pages[title].revision, self.pages[title].html) for title in self.titles()}

    def edit(self, title, body=None, **fields):
        """Saves a new revision, of a new page if need be. `fields` are those of `Page`."""
        old = self.pages.get(title)
        revision, now = next(self._revisions), int(self._clock())
        if body is None:
            body = "<p>A header.</p>" if fields.get("decoy") else facts(f"{title}, revision {revision}")
        document = f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"/></head><body>{body}</body></html>'
        kept = {"category": old.category, "decoy": old.decoy} if old else {}
        self.pages[title] = Page(old.id if old else next(self._page_ids), revision, now, now, document, **kept | fields)

    def grow(self, total):
        """Adds old pages `<prefix><year>/01` until the archive has `total`, and returns its titles."""
        for year in range(3000, 3000 + total - len(self.titles())):
            title = f"{self.prefix}{year}/01"
            self.edit(title)
            self.pages[title].edited = self.pages[title].touched = LONG_AGO
        return self.titles()

    def touch(self, title, addition=""):
        """What an edit to a template does: a new `touched`, perhaps new HTML, and the same revision."""
        page = self.pages[title]
        page.touched = int(self._clock())
        page.html = page.html.replace("</body>", f"{addition}</body>")

    def delete(self, title):
        del self.pages[title]

    def move(self, title, target):
        """Moves a page and leaves a redirect."""
        page = self.pages[target] = self.pages.pop(title)
        page.revision = next(self._revisions)
        page.edited = page.touched = int(self._clock())
        self.edit(title, redirect=target)

    def split(self, title):
        """A title's namespace number and the rest, under any alias, with spaces or underscores."""
        title = " ".join(title.replace("_", " ").split())
        start, colon, rest = title.partition(":")
        for number, names in self.namespaces.items():
            if colon and start.strip().lower() in (name.lower() for name in names):
                return number, capitalized(rest.strip())
        return 0, capitalized(title)

    def normalize(self, title):
        """MediaWiki's own spelling of a title, or None for an invalid one."""
        number, rest = self.split(title)
        if not rest or set(rest) & set("<>[]{}|") or len(rest.encode()) > 255:
            return None
        return f"{self.namespaces[number][0]}:{rest}" if number else rest


def capitalized(text):
    return text[:1].upper() + text[1:]

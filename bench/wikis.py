"""One wiki of the benchmark. The tests' fake server lists its pages; their HTML comes from the pack."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from itertools import cycle, islice

from bench import text
from bench.archive import Archive, Body, fixed_titles
from bench.shapes import SHAPES, WIKIS, can_grow, series
from tests.fakewiki import action_api
from tests.fakewiki.answer import timestamp
from tests.fakewiki.wiki import Wiki

NOMINATIONS = {"fawiki": 2700, "zhwiki": 20, "cswiki": 1, "thwiki": 1}


@dataclass
class Content:
    """A page's HTML is a head, then `added`, then `body`."""

    body: Body | None
    added: str = ""

    @property
    def html_bytes(self) -> int:
        return len(self.added.encode()) + (self.body.html_bytes if self.body else 0)


class BenchWiki:
    """With `times`, the archive has that many times the titles, and their bodies repeat."""

    def __init__(self, wiki_id: str, archive: Archive, times: int, clock: Callable[[], float]) -> None:
        self.id = wiki_id
        self.listed = Wiki(wiki_id, clock)
        self.listed.pages.clear()
        self.contents: dict[str, Content] = {}
        self.series = series(wiki_id)
        self.answers: dict[str, bytes] = {}
        self.frames: dict[str, tuple[bytes, bytes]] = {}
        """What the server sends around each page's body, kept until the page is edited."""

        dated = list(islice(self.series, SHAPES[wiki_id].pages * (times if can_grow(wiki_id) else 1)))
        self.titles = fixed_titles(wiki_id) + dated
        """The archive's pages that hold facts, the newest last."""
        for title, body in zip(self.titles, cycle(archive.bodies[wiki_id])):
            self.save(title, Content(body), category=WIKIS[wiki_id].get("category"))
        self.indexes: list[str] = WIKIS[wiki_id]["titles"] if SHAPES[wiki_id].root_is_index else []
        for title in self.indexes:
            self.save(title, Content(None, text.index(dated)))
        self.add_neighbours(dated)

    def add_neighbours(self, dated: list[str]) -> None:
        """The pages near the archive that are no part of it, which the audit has to judge."""
        prefix = WIKIS[self.id].get("prefix")
        for number in range(NOMINATIONS.get(self.id, 0)):
            self.save(f"{prefix}Nominations/Nominee {number}", Content(None, text.nomination(number)))
        if self.id == "zhwiki":
            for title in dated:
                self.save(title.replace(prefix, f"{prefix}存档/"), self.contents[title])
        if self.id == "enwiki":
            for year in {title.rpartition("/")[0] for title in dated}:
                self.save(year, Content(None, text.index([title for title in dated if title.startswith(year)])))

    def save(self, title: str, content: Content, category: str | None = None) -> None:
        self.listed.edit(title, "", **({"category": category} if category else {}))
        self.contents[title] = content
        self.answers.clear()
        self.frames.pop(title, None)

    def edit(self, title: str) -> None:
        """Adds a fact."""
        old = self.contents[title]
        self.save(title, Content(old.body, text.new_fact(self.listed.pages[title].revision) + old.added))

    def begin_page(self) -> None:
        """Starts the next page of the series, as large as the last."""
        self.titles.append(next(self.series))
        self.save(self.titles[-1], Content(self.contents[self.titles[-2]].body))

    def listing(self, params: dict[str, str]) -> bytes:
        """Answers are kept until the next edit, so that the server takes little of the cores."""
        question = json.dumps(params)
        if question not in self.answers:
            self.answers[question] = action_api.query(self.listed, params).body
        return self.answers[question]

    def start_of_answer(self, title: str) -> bytes:
        """The REST API's answer, up to the page's body."""
        page = self.listed.pages[title]
        fields = {
            "id": page.id,
            "key": title.replace(" ", "_"),
            "title": title,
            "latest": {"id": page.revision, "timestamp": timestamp(page.edited)},
            "content_model": "wikitext",
            "html": text.START.format(host=self.listed.host, revision=page.revision, id=page.id, title=escape(title))
            + self.contents[title].added,
        }
        return json.dumps(fields, ensure_ascii=False).removesuffix('"}').encode()

"""One real wiki, edited and read through the server's private socket, which no log or outage covers."""

import http.client
import itertools
import json
import socket
from urllib.parse import urlencode

from tests.fakewiki import rest_api
from tests.services.mediawiki.markup import bullets

SEEDED_AT = 1_735_689_600  # the start of 2025


class Wiki:
    """Methods take titles in MediaWiki's own spelling: the local namespace name, and spaces."""

    def __init__(self, server, layout):
        self.server = server
        self.layout = layout
        self.id = layout.id
        self.host = f"{layout.language}.wikipedia.org"
        self.prefix = layout.prefix
        self._titles = set(layout.titles())
        self._edits = itertools.count()

    def fill(self):
        """Saves the layout's pages into an empty wiki, and renders those of the archive."""
        self.server.save_pages(self.host, texts(self.layout), f"--since={SEEDED_AT}")
        for title in self.titles():
            self.render(title)

    def lay_out(self, layout):
        """Saves and deletes the pages in which another layout differs from this wiki's."""
        old = texts(self.layout)
        new = dict.fromkeys(old) | texts(layout)
        if changes := {title: text for title, text in new.items() if text != old.get(title)}:
            self.server.save_pages(self.host, changes)
        self.layout = layout
        self._titles = set(layout.titles())

    def titles(self):
        """The archive's titles, sorted: the seeded ones, as changed through this object."""
        return sorted(self._titles)

    def served(self, title):
        """The answer of `with_html`."""
        status, body = self.request("GET", rest_api.path(title))
        assert status == 200, (self.id, title, status, body)
        return json.loads(body)

    def archive(self):
        """What the table should hold: {archive_path: (rev_id, html)}."""
        pages = map(self.served, self.titles())
        return {page["key"]: (page["latest"]["id"], page["html"]) for page in pages}

    def edit(self, title, text=None, decoy=False, redirect=None):
        """Saves wikitext, by default four new facts. The page joins `titles()` unless it is a decoy or a redirect."""
        if redirect:
            text = f"#REDIRECT [[{redirect}]]"
        elif text is None:
            writer = self.layout.writer((title, next(self._edits)))
            text = bullets(writer, writer.facts(4))
        self._act("edit", title=title, text=text)
        self._titles.discard(title)
        if not (decoy or redirect):
            self._titles.add(title)
        self.render(title)

    def add_facts(self, title):
        """An edit that loses nothing of the page as it was laid out."""
        writer = self.layout.writer((title, next(self._edits)))
        self.edit(title, f"{self.layout.pages[title].text}\n{bullets(writer, writer.facts(2))}")

    def delete(self, title):
        self._act("delete", title=title)
        self._titles.discard(title)

    def move(self, title, target):
        """Moves a page and leaves a redirect."""
        self._act("move", **{"from": title, "to": target})
        self._titles = self._titles - {title} | {target}
        self.render(target)

    def render(self, title):
        status, body = self.request("GET", rest_api.path(title))
        assert status < 500, (self.id, title, body)

    def run_jobs(self):
        """Carries an edit of a template over to the pages that use it."""
        self.server.save_pages(self.host, {})

    def put_clock_ahead(self, days):
        """Changes the date as the wiki's pages see it, and empties the parser cache, as time would."""
        (self.server.state / f"data/{self.id}.ahead").write_text(str(days * 86400))
        for file in self.server.state.glob(f"data/{self.id}_cache.sqlite*"):
            file.unlink()

    def request(self, method, target, form=None):
        connection = http.client.HTTPConnection(self.host)
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self.server.sockets / "editor"))
            headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
            connection.request(method, target, form and urlencode(form), headers)
            with connection.getresponse() as response:
                return response.status, response.read()

    def _act(self, action, **params):
        status, body = self.request(
            "POST", "/w/api.php", {"action": action, "format": "json", "token": "+\\", **params}
        )
        assert status == 200 and action in json.loads(body), (self.id, action, params.get("title"), body)


def texts(layout):
    """Each page's wikitext, with the navigation box first: every other order makes MediaWiki parse pages twice."""
    return {layout.navigation: None} | {title: page.text for title, page in layout.pages.items()}

"""One real wiki, edited and read through the server's private socket, which no log or outage covers."""

import http.client
import json
import socket
from urllib.parse import urlencode

from tests.fakewiki import WIKIS, key, rest_api


class Wiki:
    """Methods take titles in MediaWiki's own spelling: the local namespace name, and spaces."""

    def __init__(self, server, wiki_id, titles):
        self.server = server
        self.id = wiki_id
        self.host = WIKIS[wiki_id]["host"]
        self.prefix = WIKIS[wiki_id].get("prefix")
        self._titles = set(titles)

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
        """Saves wikitext. The page joins `titles()` unless it is a decoy or a redirect."""
        if redirect:
            text = f"#REDIRECT [[{redirect}]]"
        self._act("edit", title=title, text=text or f"== 1 ==\n* … that [[Fact]] is on <nowiki>{key(title)}</nowiki>?")
        self._titles.discard(title)
        if not (decoy or redirect):
            self._titles.add(title)
        self.render(title)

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
        self.server.maintenance(self.host, "runJobs")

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

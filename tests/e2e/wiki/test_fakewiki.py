"""The fake server answers as real MediaWiki does, so that the command-line tests mean something."""

import contextlib
import http.client
import json
from urllib.parse import urlencode

import pytest

from tests.fakewiki import WIKIS

ARCHIVE = "Compared_pages"
PAGES = [
    f"Wikipedia%3A{ARCHIVE}%2F2004%2FMarch",
    f"Wikipedia%3A{ARCHIVE}/2004/March",
    f"Wikipedia%3A{ARCHIVE}%2F2004%2FMar",
    f"WP%3A{ARCHIVE}",
    "Wikipedia%3ACompared%20pages",
    "Wikipedia%3ACompared+pages",
    "In%7Cvalid",
]
QUERIES = [
    {"titles": f"WP:{ARCHIVE}|project:{ARCHIVE}/00000|Wikipedia:{ARCHIVE}/2004/Mar|<", "redirects": 1},
    {"generator": "allpages", "gapnamespace": 4, "gapprefix": f"{ARCHIVE}/", "gaplimit": "max"},
    {"generator": "allpages", "gapnamespace": 4, "gapprefix": f"Wikipedia:{ARCHIVE}/"},
    {"generator": "allpages", "redirects": 1},
    {"generator": "categorymembers", "gcmtitle": "Category:Absent"},
    {"generator": "categorymembers", "gcmtitle": "No category"},
]


@pytest.fixture(autouse=True)
def the_same_pages(fake, mediawiki):
    root = "Wikipedia:Compared pages"
    for server in (fake, mediawiki):
        server["enwiki"].edit(root)
        server["enwiki"].edit(f"{root}/2004/March")
        server["enwiki"].edit(f"{root}/2004/Mar", redirect=f"{root}/2004/March")


def get(server, target):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", target, headers={"Host": WIKIS["enwiki"]["host"]})
        response = connection.getresponse()
        body = response.read()
        return response.status, {} if response.getheader("Location") else json.loads(body)


def test_it_answers_for_pages_as_mediawiki_does(fake, mediawiki):
    def outline(server, title):
        status, body = get(server, f"/w/rest.php/v1/page/{title}/with_html")
        return status, body.get("errorKey"), body.get("key"), status == 200 and set(body)

    assert [outline(fake, title) for title in PAGES] == [outline(mediawiki, title) for title in PAGES]


def test_it_answers_queries_as_mediawiki_does(fake, mediawiki):
    def outline(server, params):
        status, body = get(server, f"/w/api.php?action=query&format=json&formatversion=2&prop=info&{urlencode(params)}")
        query, marks = body.get("query", {}), {"missing", "invalid", "redirect", "lastrevid", "touched"}
        pages = {page["title"]: (page.get("ns"), marks & set(page)) for page in query.get("pages", [])}
        steps = {step["from"]: step["to"] for step in query.get("normalized", []) + query.get("redirects", [])}
        return status, body.get("error", {}).get("code"), "query" in body, pages, steps

    assert [outline(fake, params) for params in QUERIES] == [outline(mediawiki, params) for params in QUERIES]

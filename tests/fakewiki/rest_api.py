"""`GET /w/rest.php/v1/page/{title}/with_html`, as MediaWiki answers it."""

from urllib.parse import quote

from tests.fakewiki.answer import Answer, json_answer, timestamp
from tests.fakewiki.samples import key


def path(title):
    return f"/w/rest.php/v1/page/{quote(key(title), safe='')}/with_html"


def error(status, error_key):
    return json_answer({"errorKey": error_key, "messageTranslations": {"en": error_key}, "httpCode": status}, status)


def with_html(wiki, asked, params):
    title = wiki.normalize(asked)
    if title is None:
        return error(403, "rest-permission-denied-title")
    page = wiki.pages.get(title)
    if page is None:
        return error(404, "rest-nonexistent-title")
    if asked != key(title):
        return Answer(301, headers={"Location": path(title)})
    if page.redirect and params.get("redirect") != "no":
        # Newer MediaWiki adds this query, so that a double redirect ends in a stub.
        return Answer(307, headers={"Location": f"{path(page.redirect)}?redirect=no"})
    return json_answer(
        {
            "id": page.id,
            "key": key(title),
            "title": title,
            "latest": {"id": page.revision, "timestamp": timestamp(page.edited)},
            "content_model": "wikitext",
            "license": {"url": "https://creativecommons.org/licenses/by-sa/4.0/", "title": "CC BY-SA 4.0"},
            **({"redirect_target": f"{path(page.redirect)}?redirect=no"} if page.redirect else {}),
            "html": page.html,
        }
    )

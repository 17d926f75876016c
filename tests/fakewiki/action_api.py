"""`/w/api.php?action=query&formatversion=2`, as MediaWiki answers it, for the modules that the binary uses."""

from tests.fakewiki.answer import json_answer, timestamp
from tests.fakewiki.wiki import capitalized


def error(code, info="", headers=None):
    return json_answer({"error": {"code": code, "info": info or code}}, headers=headers)


def query(wiki, params):
    if (params.get("action"), params.get("format"), params.get("formatversion")) != ("query", "json", "2"):
        return error("badvalue", "The fake server knows only action=query&format=json&formatversion=2.")
    if params.get("generator") == "allpages":
        return all_pages(wiki, params)
    if params.get("generator") == "categorymembers":
        return category_members(wiki, params)
    if params.get("meta") == "siteinfo":
        return json_answer({"batchcomplete": True, "query": {"general": {"mainpage": "Main Page"}}})
    if "titles" in params:
        return look_up(wiki, params)
    return error("badvalue", f"The fake server does not know {params}.")


def all_pages(wiki, params):
    if "redirects" in params:
        return error("params", "Use gapfilterredir=nonredirects instead of redirects with allpages as a generator.")
    namespace, prefix = int(params.get("gapnamespace", 0)), capitalized(params.get("gapprefix", "").replace("_", " "))
    split = {title: wiki.split(title) for title in wiki.pages}
    titles = [title for title, (number, rest) in split.items() if number == namespace and rest.startswith(prefix)]
    return batch(wiki, titles, params, "gapcontinue")


def category_members(wiki, params):
    category = wiki.normalize(params.get("gcmtitle", ""))
    if category is None or wiki.split(category)[0] != 14:
        return error("invalidcategory", "The category name you entered is not valid.")
    left_out = {"page": (6, 14), "page|subcat": (6,)}.get(params.get("gcmtype"), ())
    members = [title for title, page in wiki.pages.items() if page.category == category]
    return batch(wiki, [title for title in members if wiki.split(title)[0] not in left_out], params, "gcmcontinue")


def batch(wiki, titles, params, token):
    titles = sorted(title for title in titles if title >= params.get(token, ""))
    answer = {"batchcomplete": True}
    if titles:
        answer["query"] = {"pages": [info(wiki, title, params) for title in reversed(titles[: wiki.batch])]}
    if len(titles) > wiki.batch:
        answer["continue"] = {token: titles[wiki.batch], "continue": f"{token}||"}
    return json_answer(answer)


def look_up(wiki, params):
    titles = params["titles"]
    titles = titles[1:].split("\x1f") if titles.startswith("\x1f") else titles.split("|")
    if len(titles) > 50:
        return error("toomanyvalues", 'Too many values supplied for parameter "titles". The limit is 50.')
    normalized, redirects, pages = {}, {}, {}
    for asked in titles:
        title = wiki.normalize(asked)
        if title is None:
            pages[asked] = {"title": asked, "invalidreason": "The title contains invalid characters.", "invalid": True}
            continue
        if title != asked:
            normalized[asked] = title
        seen = set()
        while "redirects" in params and title not in seen and title in wiki.pages and wiki.pages[title].redirect:
            seen.add(title)
            redirects[title] = wiki.pages[title].redirect
            title = redirects[title]
        if title not in seen:  # a loop yields no page
            pages[title] = info(wiki, title, params)
    parts = {
        "normalized": [{"fromencoded": False, "from": start, "to": end} for start, end in normalized.items()],
        "redirects": [{"from": start, "to": end} for start, end in redirects.items()],
        "pages": list(reversed(pages.values())),  # MediaWiki promises no order
    }
    return json_answer({"batchcomplete": True, "query": {name: part for name, part in parts.items() if part}})


def info(wiki, title, params):
    named = {"ns": wiki.split(title)[0], "title": title}
    page = wiki.pages.get(title)
    if page is None:
        return named | {"missing": True}
    named["pageid"] = page.id
    props = params.get("prop", "").split("|")
    if "info" in props:
        named |= {"touched": timestamp(page.touched), "lastrevid": page.revision, "length": len(page.html)}
        named |= {"redirect": True} if page.redirect else {}
    if "langlinks" in props and params.get("lllang") in page.langlinks:
        named["langlinks"] = [{"lang": params["lllang"], "title": page.langlinks[params["lllang"]]}]
    return named

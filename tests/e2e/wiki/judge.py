"""Judges a backfill as a user who knows only what the program says, and then compares the table with the layout."""

import html
import json
import re
from collections import Counter

from tests.services.mediawiki.layout import Role
from tests.services.mediawiki.prose import TAG


def flaws(program, layout):
    """How the table differs from the archive. It is whole and clean if there are none."""
    pages = {path.replace("_", " "): body for path, (_, body) in stored(program, layout.id).items()}
    # MediaWiki itself can repeat text within a page, such as the caption of a missing image.
    shown = Counter(tag for body in pages.values() for tag in set(TAG.findall(visible_text(body))))

    def holders(tags):
        return [title for title, page in layout.pages.items() if tags & set(TAG.findall(page.text))]

    found = {
        "lacks facts of": holders(layout.tags() - set(shown)),
        "has twice the facts of": holders({tag for tag, count in shown.items() if count > 1}),
        "holds the foreign pages": sorted(set(pages) - {*layout.titles(), *layout.titles(Role.OPTIONAL)}),
    }
    return {flaw: titles for flaw, titles in found.items() if titles}


def stored(program, wiki_id):
    return program.pages(wiki_id) if program.snapshots() else {}


def visible_text(page):
    """Attributes repeat what was passed to a template."""
    return html.unescape(re.sub(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""", "", page))


def judge(program, layout, *flags):
    """The wiki is whole at once, or red with an entry that makes it whole, clean and green for good."""
    history = []

    def fetch(*flags):
        run = program.run("fetch", "--wiki", layout.id, "--json", *flags, exits=None)
        (report,) = json.loads(run.stdout)["wikis"]
        found = flaws(program, layout)
        outcome = {"exit": run.returncode, "the table": found or "whole and clean", "error": report.get("error")}
        history.append({"flags": flags, **outcome, "audit": report.get("audit")})
        return run.returncode, found, report.get("audit") or {}

    def require(condition, verdict):
        assert condition, f"{verdict}\n{json.dumps(history, ensure_ascii=False, indent=1)}"

    code, found, audit = fetch(*flags)
    require(code != 0 or not found, "MISS: green, but the table is not the archive")
    require(code == 0 or found, "FALSE ALARM: red, but the table is the archive")
    if code != 0:
        require(code == 1 and audit.get("verdict") == "suspect", "red, but not from the audit")
        require(audit.get("wiki_entry"), "NO OFFER: red, with no entry to try")
        program.run("validate", "--wiki", layout.id, exits=1)
        code, found, _ = fetch("--wiki-entry", audit["wiki_entry"])
        require(not found, "BAD OFFER: the table is not the archive after the offered entry")
        require(code == 0, "STILL RED after the offered entry")
    code, found, _ = fetch()
    require(code == 0 and not found, "FORGOTTEN: a later run without the entry is not whole and green")
    validation = program.run("validate", "--wiki", layout.id, exits=None)
    require(validation.returncode == 0, f"fetch is green, but validate is not:\n{validation.stdout}")

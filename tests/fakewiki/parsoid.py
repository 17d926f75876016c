"""Pieces of HTML as Parsoid writes them, for the bodies of made-up pages."""

import html
import zlib
from urllib.parse import quote


def link(title):
    href = quote(title.replace(" ", "_"), safe=":/")
    return f'<a rel="mw:WikiLink" href="./{href}">{html.escape(title)}</a>'


def facts(about, count=3):
    """A list of facts. They and their links are the same only for the same `about`."""
    subject = f"Subject {zlib.crc32(about.encode())}"
    items = (f"<li>… that {link(f'{subject}-{n}')} is in “{html.escape(about)}”?</li>" for n in range(count))
    return f"<ul>{''.join(items)}</ul>"


def index(titles):
    return f"<ul>{''.join(f'<li>{link(title)}</li>' for title in titles)}</ul>"


def nominations(about):
    signature = f"{link('User:Example')} 12:00, 1 May 2020 (UTC)"
    return "".join(f"{facts(f'{about} {n}', 1)}<dl><dd>Rejected. {signature}</dd></dl>" for n in range(3))


def omitted(title):
    return f"{link(title)}<!-- WARNING: template omitted, post-expand include size too large -->"

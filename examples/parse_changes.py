"""An example of a parser that reads only the changed pages. It keeps each page's links in SQLite.

    python3 parse_changes.py [--snapshot ID] links.db

It needs `dyk-archive` on the PATH, and the variables that lead to the table, such as DYK_CATALOG.

The links and the cursor are saved in one transaction. After a crash the database is as it was, and the next run
repeats the work. To start again from nothing, as when the cursor's snapshot has expired, delete the database.
"""

import argparse
import json
import re
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

SCHEMA = """
    CREATE TABLE IF NOT EXISTS pages (wiki_id, archive_path, rev_id, links, PRIMARY KEY (wiki_id, archive_path));
    CREATE TABLE IF NOT EXISTS cursor (snapshot TEXT);
"""
# So many of the longest titles still fit in one argument.
TITLES_AT_ONCE = 200


class Links(HTMLParser):
    """Put your own parser in its place."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.titles: list[str | None] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and ("rel", "mw:WikiLink") in attrs:
            self.titles.append(dict(attrs).get("title"))


def dyk_archive(*arguments: str) -> bytes:
    return subprocess.run(["dyk-archive", *arguments], stdout=subprocess.PIPE, check=True).stdout


def read_pages(wiki_id: str, titles: list[str], snapshot: str) -> Iterator[tuple[str, int, str]]:
    """The title, revision and HTML of just those pages."""
    for start in range(0, len(titles), TITLES_AT_ONCE):
        pattern = "|".join(map(re.escape, titles[start : start + TITLES_AT_ONCE]))
        with tempfile.TemporaryDirectory() as out:
            dyk_archive(
                "export", f"--wiki={wiki_id}", f"--snapshot={snapshot}", f"--match=^({pattern})$", f"--out={out}"
            )
            for page in map(json.loads, Path(out, "index.jsonl").read_bytes().splitlines()):
                yield page["archive_path"], page["rev_id"], Path(out, page["file"]).read_text("utf-8")


def catch_up(database: sqlite3.Connection, snapshot: str | None) -> int:
    """Brings the database to that snapshot, or to the current one. Returns the number of changes."""
    flags = [f"--since={since}" for (since,) in database.execute("SELECT snapshot FROM cursor")]
    if snapshot:
        flags.append(f"--snapshot={snapshot}")
    with tempfile.TemporaryDirectory() as folder:
        cursor_file = Path(folder, "cursor")
        changes = dyk_archive("changes", f"--next-cursor={cursor_file}", *flags).splitlines()
        cursor = cursor_file.read_text().strip()

    to_parse = defaultdict(list)
    for change in map(json.loads, changes):
        if change["action"] == "delete":
            database.execute("DELETE FROM pages WHERE wiki_id = :wiki_id AND archive_path = :archive_path", change)
        else:
            to_parse[change["wiki_id"]].append(change["archive_path"])
    for wiki_id, titles in to_parse.items():
        for title, rev_id, html in read_pages(wiki_id, titles, cursor):
            links = json.dumps(Links(html).titles, ensure_ascii=False)
            database.execute("REPLACE INTO pages VALUES (?, ?, ?, ?)", (wiki_id, title, rev_id, links))

    if cursor:  # a table with no snapshot gives none
        database.execute("DELETE FROM cursor")
        database.execute("INSERT INTO cursor VALUES (?)", [cursor])
    return len(changes)


def main() -> None:
    parser = argparse.ArgumentParser(description="Keeps the links of each archive page in SQLite.")
    parser.add_argument("database", type=Path)
    parser.add_argument("--snapshot", metavar="ID", help="stop at this snapshot, not at the current one")
    arguments = parser.parse_args()

    database = sqlite3.connect(arguments.database)
    database.executescript(SCHEMA)
    with database:
        database.execute("BEGIN IMMEDIATE")
        changes = catch_up(database, arguments.snapshot)
    print(f"changes: {changes}")


if __name__ == "__main__":
    main()

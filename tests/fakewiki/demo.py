"""The whole job for 25 wikis, against the fake server: python3 -m tests.fakewiki.demo BINARY WAREHOUSE

One wiki's archive is not where its entry says, so it goes red, and is fixed with the entry that the audit offers.
The warehouse must be new, since the table remembers the fix.
"""

import json
import os
import shlex
import subprocess
import sys

from tests.fakewiki import FakeWikis, parsoid

FACTS = {
    "1er semestre": ["the Eiffel Tower|grows taller in summer", "Mont Blanc|is measured every two years"],
    "2e semestre": ["the Loire|is the longest river in France", "Lyon|lies where two rivers meet"],
}


def rename_the_new_pages(frwiki):
    for half, facts in FACTS.items():
        items = (
            f"<li>… that {parsoid.link(subject)} {rest}?</li>" for subject, rest in (fact.split("|") for fact in facts)
        )
        frwiki.edit(f"{frwiki.prefix}2025/{half}", f"<ul>{''.join(items)}</ul>")


def main(binary, warehouse):
    # The settings of a real deployment, such as DYK_CATALOG or a proxy, must not steer made-up pages.
    env = {name: os.environ[name] for name in ("PATH", "TERM", "LANG", "NO_COLOR") if name in os.environ}
    env |= {"DYK_WAREHOUSE": warehouse, "DYK_CONTACT": "demo@example.org", "DYK_RATE": "100"}

    def run(comment, *arguments, exits=0):
        print(f"\n# {comment}\n$ dyk-archive {shlex.join(arguments)}", flush=True)
        if (code := subprocess.run([binary, *arguments], env=env).returncode) != exits:
            sys.exit(f"That exited {code}, not {exits}.")

    with FakeWikis() as fake:
        env["DYK_ENDPOINT"] = fake.url
        rename_the_new_pages(fake["frwiki"])
        run("French Wikipedia has renamed its newest pages, so the audit finds it suspect.", "fetch", "--all", exits=1)
        report = subprocess.run([binary, "validate", "--wiki", "frwiki", "--json"], env=env, capture_output=True)
        entry = json.loads(report.stdout)["wikis"][0]["audit"]["wiki_entry"]
        run("Those are facts, so take the offered entry.", "fetch", "--wiki", "frwiki", "--wiki-entry", entry)
        run("The table remembers it.", "validate")
    print(f"\nThe pages are made up. Try next: {shlex.join([binary, 'coverage', '--warehouse', warehouse])}")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)

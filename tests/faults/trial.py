"""One round of the campaign: the wikis change, a run meets a fault, and PyIceberg judges what is left."""

import json
import signal
from collections import Counter

from pyiceberg.exceptions import NoSuchTableError

WIKIS = ["enwiki", "ruwiki", "zhwiki"]
KILLED = -signal.SIGKILL


def state(program):
    """Each wiki's pages, and each snapshot's wiki."""
    pages = {wiki_id: {} for wiki_id in WIKIS}
    try:
        table = program.table() if program.env.get("DYK_CATALOG") or program.warehouse.exists() else None
    except NoSuchTableError:
        table = None
    snapshots = table.snapshots() if table else []
    for row in table.scan().to_arrow().to_pylist() if snapshots else []:
        assert row["archive_path"] not in pages[row["wiki_id"]], f"{row['archive_path']} is there twice"
        pages[row["wiki_id"]][row["archive_path"]] = (row["rev_id"], row["content_body"])
    return pages, {snapshot.snapshot_id: snapshot.summary["dyk.wiki"] for snapshot in snapshots}


def change(wiki, dice):
    """Edits one page for certain, and may add or delete another."""
    title = dice.choice(wiki.titles())
    wiki.edit(title)
    wiki.touch(title, f"<!-- {dice.randbytes(dice.choice([10, 500, 5000])).hex()} -->")
    rest = {"enwiki": "{}/May", "ruwiki": "{}-05", "zhwiki": "{}年5月"}[wiki.id].format(dice.randrange(2030, 2034))
    if wiki.prefix + rest not in wiki.pages:
        wiki.edit(wiki.prefix + rest)
    elif dice.random() < 0.5:
        wiki.delete(wiki.prefix + rest)


class Trial:
    def __init__(self, program, fake, dice, wikis=None, before=None):
        self.program = program
        self.fake = fake
        self.dice = dice
        self.wikis = wikis or dice.sample(WIKIS, 2)
        self.old, self.old_snapshots = before or state(program)
        fake.heal()
        for wiki_id in self.wikis:
            change(fake[wiki_id], dice)
        fake.tick()
        self.new = self.old | {wiki_id: fake[wiki_id].archive() for wiki_id in self.wikis}

    def go_on(self):
        """After a verdict, changes the wikis again within the same round."""
        self.__init__(self.program, self.fake, self.dice, before=self.after)

    def fetch(self, env=None):
        wikis = [f"--wiki={wiki_id}" for wiki_id in self.wikis]
        return self.program.start("fetch", *wikis, "--allow-shrink", "--json", env=env)

    def expire(self, env=None):
        return self.program.start("expire", "--older-than=0s", env=env)

    def judge(self, *fetches, exits=(0, 75)):
        """Every partition is whole, old or new, by one snapshot at most, and no run has misreported it."""
        self.after = pages, snapshots = state(self.program)
        added = Counter(wiki_id for id_, wiki_id in snapshots.items() if id_ not in self.old_snapshots)
        for wiki_id in WIKIS:
            assert pages[wiki_id] in (self.old[wiki_id], self.new[wiki_id]), f"{wiki_id} is neither old nor new"
            assert added[wiki_id] <= (pages[wiki_id] != self.old[wiki_id]), f"{wiki_id} has a snapshot too many"
        for done in fetches:
            assert done.returncode in exits, f"exit {done.returncode}: {done.stderr}"
            assert done.returncode != 0 or pages == self.new, f"exit 0, but the table is old: {done.stderr}"
        if len(fetches) == 1 and fetches[0].returncode in (1, 75):
            self.judge_failure(fetches[0], pages)

    def judge_failure(self, done, pages):
        """A wiki that is reported as failed is old, unless the report admits that it cannot know."""
        reports = json.loads(done.stdout).get("wikis")
        if reports is None:
            assert pages == self.old, f"no wiki was begun, but the table is new: {done.stderr}"
            return
        assert any(report["exit_code"] == done.returncode for report in reports), done.stdout
        for report in reports:
            if "unknown" not in (report["error"] or ""):
                expected = self.old if report["exit_code"] else self.new
                assert pages[report["wiki_id"]] == expected[report["wiki_id"]], report

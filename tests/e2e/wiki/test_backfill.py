"""The whole job on real MediaWiki."""

from datetime import datetime

from tests.e2e.wiki.judge import flaws
from tests.fakewiki import WIKIS, burst, key, rest_api
from tests.services.mediawiki.archives import subjects

# The requests that the audit may add to a first run, and those of a whole unchanged rerun, for an average wiki.
AUDIT_REQUESTS = 10
RERUN_REQUESTS = 6
# What it takes only to list these 25 archives.
LISTING_REQUESTS = 47


def test_all_25_wikis_are_green_at_once_and_hold_every_fact_once(program, mediawiki):
    reports = program.json("fetch", "--all")["wikis"]
    assert {report["wiki_id"]: report["audit"]["verdict"] for report in reports} == dict.fromkeys(WIKIS, "complete")
    assert program.json("validate")["passed"]
    assert {wiki.id: flaws(program, wiki.layout) for wiki in mediawiki.wikis.values()} == {name: {} for name in WIKIS}


def test_every_row_is_what_the_wiki_serves(program, mediawiki):
    mediawiki["ruwiki"].edit(f"{mediawiki['ruwiki'].prefix}2010 что? А & Б + 100% / итог")
    program.run("fetch", "--all")
    served = []
    for wiki in mediawiki.wikis.values():
        for title in wiki.titles():
            page = wiki.served(title)
            served.append(
                {
                    "wiki_id": wiki.id,
                    "host": wiki.host,
                    "archive_path": key(title),
                    "content_body": page["html"],
                    "rev_id": page["latest"]["id"],
                    "rev_dt": datetime.fromisoformat(page["latest"]["timestamp"]),
                    "dated": WIKIS[wiki.id].get("dated", True),
                    "error": None,
                    "http_status": 200,
                    "source_url": f"https://{wiki.host}{rest_api.path(title)}",
                }
            )
    rows = program.rows(selected_fields=tuple(served[0]))
    assert rows == sorted(served, key=lambda row: (row["wiki_id"], row["archive_path"]))
    assert set("?&+%/\u200c") <= set("".join(row["archive_path"] for row in rows))


def test_the_server_sees_no_more_than_the_rate(program, mediawiki):
    program.run("fetch", "--wiki", "enwiki,dewiki,zhwiki,fawiki,arwiki", "--rate", "20")
    # The log counts whole milliseconds.
    assert burst(mediawiki.requests, rate=20) <= 1 + 3 + 0.1


def test_the_audit_adds_few_requests_to_a_first_run(program, mediawiki):
    program.run("fetch", "--all")
    without_audit = LISTING_REQUESTS + len(program.rows())
    assert len(mediawiki.requests) - without_audit <= AUDIT_REQUESTS * len(WIKIS)


def test_an_unchanged_rerun_takes_few_requests_and_makes_no_snapshot(program, mediawiki):
    program.run("fetch", "--all")
    before = program.snapshots()
    mediawiki.forget_requests()
    program.run("fetch", "--all")
    assert program.snapshots() == before
    assert len(mediawiki.requests) <= RERUN_REQUESTS * len(WIKIS)


def test_hundreds_of_nominations_are_judged_by_a_sample_and_hide_no_page(program, mediawiki):
    """They sort before the archive's pages, and fill the first answer of the listing."""
    mediawiki.rearrange("fawiki", lambda site: site.nominations(*subjects(site, 520), threads=1))
    fawiki = mediawiki["fawiki"]
    program.fetch("fawiki")
    assert program.pages("fawiki") == fawiki.archive()
    assert len(mediawiki.requests) <= len(fawiki.titles()) + 2 * AUDIT_REQUESTS


def test_a_refetch_leaves_no_duplicate_and_touches_no_other_partition(program, mediawiki):
    program.run("fetch", "--wiki", "ruwiki", "--wiki", "fawiki")
    before = program.rows("fawiki")
    assert program.fetch("ruwiki", "--refetch")["snapshot"]
    assert (program.pages("ruwiki"), program.rows("fawiki")) == (mediawiki["ruwiki"].archive(), before)


def test_a_wiki_that_was_down_is_fixed_by_a_retry(program, mediawiki):
    both = ["--wiki", "enwiki", "--wiki", "dewiki"]
    mediawiki.take_down("dewiki")
    program.run("fetch", *both, exits=75)
    program.run("validate", *both, exits=1)
    mediawiki.bring_up("dewiki")
    program.fetch("dewiki")
    assert program.json("validate", *both)["passed"]


def test_a_wrong_endpoint_exits_1(program, mediawiki):
    assert "404" in program.fetch("enwiki", "--endpoint", f"{mediawiki.url}/wrong", exits=1)["error"]

"""The whole job on real MediaWiki."""

from datetime import datetime

import pytest

from tests.fakewiki import WIKIS, burst, key, rest_api


@pytest.mark.parametrize("mediawiki", ["large"], indirect=True)
def test_every_row_of_all_25_wikis_is_what_the_wiki_serves(program, mediawiki):
    program.run("fetch", "--all")
    assert program.json("validate")["passed"]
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
    assert len(program.rows("idwiki")) > 500
    assert set("?&+%/\u200c") <= set("".join(row["archive_path"] for row in rows))


def test_the_server_sees_no_more_than_the_rate(program, mediawiki):
    program.run("fetch", "--all", "--rate", "20")
    # The log counts whole milliseconds.
    assert burst(mediawiki.requests, rate=20) <= 1 + 3 + 0.1


def test_an_unchanged_rerun_fetches_no_page_and_makes_no_snapshot(program, mediawiki):
    mediawiki.settle()
    program.run("fetch", "--all")
    before = program.table().metadata_location
    mediawiki.forget_requests()
    program.run("fetch", "--all")
    assert program.table().metadata_location == before
    assert {request.api for request in mediawiki.requests} == {"action"}
    assert len(mediawiki.requests) <= 1900 / 25, "a full archive takes about 1,900 requests"


def test_a_refetch_leaves_no_duplicate_and_touches_no_other_partition(program, mediawiki):
    program.run("fetch", "--wiki", "ruwiki", "--wiki", "fawiki")
    before = program.rows("fawiki")
    assert program.fetch("ruwiki", "--refetch")["snapshot"]
    assert (program.pages("ruwiki"), program.rows("fawiki")) == (mediawiki["ruwiki"].archive(), before)


def test_a_wiki_that_was_down_is_mended_by_a_retry(program, mediawiki):
    both = ["--wiki", "enwiki", "--wiki", "dewiki"]
    mediawiki.take_down("dewiki")
    program.run("fetch", *both, exits=75)
    program.run("validate", *both, exits=1)
    mediawiki.bring_up("dewiki")
    program.fetch("dewiki")
    assert program.json("validate", *both)["passed"]


def test_a_wrong_endpoint_exits_1(program, mediawiki):
    assert "404" in program.fetch("enwiki", "--endpoint", f"{mediawiki.url}/wrong", exits=1)["error"]

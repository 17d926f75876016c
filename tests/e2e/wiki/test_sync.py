"""Changes on a real wiki, as `completeness`, `fetch` and `changes` see them."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.fakewiki import WIKIS, key
from tests.services.pushgateway import Pushgateway

PAGE, NEW = (WIKIS["dewiki"]["prefix"] + month for month in ("2023/11", "2030/01"))


def edit_template(wiki):
    time.sleep(1)  # MediaWiki keeps serving a render from the second in which the page was touched
    wiki.edit("Template:Head", "new heading", decoy=True)
    wiki.run_jobs()


@pytest.mark.parametrize(
    ("change", "not_held", "actions"),
    [
        pytest.param(lambda wiki: wiki.edit(PAGE), [PAGE], {PAGE: "update"}, id="an edit"),
        pytest.param(edit_template, [], {PAGE: "update"}, id="a template edit"),
        pytest.param(lambda wiki: wiki.edit(NEW), [NEW], {NEW: "create"}, id="a new page"),
        pytest.param(lambda wiki: wiki.delete(PAGE), [], {PAGE: "delete"}, id="a deletion"),
        pytest.param(lambda wiki: wiki.move(PAGE, NEW), [NEW], {PAGE: "delete", NEW: "create"}, id="a move"),
    ],
)
def test_a_change_on_the_wiki_is_seen(program, mediawiki, change, not_held, actions):
    dewiki = mediawiki["dewiki"]
    dewiki.edit("Template:Head", "old heading", decoy=True)
    dewiki.edit(PAGE, "{{Head}}\n" + dewiki.layout.pages[PAGE].text)
    dewiki.run_jobs()
    mediawiki.settle()
    since = program.fetch("dewiki")["snapshot"]
    change(dewiki)

    (wiki,) = program.json("completeness", "--wiki", "dewiki", exits=1 if not_held else 0)["wikis"]
    assert wiki["missing"] + wiki["stale"] == list(map(key, not_held))
    assert program.fetch("dewiki")["reused"] >= 2
    assert program.pages("dewiki") == dewiki.archive()
    changes = map(json.loads, program.run("changes", "--since", since).stdout.splitlines())
    assert {line["archive_path"]: line["action"] for line in changes} == {key(t): a for t, a in actions.items()}
    assert program.json("completeness", "--wiki", "dewiki")["ratio"] == 1


def test_a_real_pushgateway_holds_the_metrics_also_after_its_restart(program, mediawiki):
    program.run("fetch", "--all")
    expected = {}
    for wiki_id in WIKIS:
        pages = program.pages(wiki_id).values()
        expected["dyk_archive_wiki_completeness_ratio", wiki_id] = 1
        expected["dyk_archive_pages", wiki_id] = len(pages)
        expected["dyk_archive_bytes", wiki_id] = sum(len(html.encode()) for _, html in pages)
    mediawiki["dewiki"].edit(NEW)
    held = len(program.rows())
    expected["dyk_archive_wiki_completeness_ratio", "dewiki"] = 4 / 5
    expected["dyk_archive_completeness_ratio"] = held / (held + 1)

    first_day = datetime.now(UTC).date()
    with Pushgateway() as gateway:
        for _ in range(2):
            program.run("completeness", "--pushgateway", gateway.url, exits=1)
            metrics = gateway.metrics()
            checked = metrics.pop("dyk_archive_days_checked_total")
            under = metrics.pop("dyk_archive_days_under_threshold_total")
            assert 1 <= checked == under <= 1 + (datetime.now(UTC).date() - first_day).days
            assert metrics == pytest.approx(expected)
            gateway.restart()

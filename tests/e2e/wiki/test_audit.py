"""Green means that the table holds the archive, wherever that is."""

import pytest

from tests.e2e.wiki.cases import cases_of, irregular, misleading, misplaced
from tests.e2e.wiki.judge import judge

CASES = cases_of(misplaced, misleading, irregular)


@pytest.mark.parametrize("name", CASES)
def test_a_wiki_is_whole_at_once_or_after_the_offered_entry(program, mediawiki, name):
    case = CASES[name]
    flags = case.flags
    if case.after_backfill:
        program.fetch(case.wiki_id, *flags)
        flags = []
    mediawiki.rearrange(case.wiki_id, case.change)
    judge(program, mediawiki[case.wiki_id].layout, *flags)

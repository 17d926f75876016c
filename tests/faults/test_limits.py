"""The stated limits, in the image and under a memory cap. It takes minutes, so only `make limits` runs it."""

import random

import pytest

from tests.e2e.image.conftest import docker  # noqa: F401
from tests.fakewiki import faults
from tests.fakewiki.parsoid import facts

FETCH = ["fetch", "--wiki=enwiki"]
# With its facts and the JSON around it, just under the 64 MiB that a body may have.
LARGEST_PAGE = (64 << 20) - 3000


@pytest.fixture
def capped(request):
    """Runs a command with that many MiB and no swap. The kernel's kill would be exit 137."""
    image = request.getfixturevalue("docker")

    def run(mebibytes, *command, exits=0):
        return image.run(*command, flags=[f"--memory={mebibytes}m", f"--memory-swap={mebibytes}m"], exits=exits)

    run.lake = image.lake
    return run


def enlarge(fake, count):
    enwiki = fake["enwiki"]
    dice = random.Random(1)
    for title in enwiki.titles()[:count]:
        enwiki.edit(title, body=facts(title) + dice.randbytes(LARGEST_PAGE // 2).hex())
    fake.tick()
    return enwiki


@pytest.mark.parametrize(("pages", "mebibytes"), [(1, 384), (6, 768)])
def test_pages_of_64_mib_are_fetched_carried_over_and_exported(capped, fake, pages, mebibytes):
    enwiki = enlarge(fake, pages)
    capped(mebibytes, *FETCH)
    enwiki.edit(enwiki.prefix + "2030/May")
    capped(mebibytes, *FETCH)
    capped(mebibytes, "export", "--out=pages")
    assert capped.lake.pages("enwiki") == enwiki.archive()


def test_bodies_that_unpack_to_far_over_the_limit_are_error_rows(capped, fake):
    fake.script(faults.gzip_bomb(512), api="rest", times=3)
    capped(256, *FETCH)
    assert [row["error"] is None for row in capped.lake.rows()].count(False) == 3


def test_a_wiki_of_20000_pages_is_fetched_and_checked(capped, fake):
    enwiki = fake["enwiki"]
    # A listed redirect counts too.
    for number in range(20_000 - len(enwiki.titles()) - 1):
        enwiki.edit(f"{enwiki.prefix}2030/Part{number}")
    fake.tick()
    enwiki.batch = 5000
    for command in (FETCH, FETCH, ["validate", "--wiki=enwiki"], ["completeness", "--wiki=enwiki"]):
        capped(128, *command)
    assert capped.lake.pages("enwiki") == enwiki.archive()

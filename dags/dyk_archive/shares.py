"""How the pods of a run share its rate. No wiki's size is known beforehand, so a share grows as others finish."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

from .settings import PUBLIC_RATE, Settings

# A share lies idle while its pod starts and ends, so many small shares lose less than a few large ones.
MOST_PODS = 10
# What Wikimedia allows the public in flight.
PUBLIC_CONCURRENCY = 3
# This many pages fit a pod's memory.
MOST_CONCURRENCY = 10
SECONDS_A_PAGE = 1.5


@dataclass(frozen=True)
class Share:
    """What one pod may use."""

    rate: float
    concurrency: int

    def as_toml(self) -> str:
        """The program's --limits-file."""
        return f"rate = {self.rate}\nconcurrency = {self.concurrency}\n"


def keeps_to_public_limits(settings: Settings) -> bool:
    """An endpoint may be a proxy to the public wikis, so only one with a higher rate counts as a private gateway."""
    return not settings.gives("endpoint") or ".wikipedia.org" in settings.endpoint or settings.rate <= PUBLIC_RATE


def pods_at_once(settings: Settings) -> int:
    """The public may have one request on the Action API. Each pod keeps to that, so they must go one at a time."""
    return 1 if keeps_to_public_limits(settings) else min(MOST_PODS, floor(settings.rate))


def share(wiki: str, unfinished: Sequence[str], rate: float, settings: Settings) -> Share:
    """The shares of any pods that can run together add up to at most `rate`. None shrinks when a wiki finishes."""
    pods = min(pods_at_once(settings), len(unfinished))
    if pods == 1 or rate < pods:
        own_rate = rate / pods
    else:
        # Whole numbers, since a pod at 2.5 a second has 3 requests in some seconds. The first wikis get the remainder.
        place = min(unfinished.index(wiki), pods - 1)
        own_rate = ceil((floor(rate) - place) / pods)
    if keeps_to_public_limits(settings):
        return Share(own_rate, PUBLIC_CONCURRENCY)
    return Share(own_rate, min(MOST_CONCURRENCY, ceil(own_rate * SECONDS_A_PAGE)))

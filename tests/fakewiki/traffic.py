"""What a server saw, and measures of it."""

from bisect import bisect_left
from dataclasses import dataclass, field


@dataclass
class Request:
    at: float  # arrival, in seconds since 1970
    wiki: str | None
    api: str | None  # "action" or "rest"
    target: str
    title: str | None = None  # of a REST request, with spaces
    method: str = "GET"
    params: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)  # by lower-case name
    status: int | None = None
    answered: float | None = None  # taken before the answer is sent, so the client cannot have seen it earlier


def burst(requests, rate):
    """The most by which any stretch of time held more requests than `rate` allows.

    An even pace gives 1. A loaded machine can delay each request in flight until they arrive together, so the
    bound that always holds for a client that keeps its pace is 1 + its concurrency.
    """
    worst, least_ahead = 0, float("inf")
    for count, at in enumerate(sorted(request.at for request in requests)):
        ahead = count - (at - requests[0].at) * rate
        least_ahead = min(least_ahead, ahead)
        worst = max(worst, ahead - least_ahead + 1)
    return worst


def busiest_second(requests):
    times = sorted(request.at for request in requests)
    return max((bisect_left(times, at + 1) - index for index, at in enumerate(times)), default=0)


def most_in_flight(requests):
    return max(
        sum(other.at <= request.at < (other.answered or float("inf")) for other in requests) for request in requests
    )

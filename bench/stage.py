"""What the rows of one run share: the wikis' server, the back ends, and the tables that are already filled."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bench.archive import Archive
from bench.backends import LOCAL, Backend
from bench.contenders import PEERS, Contender, Job, Peer, Product
from bench.measure import Cost, median, middle
from bench.server import DAY, Server
from bench.shapes import EDITED_NIGHTLY

# The binary is so quick that one run says little.
QUICK_RUNS = 3


@dataclass
class Stage:
    archive: Archive
    server: Server
    folder: Path
    binary: Path
    chosen: list[str]
    """The names of the contenders."""
    backends: list[Backend]
    runs: int
    filled: dict[tuple[str, str], Contender] = field(default_factory=dict)

    @property
    def job(self) -> Job:
        return Job(self.server.url)

    def product(self, backend: Backend = LOCAL) -> Product:
        return Product(self.binary, backend, self.folder)

    def peers(self, backend: Backend = LOCAL) -> list[Peer]:
        names = [name for name in PEERS if name in self.chosen and backend.name in PEERS[name]]
        return [Peer(name, backend, self.folder) for name in names]

    def backfill(self, contender: Contender, server: Server, job: Job, runs: int) -> Cost:
        """Also makes sure that the contender asked for as many pages as there are."""
        pages = sum(len(server.wikis[wiki].titles) for wiki in job.wikis)

        def run() -> Cost:
            server.arrivals.clear()
            cost = contender.backfill(job)
            assert len(server.arrivals) >= pages, f"{contender.name} skipped pages:\n{contender.log.read_text()}"
            print(f"{contender.name} on {contender.backend.title}: {cost.wall:.2f} s", file=sys.stderr)
            return cost

        cost = median(runs, run)
        if job == self.job:
            self.filled[contender.name, contender.backend.name] = contender
        return cost

    def take_turns(self, product: Product, peers: list[Peer]) -> dict[Contender, Cost]:
        """Each one's median backfill. They alternate, since the machine's speed drifts within minutes."""
        # The binary goes first, so its first run also warms the servers up for the peers.
        order = list[Contender](one for peer in peers for one in (product, peer)) * self.runs
        order += [product] * (max(QUICK_RUNS, self.runs) - order.count(product))
        costs = defaultdict(list)
        for contender in order:
            costs[contender].append(self.backfill(contender, self.server, self.job, runs=1))
        return {contender: middle(runs) for contender, runs in costs.items()}

    def fill(self, contender: Contender) -> None:
        """Gives it a table with the whole archive: the one that it made for an earlier row, if there is one."""
        earlier = self.filled.get((contender.name, contender.backend.name))
        if earlier:
            vars(contender).update(vars(earlier))
        else:
            self.backfill(contender, self.server, self.job, runs=1)


def edit_newest_pages(server: Server) -> dict[str, str]:
    """A day passes, in which the newest page of ten wikis gains a fact. Returns each wiki's title."""
    return pass_a_day(server, {wiki_id: server.wikis[wiki_id].titles[-1] for wiki_id in EDITED_NIGHTLY})


def pass_a_day(server: Server, edited: dict[str, str]) -> dict[str, str]:
    server.wait(DAY / 2)
    for wiki_id, title in edited.items():
        server.wikis[wiki_id].edit(title)
    server.wait(DAY / 2)
    return edited

"""The benchmark's rows. Each measures, and holds the result against its targets."""

import random
import shutil
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from bench.backends import LOCAL
from bench.contenders import Job, Product
from bench.measure import Cost, median, middle
from bench.report import Report, costs, seconds
from bench.server import Server, serving
from bench.shapes import EDITED_NIGHTLY, WIKIS
from bench.stage import QUICK_RUNS, Stage, edit_newest_pages, pass_a_day

COSTS = ("wall", "CPU", "memory")
ONE_PAGE = ("bgwiki",)
NIGHTS = 90


def whole(stage: Stage) -> Report:
    """The whole archive"""
    report = Report("back end", "", *COSTS, "stored", labels=2)
    for backend in stage.backends:
        product = stage.product(backend)
        theirs = stage.take_turns(product, stage.peers(backend))
        ours = theirs.pop(product)
        for contender, cost in [(product, ours), *theirs.items()]:
            stored = f"{contender.stored():.1f} MB" if backend is LOCAL else ""
            report.add(backend.title if contender is product else "", contender.name, *costs(cost), stored)
        if theirs:
            fastest = min(theirs.values())
            report.at_least(f"{backend.title}: speed over the fastest peer's", fastest.wall / ours.wall, 3)
            report.at_most("CPU over that peer's", ours.cpu / fastest.cpu, 0.5)
            report.at_most("memory over that peer's", ours.memory / fastest.memory, 0.1)
        for spark in (peer for peer in theirs if peer.name == "Spark" and backend is LOCAL):
            report.at_most("bytes stored over Spark's", product.stored() / spark.stored(), 1)
    return report


def a_night(stage: Stage, product: Product) -> Cost:
    edit_newest_pages(stage.server)
    return product.fetch(stage.job)


def night(stage: Stage) -> Report:
    """A night"""
    report = Report("back end", "", *COSTS, labels=2)
    for backend in (backend for backend in stage.backends if backend.name in ("local", "hive")):
        product = stage.product(backend)
        stage.fill(product)
        ours = median(max(stage.runs, QUICK_RUNS), partial(a_night, stage, product))
        report.add(backend.title, product.name, *costs(ours))
        theirs = []
        for peer in (peer for peer in stage.peers(backend) if peer.name != "dlt"):
            stage.fill(peer)
            theirs.append(middle([peer.upsert(stage.job, edit_newest_pages(stage.server)) for _ in range(stage.runs)]))
            report.add("", peer.name, *costs(theirs[-1]))
        if theirs:
            report.at_least(f"{backend.title}: speed over the fastest upsert's", min(theirs).wall / ours.wall, 10)
    return report


def commands(stage: Stage) -> Report:
    """Every command"""
    columns = [time_commands(stage, stage.product(backend)) for backend in stage.backends]
    report = Report("", *(backend.title for backend in stage.backends))
    for name in columns[0]:
        report.add(name, *(seconds(column[name].wall) for column in columns))
    report.add("most memory", *(f"{max(cost.memory for cost in column.values()):.0f} MB" for column in columns))
    return report


def time_commands(stage: Stage, product: Product) -> dict[str, Cost]:
    stage.fill(product)
    a_night(stage, product)
    yesterday = product.snapshot()
    pages = product.folder / "pages"
    timed = {
        "`fetch`, a night": a_night(stage, product),
        "`fetch`, nothing changed": product.fetch(stage.job),
        "`discover`": product.ask("discover", stage.job),
        "`validate`": product.run("validate"),
        "`validate --read-all`": product.run("validate", "--read-all"),
        "`completeness`": product.ask("completeness", stage.job),
        "`coverage`": product.run("coverage"),
        "`changes`, of a night": product.run("changes", f"--since={yesterday}"),
        "`changes`, every page": product.run("changes"),
        "`export`": product.run("export", f"--out={pages}"),
        "`restore`, the largest wiki": product.run("restore", "--wiki=enwiki", f"--snapshot={yesterday}"),
        "`expire`, all history": product.run("expire", "--older-than=0s"),
    }
    shutil.rmtree(pages)
    return timed


def small(stage: Stage) -> Report:
    """Small jobs"""
    report = Report("job", "", *COSTS, labels=2)
    job = Job(stage.server.url, ONE_PAGE)
    product = stage.product()
    ours = stage.backfill(product, stage.server, job, max(stage.runs, QUICK_RUNS))
    report.add("a wiki of one page", product.name, *costs(ours))
    theirs = []
    for peer in stage.peers():
        theirs.append(stage.backfill(peer, stage.server, job, stage.runs))
        report.add("", peer.name, *costs(theirs[-1]))
    if theirs:
        report.at_least("one page: speed over the fastest peer's", min(theirs).wall / ours.wall, 25)

    stage.fill(product)
    ours = median(QUICK_RUNS, partial(product.run, "validate"))
    script = median(QUICK_RUNS, product.validate_with_pyiceberg)
    report.add("`validate`", product.name, *costs(ours))
    report.add("", "PyIceberg", *costs(script))
    report.at_most("`validate`: time over PyIceberg's", ours.wall / script.wall, 0.1)
    return report


def warehouse(stage: Stage) -> Report:
    """The warehouse after 90 nights"""
    rng = random.Random(1)

    def newest(server: Server, number: int) -> None:
        if number % 30 == 29:
            for wiki_id in EDITED_NIGHTLY:
                server.wikis[wiki_id].begin_page()
        edit_newest_pages(server)

    def at_random(among: slice, server: Server, _: int) -> None:
        pass_a_day(server, {wiki_id: rng.choice(server.wikis[wiki_id].titles[among]) for wiki_id in EDITED_NIGHTLY})

    report = Report("edited in each of ten wikis", "fresh table", "data files a night", "warehouse", "live data files")
    edits: dict[str, Callable[[Server, int], None]] = {
        "the newest page": newest,
        "the same old page": partial(at_random, slice(10, 11)),
        "one of the five newest, at random": partial(at_random, slice(-5, None)),
        "any page, at random": partial(at_random, slice(None)),
    }
    for name, edit in edits.items():
        fresh, nightly, stored, live = live_through_nights(stage, edit)
        report.add(name, f"{fresh:.1f} MB", f"{nightly:.2f} MB", f"{stored:.0f} MB", str(live))
        if edit is newest:
            report.at_most("the newest page: MB of data files a night", nightly, 1.5)
            report.at_most("the warehouse over a fresh table", stored / fresh, 3)
            report.at_most("live data files", live, 250)
    return report


def live_through_nights(stage: Stage, edit: Callable[[Server, int], None]) -> tuple[float, float, float, int]:
    """Megabytes in the fresh table, written a night, and stored at the end; then the number of live data files."""
    product = stage.product()
    with serving(stage.archive) as server:
        job = Job(server.url)
        product.backfill(job)
        fresh = product.stored()
        first_files = product.files("*.parquet")
        for number in range(NIGHTS):
            edit(server, number)
            product.fetch(job)
    nightly = sum(size for file, size in product.files("*.parquet").items() if file not in first_files) / NIGHTS / 1e6
    product.run("expire")
    stored = product.stored()
    product.run("expire", "--older-than=0s")
    return fresh, nightly, stored, len(product.files("*.parquet"))


def paced(stage: Stage) -> Report:
    """At 10 requests a second"""
    report = Report("", *COSTS, "requests", "of the limit")
    product = stage.product()
    with serving(stage.archive, slow=True) as server:
        job = Job(server.url, rate=10, concurrency=15)
        for contender in [product, *stage.peers()]:
            cost = stage.backfill(contender, server, job, runs=1)
            requests = len(server.arrivals)
            share = requests / job.rate / cost.wall
            report.add(contender.name, *costs(cost), f"{requests:,}", f"{share:.1%}")
            if contender is product:
                gap = max(later - earlier for earlier, later in pairwise(server.arrivals))
                rerun = product.fetch(job)
                report.add("unchanged rerun", *costs(rerun), str(len(server.arrivals) - requests), "")
                report.at_least("share of the limit", share, 0.95)
                report.at_most("longest gap between requests, in seconds", gap, 0.5)
                report.at_least("unchanged rerun: speed over the first run's", cost.wall / rerun.wall, 20)
    return report


def scale(stage: Stage) -> Report:
    """Larger archives"""
    report = Report("", "pages", "HTML", *COSTS)
    product = stage.product()

    def backfill(name: str, wikis: tuple[str, ...], times: int) -> tuple[Cost, float]:
        with serving(stage.archive, times) as server:
            cost = stage.backfill(
                product, server, Job(server.url, wikis), max(stage.runs, QUICK_RUNS if times == 1 else 1)
            )
            sizes = [
                server.wikis[id_].contents[title].html_bytes for id_ in wikis for title in server.wikis[id_].titles
            ]
        report.add(name, f"{len(sizes):,}", f"{sum(sizes) / 1e6:,.0f} MB", *costs(cost))
        return cost, cost.wall / sum(sizes)

    base, base_pace = backfill("the archive", tuple(WIKIS), 1)
    to_4_gb = -(-4_000_000_000 // sum(body.html_bytes for body in stage.archive.bodies["enwiki"]))
    for name, wikis, times in [("ten times the archive", tuple(WIKIS), 10), ("one wiki of 4 GB", ("enwiki",), to_4_gb)]:
        cost, pace = backfill(name, wikis, times)
        report.at_most(f"{name}: time a byte over the archive's", pace / base_pace, 1.25)
        report.at_most("memory over the archive's", cost.memory / base.memory, 1.25)
    return report


def snapshots(stage: Stage) -> Report:
    """A long history"""
    report = Report("", *COSTS)
    product = stage.product()
    runs = 15
    with serving(stage.archive) as server:
        product.backfill(Job(server.url))
        (wiki,) = (server.wikis[wiki_id] for wiki_id in ONE_PAGE)
        (title,) = wiki.titles

        def commit() -> Cost:
            # The page stays the same size.
            wiki.contents[title].added = ""
            wiki.edit(title)
            server.wait(3600)
            return product.fetch(Job(server.url, ONE_PAGE))

        first = median(runs, commit)
        for _ in range(2000 - len(WIKIS) - runs):
            commit()
        last = median(runs, commit)
    report.add(f"one edit fetched and committed, after {len(WIKIS)} snapshots", *costs(first))
    report.add("the same after 2,000", *costs(last))
    report.add("`expire` of those 2,000", *costs(product.run("expire", "--older-than=0s")))
    report.at_most("a commit's time over a young table's", last.wall / first.wall, 2)
    return report


ROWS = {row.__name__: row for row in [whole, small, night, commands, warehouse, paced, scale, snapshots]}
DEFAULT_ROWS = ["whole", "small", "night", "commands"]

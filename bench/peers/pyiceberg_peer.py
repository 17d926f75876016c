"""The fastest thing a data engineer would write by hand: aiohttp, orjson and PyIceberg."""

import asyncio
from argparse import Namespace
from itertools import groupby
from typing import Any

import aiohttp
import pyarrow as pa
import uvloop
from aiolimiter import AsyncLimiter
from pyiceberg.catalog import load_catalog
from pyiceberg.table import Table
from pyiceberg.table.upsert_util import create_match_filter
from yarl import URL

from bench.peers import job

INSTANT = pa.timestamp("us", tz="UTC")
SCHEMA = pa.schema(
    [
        ("wiki_id", pa.string()),
        ("host", pa.string()),
        ("archive_path", pa.string()),
        ("content_body", pa.large_string()),
        ("rev_id", pa.int64()),
        ("rev_dt", INSTANT),
        ("dated", pa.bool_()),
        ("error", pa.string()),
        ("http_status", pa.int32()),
        ("source_url", pa.string()),
        ("fetched_at", INSTANT),
    ]
)


def open_table(args: Namespace) -> Table:
    args.out.mkdir(parents=True, exist_ok=True)
    local = {"uri": f"sqlite:///{args.out}/catalog.db", "warehouse": f"file://{args.out}"}
    catalog = load_catalog("default", **(args.catalog or local))
    catalog.create_namespace_if_not_exists(args.namespace)
    table = catalog.create_table_if_not_exists((args.namespace, job.TABLE), SCHEMA)
    if table.spec().is_unpartitioned():
        with table.update_spec() as spec:
            spec.add_identity("wiki_id")
    return table


def overwrite(table: Table, rows: list[dict[str, Any]]) -> None:
    table.dynamic_partition_overwrite(pa.Table.from_pylist(rows, SCHEMA))


def upsert(table: Table, rows: list[dict[str, Any]]) -> None:
    """One filtered overwrite, which skips the comparison of old and new rows that `Table.upsert` makes."""
    changed = pa.Table.from_pylist(rows, SCHEMA)
    table.overwrite(changed, create_match_filter(changed, ["wiki_id", "archive_path"]))


async def main(args: Namespace) -> None:
    table = open_table(args)
    limiter = AsyncLimiter(1, 1 / args.rate)
    slots = asyncio.Semaphore(args.concurrency)
    async with aiohttp.ClientSession() as session:

        async def fetch(page: job.Page) -> dict[str, Any]:
            url = URL(args.endpoint + page.path, encoded=True)
            async with slots, limiter, session.get(url, headers=job.headers(page.host)) as reply:
                return job.row(page, reply.status, await reply.read())

        found = job.discover(args.wikis_file, args.endpoint)
        if args.upsert:
            rows = await asyncio.gather(*map(fetch, found))
            upsert(table, rows)
            return
        writing = None
        for _, pages in groupby(found, key=lambda page: page.wiki_id):
            rows = await asyncio.gather(*map(fetch, pages))
            if writing:
                await writing
            writing = asyncio.create_task(asyncio.to_thread(overwrite, table, rows))
        if writing:
            await writing


if __name__ == "__main__":
    uvloop.run(main(job.options()))

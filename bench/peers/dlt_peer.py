"""The job as a dlt pipeline: a parallel transformer into the filesystem destination's Iceberg format."""

import os
import threading
import time
from argparse import Namespace
from typing import Any

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
from dlt.sources.helpers.requests import Client

from bench.peers import job


def destination(args: Namespace) -> Any:
    catalog = args.catalog
    if not catalog:
        return dlt.destinations.filesystem(f"file://{args.out}")
    dlt.config["iceberg_catalog.iceberg_catalog_type"] = catalog["type"]
    dlt.secrets["iceberg_catalog.iceberg_catalog_config"] = catalog
    credentials = {
        "aws_access_key_id": catalog["s3.access-key-id"],
        "aws_secret_access_key": catalog["s3.secret-access-key"],
        "endpoint_url": catalog["s3.endpoint"],
        "region_name": catalog["s3.region"],
    }
    return dlt.destinations.filesystem(catalog["warehouse"], credentials)


def main(args: Namespace) -> None:
    os.environ["EXTRACT__WORKERS"] = str(args.concurrency)
    client = Client(raise_for_status=False)
    turn = threading.Lock()

    @dlt.transformer(  # type: ignore[untyped-decorator]
        name=job.TABLE,
        parallelized=True,
        write_disposition="replace",
        table_format="iceberg",
        columns={"wiki_id": {"partition": True}, "error": {"data_type": "text"}},
    )
    def fetch(fields: dict[str, Any]) -> dict[str, Any]:
        page = job.Page(**fields)
        with turn:
            time.sleep(1 / args.rate)
        reply = client.get(args.endpoint + page.path, headers=job.headers(page.host))
        return job.row(page, reply.status_code, reply.content)

    found = job.discover(args.wikis_file, args.endpoint)
    pages = dlt.resource((page._asdict() for page in found), name="pages")
    pipeline = dlt.pipeline(
        "dyk",
        destination=destination(args),
        dataset_name=args.namespace,
        pipelines_dir=f"{args.out}.state",
    )
    pipeline.run(pages | fetch)


if __name__ == "__main__":
    main(job.options())

"""Starts the servers of the back ends that its arguments name, and prints how to reach each, as JSON."""

import json
import sys
import tempfile
from contextlib import ExitStack
from typing import Any

from tests.e2e.lake.backends import HiveHdfs, PostgresS3, RestS3
from tests.services.lake.hdfs import Hdfs
from tests.services.lake.kerberos import Kdc
from tests.services.lake.metastore import Metastore
from tests.services.lake.minio import Minio
from tests.services.lake.postgres import Postgres
from tests.services.lake.rest import RestCatalog


def main(names: list[str]) -> dict[str, Any]:
    backends = {}
    with ExitStack() as stack:
        start = stack.enter_context
        place = (start(tempfile.TemporaryDirectory()), None, "bench.pages")
        if {"postgres", "rest"} & set(names):
            minio = start(Minio())
            postgres = start(Postgres())
            # No contender goes through a pooler.
            backends["postgres"] = PostgresS3(*place, minio, postgres, pgbouncer=postgres)
            if "rest" in names:
                backends["rest"] = RestS3(*place, minio, start(RestCatalog(postgres, minio)))
        if "hive" in names:
            kdc = start(Kdc())
            hdfs = start(Hdfs(kdc))
            backends["hive"] = HiveHdfs(*place, start(Metastore(kdc, hdfs)), hdfs)
    reached = {name: {"env": settings(one.env), "catalog": one.catalog_properties} for name, one in backends.items()}
    if "rest" in reached:
        # dlt chooses a table's location itself.
        reached["rest"]["catalog"] |= {"warehouse": f"s3://{Minio.rest_bucket}"}
    return reached


def settings(env: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in env.items() if value is not None}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1:])))

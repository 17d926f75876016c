"""The job on Spark: discovery on the driver, five partitions that each pace themselves."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

import requests
from pyspark.sql import SparkSession

from bench.peers import job

SCHEMA = (
    "wiki_id string, host string, archive_path string, content_body string, rev_id bigint, rev_dt timestamp,"
    " dated boolean, error string, http_status int, source_url string, fetched_at timestamp"
)
LAKE = "spark.sql.catalog.lake"


def catalog_settings(args: Namespace) -> dict[str, str]:
    """From PyIceberg's properties."""
    catalog = args.catalog
    match catalog.get("type"):
        case "hive":
            kerberos = f"-Djava.security.krb5.conf={os.environ['KRB5_CONFIG']}"
            return {f"{LAKE}.type": "hive", f"{LAKE}.uri": catalog["uri"], "spark.driver.extraJavaOptions": kerberos}
        case "rest":
            return {f"{LAKE}.type": "rest", f"{LAKE}.uri": catalog["uri"], **s3_settings(catalog)}
        case "sql":
            url = urlsplit(catalog["uri"])
            login = f"user={url.username}&password={url.password}&{url.query}"
            database = f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}?{login}"
            return {f"{LAKE}.type": "jdbc", f"{LAKE}.uri": database, **s3_settings(catalog)}
        case _:
            return {f"{LAKE}.type": "hadoop", f"{LAKE}.warehouse": f"file://{args.out}"}


def s3_settings(catalog: dict[str, str]) -> dict[str, str]:
    return {
        "spark.driver.extraClassPath": f"{os.environ['ICEBERG_SPARK_JAR']}:{os.environ['S3_JARS']}",
        f"{LAKE}.warehouse": catalog["warehouse"],
        f"{LAKE}.io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        "spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "spark.hadoop.fs.s3a.endpoint": catalog["s3.endpoint"],
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "spark.hadoop.fs.s3a.access.key": catalog["s3.access-key-id"],
        "spark.hadoop.fs.s3a.secret.key": catalog["s3.secret-access-key"],
    }


def main(args: Namespace) -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.memory": "4g",
        "spark.driver.extraClassPath": os.environ["ICEBERG_SPARK_JAR"],
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        LAKE: "org.apache.iceberg.spark.SparkCatalog",
    }
    settings |= catalog_settings(args)
    if args.upsert:
        # Iceberg's default of 5,000 rows a batch would not fit the memory.
        settings["spark.sql.iceberg.vectorization.enabled"] = "false"
    spark = SparkSession.builder.master(f"local[{args.concurrency}]").config(map=settings).getOrCreate()
    endpoint = args.endpoint
    gap = args.concurrency / args.rate

    def fetch(pages: Iterable[job.Page]) -> Iterator[dict[str, Any]]:
        session = requests.Session()
        for page in pages:
            due = time.monotonic() + gap
            reply = session.get(endpoint + page.path, headers=job.headers(page.host))
            yield job.row(page, reply.status_code, reply.content)
            time.sleep(max(0, due - time.monotonic()))

    pages = spark.sparkContext.parallelize(job.discover(args.wikis_file, endpoint), args.concurrency)
    rows = spark.createDataFrame(pages.mapPartitions(fetch), SCHEMA)
    table = f"lake.{args.namespace}.{job.TABLE}"
    if args.upsert:
        # MERGE reads its source twice, which must not fetch twice.
        rows.localCheckpoint().createTempView("changed")
        spark.sql(
            f"MERGE INTO {table} old USING changed"
            " ON old.wiki_id = changed.wiki_id AND old.archive_path = changed.archive_path"
            " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
    else:
        spark.sql(f"CREATE NAMESPACE IF NOT EXISTS lake.{args.namespace}")
        spark.sql(f"CREATE TABLE IF NOT EXISTS {table} ({SCHEMA}) USING iceberg PARTITIONED BY (wiki_id)")
        rows.writeTo(table).overwritePartitions()
    spark.stop()


if __name__ == "__main__":
    main(job.options())

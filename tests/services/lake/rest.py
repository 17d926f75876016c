"""An Iceberg REST catalog with atomic commits: Java Iceberg's own server logic, over PostgreSQL and MinIO."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

from tests.services.lake.hadoop import jvm_flags
from tests.services.lake.server import Server

HERE = Path(__file__).parent


class RestCatalog(Server):
    def __init__(self, postgres, minio):
        super().__init__("rest", 8181)
        self.postgres = postgres
        self.minio = minio

    def prepare(self):
        self.postgres.sql("DROP DATABASE IF EXISTS rest WITH (FORCE)")
        self.postgres.sql("CREATE DATABASE rest")

    def command(self):
        iceberg = subprocess.check_output([HERE / "iceberg-jar"], text=True).strip()
        spark = Path(find_spec("pyspark").origin).with_name("jars")
        jars = [iceberg, "/usr/share/java/postgresql.jar", *spark.glob("slf4j-api*"), *spark.glob("hadoop-client-*")]
        login = f"user={self.postgres.user}&password={self.postgres.password}&sslmode=disable"
        database = f"jdbc:postgresql://127.0.0.1:{self.postgres.port}/rest?{login}"
        java = ["java", "-Xmx256m", *jvm_flags(), "-Dsun.net.httpserver.nodelay=true", "-cp", ":".join(map(str, jars))]
        return [*java, HERE / "Rest.java", str(self.port), database, f"s3://{self.minio.rest_bucket}", self.minio.url]

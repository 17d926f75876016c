"""Each pair of catalog and storage, as the binary's settings and as PyIceberg's view of the same table."""

import os

from hive_metastore.ttypes import ShowLocksRequest

from tests.program import Program


class Backend(Program):
    """The binary on one back end.

    Where the catalog is a server, `catalog_at(port)` is its --catalog and `storage_at(port)` the variables for its
    storage, were they on another port than `catalog_port` and `storage_port`.
    """

    def locked(self):
        """Whether some writer holds a lock on the table that outlives its connection."""
        return False

    def metadata_file(self):
        return self.table().metadata_location

    def stored(self, locations):
        """Those that the storage still has."""
        io = self.table().io
        return {location for location in locations if io.new_input(location).exists()}

    def files_of_snapshots(self):
        table, locations = self.table(), set()
        for snapshot in table.snapshots():
            locations |= {
                snapshot.manifest_list,
                *(manifest.manifest_path for manifest in snapshot.manifests(table.io)),
            }
            locations |= {task.file.file_path for task in table.scan(snapshot_id=snapshot.snapshot_id).plan_files()}
        return locations


class SqliteLocal(Backend):
    def catalog(self):
        self.warehouse.mkdir(exist_ok=True)
        return super().catalog()


class OnS3(Backend):
    def __init__(self, folder, endpoint, table, minio, env, catalog):
        self.storage_port = minio.port
        env |= {"AWS_ACCESS_KEY_ID": minio.access_key, "AWS_SECRET_ACCESS_KEY": minio.secret_key}
        env |= {"AWS_REGION": "us-east-1", "DYK_CATALOG": self.catalog_at(self.catalog_port)}
        catalog |= {
            "s3.endpoint": f"http://127.0.0.1:{minio.port}",
            "s3.region": "us-east-1",
            "s3.access-key-id": minio.access_key,
            "s3.secret-access-key": minio.secret_key,
        }
        super().__init__(folder, endpoint, env | self.storage_at(minio.port), catalog, table=table)

    def storage_at(self, port):
        return {"DYK_PROPERTY": f"s3.endpoint=http://127.0.0.1:{port}"}


class PostgresS3(OnS3):
    """Through PgBouncer. It starts on an empty database, so the binary makes the catalog's own tables too."""

    def __init__(self, folder, endpoint, table, minio, postgres, pgbouncer):
        self.catalog_port = pgbouncer.port
        self.database = table.split(".")[0]
        postgres.sql(f"CREATE DATABASE {self.database}")
        env = {"PGPASSWORD": postgres.password, "DYK_WAREHOUSE": f"s3://{minio.bucket}/warehouse"}
        server = f"postgres:{postgres.password}@127.0.0.1:{postgres.port}"
        catalog = {
            "type": "sql",
            "uri": f"postgresql+psycopg2://{server}/{self.database}?sslmode=disable",
            "warehouse": env["DYK_WAREHOUSE"],
        }
        super().__init__(folder, endpoint, table, minio, env, catalog)
        self._catalog = None

    def catalog_at(self, port):
        return f"postgres://postgres@127.0.0.1:{port}/{self.database}"

    def catalog(self):
        # Each new one would keep a connection open, and the server allows a hundred.
        self._catalog = self._catalog or super().catalog()
        return self._catalog


class RestS3(OnS3):
    def __init__(self, folder, endpoint, table, minio, rest_catalog):
        self.catalog_port = rest_catalog.port
        catalog = {"type": "rest", "uri": self.catalog_at(self.catalog_port)}
        super().__init__(folder, endpoint, table, minio, {}, catalog)

    def catalog_at(self, port):
        return f"http://127.0.0.1:{port}"


class HiveHdfs(Backend):
    """With the ticket of the user `writer`."""

    def __init__(self, folder, endpoint, table, metastore, hdfs):
        self.catalog_port, self.storage_port = metastore.port, hdfs.port
        env = {name: os.environ[name] for name in ("KRB5_CONFIG", "KRB5CCNAME")}
        env |= {"DYK_CATALOG": metastore.uri, "HADOOP_CONF_DIR": metastore.conf}
        catalog = {
            "type": "hive",
            "uri": metastore.uri,
            "hive.hive2-compatible": "true",
            "hive.kerberos-authentication": "true",
            "py-io-impl": "pyiceberg_hdfs_native.HdfsFileIO",
        }
        super().__init__(folder, endpoint, env, catalog, table=table)

    def catalog_at(self, port):
        return f"thrift://localhost:{port}"

    def storage_at(self, port):
        """Only for a table that is yet to be made. PyIceberg's client goes by the path alone."""
        return {"DYK_WAREHOUSE": f"hdfs://localhost:{port}/warehouse"}

    def locked(self):
        with self.catalog()._client as metastore:
            return bool(metastore.show_locks(ShowLocksRequest(*self.table_name.split("."))).locks)

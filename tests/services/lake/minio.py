"""MinIO, as the S3 server."""

import json

from tests.services.lake.server import TOOLS, Server


class Minio(Server):
    access_key, secret_key = "lake-writer", "throwaway-s3-secret"
    bucket = "plain"
    # The REST catalog has no S3 client, so in its bucket the metadata files need no signature.
    rest_bucket = "lake"

    def __init__(self):
        super().__init__("minio", 9100)
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        keys = [f"MINIO_ROOT_USER={self.access_key}", f"MINIO_ROOT_PASSWORD={self.secret_key}"]
        # The one key of its built-in KMS, called `lake`.
        keys.append(f"MINIO_KMS_SECRET_KEY=lake:{'A' * 43}=")
        off = ["MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_SCANNER_SPEED=slowest"]
        server = [TOOLS / "minio/bin/minio", "server", "--address", f"127.0.0.1:{self.port}", "data"]
        return ["env", f"HOME={self.folder}", *keys, *off, *server]

    def provision(self):
        self.put(self.bucket)
        self.put(self.rest_bucket)
        grant = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"],
            "Resource": f"arn:aws:s3:::{self.rest_bucket}/*.metadata.json",
        }
        self.put(f"{self.rest_bucket}?policy=", json.dumps({"Version": "2012-10-17", "Statement": [grant]}))

    def put(self, path, body=""):
        """The server answers 503 until it has started."""
        sign = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{self.access_key}:{self.secret_key}"]
        retry = ["--retry", "120", "--retry-delay", "1"]
        request = ["--request", "PUT", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data-binary", body]
        self.run("curl", "--silent", "--fail-with-body", *retry, *sign, *request, f"{self.url}/{path}")

"""The program against an S3 server. `PIVOTRY` and `WEED` name the two programs.

The program gets an environment of its own, in which every endpoint is the proxy, those for metadata too.
"""

import io
import os
import subprocess
import uuid
from pathlib import Path

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.config import Config
from servers import HOST, KEY, SECRET, Proxy, seaweed


@pytest.fixture(scope="session")
def port(tmp_path_factory):
    with seaweed(Path(os.environ["WEED"]).resolve(), tmp_path_factory.mktemp("weed")) as port:
        yield port


@pytest.fixture(scope="session")
def s3(port):
    config = Config(signature_version="s3v4", request_checksum_calculation="when_required", proxies={})
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    client = session.client("s3", endpoint_url=f"http://{HOST}:{port}", config=config)
    for name in ("shop", "public"):
        client.create_bucket(Bucket=name)
    return client


@pytest.fixture
def proxy(port):
    with Proxy(port) as proxy:
        yield proxy
        proxy.shutdown()


class Folder:
    """A place of one test's own in the bucket `shop`."""

    def __init__(self, s3):
        self.s3, self.prefix = s3, f"{uuid.uuid4().hex}/"
        self.url = f"s3://shop/{self.prefix[:-1]}"

    def put(self, name, body):
        self.s3.put_object(Bucket="shop", Key=self.prefix + name, Body=body)
        return f"{self.url}/{name}"

    def get(self, name):
        return self.s3.get_object(Bucket="shop", Key=self.prefix + name)["Body"].read()

    def names(self):
        objects = self.s3.list_objects_v2(Bucket="shop", Prefix=self.prefix).get("Contents", [])
        return sorted(each["Key"].removeprefix(self.prefix) for each in objects if not each["Key"].endswith("/"))

    def uploads(self):
        uploads = self.s3.list_multipart_uploads(Bucket="shop").get("Uploads", [])
        return [each for each in uploads if self.prefix in each["Key"]]


@pytest.fixture
def folder(s3):
    return Folder(s3)


class Program:
    def __init__(self, proxy, home):
        self.path, self.home = Path(os.environ["PIVOTRY"]).resolve(), home
        self.env = {"PATH": f"{self.path.parent}:{os.defpath}", "HOME": str(home), "TMPDIR": str(home)}
        self.env |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}
        self.env |= dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], proxy.address)
        for name in (
            "AWS_ENDPOINT_URL",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            "GOOGLE_BASE_URL",
            "AZURE_STORAGE_ENDPOINT",
            "AZURE_MSI_ENDPOINT",
        ):
            self.env[name] = proxy.url

    def start(self, command):
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.env, cwd=self.home, stdout=pipe, stderr=pipe, text=True)

    def run(self, arguments, status):
        with self.start([self.path, *arguments]) as process:
            out, self.notes = process.communicate()
        assert process.returncode in status, self.notes
        return out

    def __call__(self, *arguments):
        return self.run(arguments, [0])

    def error(self, *arguments):
        self.run(arguments, [1, 2])
        return self.notes


@pytest.fixture
def pivotry(proxy, tmp_path):
    return Program(proxy, tmp_path)


@pytest.fixture(scope="session")
def wide():
    """The bytes of a Parquet file of 20 columns that do not compress, in 4 row groups."""
    rows = 200_000
    noise = {
        f"c{at}": pa.Array.from_buffers(pa.int64(), rows, [None, pa.py_buffer(os.urandom(8 * rows))])
        for at in range(20)
    }
    keys = {"c3": [row % 1000 for row in range(rows)], "c9": [row % 7 for row in range(rows)]}
    file = io.BytesIO()
    pq.write_table(pa.table(noise | keys), file, row_group_size=rows // 4, use_dictionary=False, compression="none")
    return file.getvalue()

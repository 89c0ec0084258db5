"""S3 and GCS servers on loopback. Each yields a root's URL and the environment that reaches it."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

BUCKET = "tradewind-test"
REPOSITORY = Path(__file__).parents[1]


@contextmanager
def _server(*arguments, program=sys.executable, **environment):
    """Start a program, with a free port in place of `{port}`, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, *(str(word).replace("{port}", str(port)) for word in arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=REPOSITORY, env=os.environ | environment, **quiet
    ) as process:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextmanager
def s3():
    with _server("-m", "moto.server", "-H", "127.0.0.1", "-p", "{port}") as address:
        urllib.request.urlopen(urllib.request.Request(f"{address}/{BUCKET}", method="PUT")).close()
        yield f"s3://{BUCKET}/root", {"AWS_ENDPOINT_URL": address}


@contextmanager
def gcs():
    with _server("-m", "tests.buckets", "{port}") as address:
        yield f"gs://{BUCKET}/root", {"STORAGE_EMULATOR_HOST": address}


def minio_program():
    return shutil.which("minio") or shutil.which(REPOSITORY / ".minio/bin/minio")


@contextmanager
def minio(folder):
    """A real S3 server, on the PATH or from `make minio`."""
    import s3fs

    from tests.conftest import lacking

    if not (program := minio_program()):
        lacking("no MinIO: run `make minio`")
    user, password = "testing", "testing-only"
    with _server(
        *("server", folder / "minio", "--address", "127.0.0.1:{port}"),
        *("--certs-dir", folder / "certificates"),
        program=program,
        MINIO_ROOT_USER=user,
        MINIO_ROOT_PASSWORD=password,
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
    ) as address:
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"{address}/minio/health/cluster"):
                break
            time.sleep(0.1)
        s3fs.S3FileSystem(key=user, secret=password, endpoint_url=address).mkdir(BUCKET)
        yield (
            f"s3://{BUCKET}/root",
            {"AWS_ENDPOINT_URL": address, "AWS_SECRET_ACCESS_KEY": password},
        )


@contextmanager
def reaching(url, environment):
    """Set the environment for this process and its children, with no client left from before."""
    import fsspec

    before = {name: os.environ[name] for name in environment}
    clients = fsspec.get_filesystem_class(url.partition(":")[0])
    os.environ.update(environment)
    clients.clear_instance_cache()
    try:
        yield url
    finally:
        os.environ.update(before)
        clients.clear_instance_cache()


@contextmanager
def bucket(kind, folder):
    """A root of this kind, with the environment set for this process and its children."""
    if kind == "folder":
        yield str(folder / "root")
        return
    server = {"s3": s3, "gcs": gcs, "minio": lambda: minio(folder)}[kind]
    with server() as (url, environment), reaching(url, environment):
        yield url


def _serve_gcs(port):
    """The emulator, with three fixes.

    Its mail parser drops a final CR from uploads, it ignores their preconditions, and it drops
    connections when more than five wait.
    """
    import json

    from gcp_storage_emulator import server
    from gcp_storage_emulator.exceptions import NotFound
    from gcp_storage_emulator.handlers import objects

    decode = server._read_data

    def read_data(handler, query):
        kind = handler.headers.get("Content-Type", "")
        if not kind.startswith("multipart/related"):
            return decode(handler, query)
        raw = server._decode_raw_data(server._read_raw_data(handler), handler)
        boundary = b"--" + kind.partition("boundary=")[2].strip('"').encode()
        newline = b"\r\n" if boundary + b"\r\n" in raw[:200] else b"\n"
        _, meta, content = raw[: raw.rindex(newline + boundary)].split(boundary, 2)
        headers, _, content = content.partition(newline * 2)
        return {
            "meta": json.loads(meta.partition(newline * 2)[2]),
            "content": content,
            "content-type": headers.partition(b":")[2].strip().decode(),
        }

    upload, resource = objects._multipart_upload, objects._make_object_resource

    def conditional_upload(request, response, storage):
        generation = "0"
        with suppress(NotFound):
            generation = storage.get_file_obj(BUCKET, request.data["meta"]["name"])["generation"]
        if request.query.get("ifGenerationMatch", [generation]) == [generation]:
            return upload(request, response, storage)
        response.status = HTTPStatus.PRECONDITION_FAILED
        return response.json({"error": {"code": 412, "message": "Precondition Failed"}})

    objects._make_object_resource = lambda *a, **k: (
        resource(*a, **k) | {"generation": str(time.time_ns())}
    )
    objects._multipart_upload = conditional_upload
    server._read_data = read_data
    server.server.HTTPServer.request_queue_size = 256
    server.create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET).start()
    time.sleep(3600)


if __name__ == "__main__":
    _serve_gcs(int(sys.argv[1]))

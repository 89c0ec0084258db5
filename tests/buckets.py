"""S3 and GCS servers on loopback. Each yields a root's URL and the environment that reaches it."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

BUCKET = "tradewind-test"


@contextmanager
def _server(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, *arguments, str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **quiet) as process:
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
    with _server("-m", "moto.server", "-H", "127.0.0.1", "-p") as address:
        urllib.request.urlopen(urllib.request.Request(f"{address}/{BUCKET}", method="PUT")).close()
        yield f"s3://{BUCKET}/root", {"AWS_ENDPOINT_URL": address}


@contextmanager
def gcs():
    with _server("-m", "tests.buckets") as address:
        yield f"gs://{BUCKET}/root", {"STORAGE_EMULATOR_HOST": address}


@contextmanager
def bucket(kind, folder):
    """A root of this kind, with the environment set for this process and its children."""
    if kind == "folder":
        yield str(folder / "root")
        return
    import fsspec

    with {"s3": s3, "gcs": gcs}[kind]() as (url, environment):
        before = {name: os.environ[name] for name in environment}
        os.environ.update(environment)
        fsspec.get_filesystem_class(url.partition(":")[0]).clear_instance_cache()
        try:
            yield url
        finally:
            os.environ.update(before)


def _serve_gcs(port):
    """The emulator, with multipart uploads split by bytes: its mail parser drops a final CR."""
    import json

    from gcp_storage_emulator import server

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

    server._read_data = read_data
    server.create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET).start()
    time.sleep(3600)


if __name__ == "__main__":
    _serve_gcs(int(sys.argv[1]))

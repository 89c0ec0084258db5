"""A real Prefect server and a process worker, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

PREFECT = Path(sys.executable).with_name("prefect")
_PATIENCE = 900
"""Seconds. It only ends a test that would hang."""


def eventually(look):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + _PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return found


@contextmanager
def _running(log, *arguments, **environment):
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [PREFECT, *arguments],
            cwd=log.parent,
            env=os.environ | environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()  # a worker then ends its flow runs
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def server(home):
    """Yields the API's address. Its database and its log, `server.log`, are in `home`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    url = f"http://127.0.0.1:{port}/api"
    arguments = "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"
    with _running(home / "server.log", *arguments, PREFECT_HOME=str(home)) as process:

        def answers():
            assert process.poll() is None, (home / "server.log").read_text()
            with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                return True

        eventually(answers)
        yield url


def worker(url, pool, log, **environment):
    arguments = "worker", "start", "--pool", pool, "--type", "process", "--install-policy", "never"
    settings = {"PREFECT_API_URL": url, "PREFECT_WORKER_QUERY_SECONDS": "1"}
    return _running(log, *arguments, **settings, **environment)

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.providers.observations import CREDENTIALS
from tests.recipes.bench import Bench
from tests.servers import serve
from tradewind_recipes import retries


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, recorded and skipped."""
    monkeypatch.setattr(retries, "sleep", (asked := []).append)
    return asked


@pytest.fixture
def bench(tmp_path, monkeypatch, waits):
    """An empty root and an empty provider, with logins that it accepts and no others."""
    for name in ("EARTHDATA_USERNAME", "EARTHDATA_PASSWORD", "CDSAPI_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "empty").touch()
    empty = dict.fromkeys(("NETRC", "CDSAPI_RC"), str(tmp_path / "empty"))
    for name, value in (CREDENTIALS | empty).items():
        monkeypatch.setenv(name, value)
    (folder := tmp_path / "served").mkdir()
    with serve(folder) as server:
        yield Bench(folder, server, tmp_path / "root")


@pytest.fixture(scope="session")
def dask_cluster(tmp_path_factory):
    """Beam's options for a Dask scheduler and a worker, in processes that have imported nothing."""
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common = ["--scheduler-file", str(file), "--host", "127.0.0.1", "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    roles = {"scheduler": ["--port", "0"], "worker": ["--no-nanny", "--nthreads", "2"]}
    with ExitStack() as stack:
        for role, own in roles.items():
            command = [sys.executable, "-m", "dask", role, *common, *own]
            process = subprocess.Popen(command, cwd=file.parent, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        yield {"runner": "DaskRunner", "dask_scheduler_file": str(file)}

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

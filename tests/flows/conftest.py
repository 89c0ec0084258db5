import sys
from types import SimpleNamespace

import pytest

from tests.flows import plugins
from tests.orchestration import server


@pytest.fixture(scope="package")
def prefect_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("prefect")
    with server(home) as url:
        yield SimpleNamespace(url=url, home=home)


@pytest.fixture
def client(prefect_server):
    """A client of that server, which flows in this process then use too."""
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with (
        temporary_settings({PREFECT_API_URL: prefect_server.url}),
        get_client(sync_client=True) as client,
    ):
        yield client


@pytest.fixture
def plugged(tmp_path, monkeypatch):
    """The configuration of a project with plug-ins, which can be imported."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # an edit may keep the size and second
    yield plugins.write_project(tmp_path)
    plugins.forget()

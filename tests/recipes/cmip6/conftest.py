import pytest

from tests.providers.cmip6 import Provider
from tests.servers import serve
from tradewind.store.root import Root


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def server(served):
    with serve(served) as server:
        yield server


@pytest.fixture
def provider(served, server):
    return Provider(served, server)

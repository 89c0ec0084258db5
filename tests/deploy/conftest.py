import pytest
from prefect import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings

from tests.orchestration import server


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        server(tmp_path_factory.mktemp("prefect")) as url,
        temporary_settings({PREFECT_API_URL: url}),
        get_client(sync_client=True) as client,
    ):
        yield client

"""What reaches a job from the configuration and the store, and what may not."""

import pytest

from tests.commands import named, update
from tests.flows import graphs
from tradewind.learning.kernels import kernels_enabled


@pytest.fixture
def config(tmp_path):
    graphs.write_sst(tmp_path / "sst.nc")
    (path := tmp_path / "tradewind.yaml").write_text(graphs.CONFIG)
    return path


def test_the_kernels_setting_reaches_a_job_and_is_in_no_key(config, monkeypatch):
    seen = []
    monkeypatch.setattr(graphs.Fit, "run", lambda *_: seen.append(kernels_enabled()) or {})
    graphs.use(monkeypatch, graphs.Fit())
    update(config, config.parent / "one")
    config.write_text(graphs.CONFIG + "kernels: false")
    assert not named(update(config, config.parent / "one"), "done")
    update(config, config.parent / "two")
    assert seen == [True, False]


def test_a_job_cannot_load_years_that_are_not_in_its_key(config, monkeypatch):
    monkeypatch.setattr(graphs.Fit, "run", lambda _, i: i.field("sst", years=(2000, 2001)))
    graphs.use(monkeypatch, graphs.Fit())
    (failure,) = update(config, config.parent / "root").failures
    assert "reads (2000, 2001) of sst, but its key holds only (2000, 2000)" in failure.reason

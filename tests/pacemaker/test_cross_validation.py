"""The linear model's cross-validated score, in worlds whose true skill is known."""

import numpy as np
import pytest
import yaml

import tradewind
from tests.commands import update
from tradewind.synthetic.world import World

WORLD, YEARS = World(ocean_spacing=10, air_spacing=15), (1970, 2009)


def release(folder, gain=1.0, fit=YEARS, record=YEARS):
    WORLD.sst(WORLD.observed(), YEARS).to_netcdf(folder / "sst.nc")
    WORLD.weather(WORLD.observed(), gain=gain).monthly(YEARS).to_netcdf(folder / "height.nc")
    section = {"sst": "sst", "height": "height", "experiments": "goga", "adjustment": 0}
    section |= {"record": [*record], "emulator": {"fit": [*fit]}, "diagnostics": {"samples": 100}}
    sources = {name: {"files": f"{name}.nc"} for name in ("sst", "height")}
    (config := folder / "t.yaml").write_text(yaml.dump({"sources": sources, "pacemaker": section}))
    assert not update(config, folder / "root").failures
    return tradewind.open(folder / "root", "pacemaker")


def test_without_a_teleconnection_only_the_score_in_sample_shows_skill(tmp_path):
    result = release(tmp_path, gain=0)
    assert result.pattern_correlation > 0.4
    assert result.cross_validated_correlation < 0.2
    assert f"it correlates {result.cross_validated_correlation:.2f}" in result.headline


def test_a_strong_teleconnection_keeps_its_score(tmp_path):
    result = release(tmp_path, gain=3)
    assert 0.8 < result.cross_validated_correlation < result.pattern_correlation


def test_winters_outside_the_fit_keep_their_plain_score(tmp_path):
    result = release(tmp_path, fit=(1990, 2009), record=(1970, 1989))
    assert not result.in_sample.any() and np.isfinite(result.pattern_correlation)
    plain = float(result.pattern_correlation)
    assert float(result.cross_validated_correlation) == pytest.approx(plain, abs=1e-5)

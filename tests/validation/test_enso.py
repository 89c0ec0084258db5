"""Reduced cases of the ENSO validation, on real models."""

import hashlib

import numpy as np
import pytest
import xarray as xr
from scipy.signal import detrend

import tradewind
from tests.commands import update
from tests.servers import serve
from tradewind.synthetic.world import World
from validation import enso, enso_candidates, enso_null, enso_worlds
from validation.harness import save

MODELS = ["CAMS-CSM1-0", "CanESM5", "INM-CM5-0", "MIROC6", "NESM3"]


def amplitudes(cmip6_sst, model):
    """Each window's amplitude from 1870-1899 to 2070-2099, computed without Tradewind."""
    runs = (cmip6_sst.sst(cmip6_sst.runs(model, name)[0]) for name in ("historical", "ssp585"))
    boxes = [sst.sel(lat=slice(-5, 5), lon=slice(-170, -120)).mean(("lat", "lon")) for sst in runs]
    years = np.concatenate(boxes).astype(float).reshape(-1, 12)
    windows = (years[first : first + 30] for first in range(20, 221))
    return np.array([detrend((each - each.mean(axis=0)).ravel()).std() for each in windows])


def test_the_releases_scores_on_real_models_equal_an_independent_calculation(cmip6_sst, tmp_path):
    network = {"learners": 2, "max_epochs": 2, "momentum": 0.5}
    config = enso.configuration(tmp_path, MODELS, scenarios=["ssp585"], members=2, network=network)
    assert not update(save(tmp_path, config), tmp_path / "root").failures
    result = tradewind.open(tmp_path / "root", "enso").load()
    rows = {row.name: row.value for row in (*enso.scores(result), *enso.figures(result))}

    each = np.array([amplitudes(cmip6_sst, model) for model in MODELS])
    base, future = each[:, :116].mean(axis=1), each[:, -1]
    change, family = np.log(future / base), np.array([0, 1, 2, 3, 0])
    anchored = base * np.exp([change[family != own].mean() for own in family])
    expected = np.sqrt(np.mean((anchored - future) ** 2))
    assert rows["enso-rmse"] == rows["enso-anchored-rmse"] == pytest.approx(expected, rel=0.01)
    assert rows["enso-projection"] == pytest.approx(
        rows["enso-base"] * np.exp(change.mean()), rel=0.002
    )
    # The study and the command agree, although the networks read an interpolated grid.
    command = tradewind.enso_amplitude(tmp_path / "ersstv5.nc").amplitude
    study = result.observed_amplitude.sel(product="ersstv5", year=command.year)
    np.testing.assert_allclose(study, command, atol=1e-5)
    assert (
        result.observed_residual.sel(box="eastern")
        > 0.1
        > 0
        > result.observed_residual.sel(box="central")
    )


def test_the_anchored_baseline_has_its_reference_error_on_all_19_models(cmip6_sst):
    each = np.array([amplitudes(cmip6_sst, model) for model in enso_candidates.MODELS])
    base, future = each[:, :116].mean(axis=1), each[:, -1]

    def anchored(i, used):
        return base[i] * np.exp(np.log(future / base)[used].mean())

    errors = enso_candidates.errors(anchored, future, np.ones(19, bool))
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(0.194, abs=0.001)


def test_shuffled_real_enso_follows_its_own_residual_but_not_the_cleaned_mean_state(data):
    sst = xr.load_dataset(data / "obs_sst/ersstv5_sst_190001-202212.nc").sst
    rows = {row.name: row.value for row in enso_null.rows(sst, 10)}
    assert rows["enso-false-skill"] <= 0.1
    assert rows["enso-false-skill-paper-best-r"] > rows["enso-false-skill-best-r"] + 0.15


def test_a_synthetic_world_is_scored():
    found = enso_worlds.trial(World(models=4), networks=False)
    assert found["headline-width"] > found["paper-width"] > 0


def test_without_the_folder_a_file_is_downloaded_and_checked(cmip6_sst, tmp_path, monkeypatch):
    good, bad = "ersstv5/mean_ersstv5.nc", "ssp/eofs.nc"
    content = cmip6_sst.path(good).read_bytes()
    assert hashlib.sha256(content).hexdigest() == cmip6_sst.hashes()[good]
    for name in (good, bad):
        path = tmp_path / "site" / cmip6_sst.address(name).removeprefix(f"{cmip6_sst.HOST}/")
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    with serve(tmp_path / "site") as server:
        monkeypatch.setattr(cmip6_sst, "HOST", server.url)
        monkeypatch.setenv("TRADEWIND_CMIP6_SST", str(tmp_path / "absent"))
        monkeypatch.setattr(cmip6_sst.pooch, "os_cache", lambda _: tmp_path / "cache")
        assert cmip6_sst.path(good).read_bytes() == content
        with pytest.raises(ValueError, match="does not match"):
            cmip6_sst.path(bad)

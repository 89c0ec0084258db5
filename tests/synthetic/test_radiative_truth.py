import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.synthetic.patterns import Patch
from tradewind.synthetic.world import World

LAT, LON = np.arange(-87.5, 90, 5), np.arange(2.5, 360, 5)


def annual(field):
    return field.values.reshape(-1, 12, *field.shape[1:]).mean(axis=1, dtype=float)


def response(written, model):
    return written.imbalance(model, "historical") - written.imbalance(model, "piClim-histall")


def test_ridge_regression_on_the_files_recovers_the_green_function(written):
    names = written.world.model_names
    maps = [written.model(name, "tas", "historical") for name in names]
    x = np.concatenate([annual(tas - tas.mean("time")) for tas in maps]).reshape(3 * 165, -1)
    y = np.concatenate([annual(r - r.mean()) for r in (response(written, m) for m in names)])
    truth = written.world.green_function(maps[0].lat, maps[0].lon)
    fitted = x.T @ np.linalg.solve(x @ x.T + 200 * np.eye(len(x)), y)
    assert np.corrcoef(fitted, truth.values.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("model", ["SYNTH-A", "SYNTH-B", "SYNTH-C"])
def test_fluxes_are_forcing_plus_green_function_times_temperature(written, model):
    truth = written.world.run(model).indices()
    assert written.imbalance(model, "piClim-histall").values == pytest.approx(
        truth.forcing.values, abs=1e-3
    )
    assert written.imbalance(model, "historical").values == pytest.approx(
        truth.imbalance.values, abs=1e-3
    )
    radiation = {
        "historical": response(written, model),
        "amip-piForcing": written.imbalance(model, "amip-piForcing"),
    }
    for experiment, measured in radiation.items():
        tas = written.model(model, "tas", experiment)
        green = written.world.green_function(tas.lat, tas.lon, model)
        residual = annual(measured - (green * tas).sum(("lat", "lon")))
        assert residual.std() == pytest.approx(0.3 / np.sqrt(12), rel=0.2)


def test_amip_has_the_observed_temperatures(written):
    tas = written.model("SYNTH-C", "tas", "amip-piForcing")
    observed = written.world.observed().annual_anomaly(tas.lat, tas.lon).sel(year=slice(1870, 2014))
    assert (annual(tas) - observed.values).std(axis=0).max() < 0.04


def test_the_true_feedback_is_in_the_observed_file(written):
    anomaly = written.open("gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz").tempanomaly
    anomaly = anomaly.sel(time=slice("1961", None))
    green = written.world.green_function(anomaly.lat, anomaly.lon)
    temperature = anomaly.weighted(np.cos(np.radians(anomaly.lat))).mean(("lat", "lon"))
    series = (temperature, (green * anomaly).sum(("lat", "lon")))
    pairs = zip(*(sliding_window_view(annual(s), 30) for s in series), strict=True)
    truth = written.world.observed().windows().feedback.sel(year=slice(1990, None))
    assert [np.polyfit(t, r, 1)[0] for t, r in pairs] == pytest.approx(truth.values, abs=0.06)


def test_the_feedback_strengthens_and_then_weakens():
    feedback = World().observed().windows().feedback
    assert -2.7 < feedback.min() < -2 and -1.3 < feedback.max() < -0.7
    assert feedback.sel(year=2010) < feedback.sel(year=[1980, 2024]).min() - 0.2


def test_a_drawn_truth_lies_as_far_from_the_centre_as_a_model_does():
    worlds = [World(seed=seed, drawn_truth=True) for seed in range(100)]
    true, modelled = (
        np.std([world.climate(name).radiative_gains for world in worlds])
        for name in ("observed", "SYNTH-A")
    )
    assert true == pytest.approx(modelled, rel=0.15)


def test_a_patch_changes_its_own_region_and_the_feedback():
    patch = Patch(lat=25, lon=230, warming=1, first_year=1990, last_year=2019, radius=8)
    plain, patched = World(patches=()).observed(), World(patches=(patch,)).observed()
    change = patched.annual_anomaly(LAT, LON) - plain.annual_anomaly(LAT, LON)
    assert abs(change.sel(year=slice(None, 1989))).max() == 0
    assert change.sel(year=2022).interp(lat=25, lon=230) == pytest.approx(1, abs=0.12)
    assert abs(change.sel(lat=slice(None, -5))).max() < 0.02
    assert (patched.windows() - plain.windows()).feedback.sel(year=2019) > 0.01

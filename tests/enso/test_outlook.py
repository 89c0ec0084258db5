import numpy as np
import pytest
import xarray as xr

from tradewind.climate.grids import PACIFIC
from tradewind.enso import outlook, samples, sensitivity
from tradewind.enso.constraint import rank
from tradewind.enso.settings import OcclusionSettings

YEAR = np.arange(2000, 2101)
MODELS = ["a", "b", "c"]
GROUPS = rank(xr.Dataset({"weight": ("network", [0.5, 0.1, 0.4])}, {"network": MODELS}))


def by_model(values):
    return xr.DataArray(np.broadcast_to(values, (3, YEAR.size)), {"model": MODELS, "year": YEAR})


def test_the_papers_plane_gives_its_critical_ratio():
    random = np.random.default_rng(0)
    central, eastern = (by_model(mean + random.random((3, YEAR.size))) for mean in (29, 26))
    sst = xr.concat([central, eastern], xr.DataArray(["central", "eastern"], dims="box"))
    plane = 4.78 + 0.61 * (eastern - central) - 0.08 * eastern
    exact = outlook.approximate(plane, sst)
    assert exact.linear_intercept == pytest.approx(4.78)
    assert exact.critical_warming_ratio == pytest.approx(1.15, abs=0.005)
    assert exact.critical_warming_ratio_error == pytest.approx(0, abs=1e-9)
    noisy = outlook.approximate(plane + random.normal(0, 0.05, plane.shape), sst)
    assert noisy.linear_rmse == pytest.approx(0.05, rel=0.1)
    assert noisy.critical_warming_ratio_error > 0.001


def test_distributions_pool_the_models_and_the_future_windows_only():
    offsets = np.array([[-0.21], [0], [0.21]]) + 9 * (YEAR <= 2023)
    result = xr.Dataset(
        {
            "raw_by_model": by_model(1.2 + offsets),
            "paper_projection_by_model": by_model(0.9 + offsets / 4),
        }
    )
    found = outlook.distributions(result, 2023, 2100)
    np.testing.assert_allclose(found.distribution_mean, [0.9, 1.2])
    assert found.spread_reduction_warming_pattern_only == pytest.approx(0.75)
    np.testing.assert_allclose(found.distribution.sum("bin") * 0.05, 1)


def test_the_turning_year_is_a_maximum_inside_the_future():
    hump, rise = 2 - ((YEAR - 2050) / 100) ** 2, YEAR / 1000
    result = xr.Dataset(
        {"paper_projection": ("year", hump), "raw_by_model": by_model([hump, rise, 3 * hump])}
    )
    found = outlook.reversal(result, GROUPS, 2023)
    assert found.turning_year == 2050
    np.testing.assert_array_equal(found.raw_turning_year, [2050, np.nan])
    np.testing.assert_allclose(found.normalised_raw.T, [hump / hump[23], rise / rise[23]])


def test_a_trajectory_follows_the_member_that_goes_furthest():
    def run(first, last, value):
        year = np.arange(first, last + 1)
        return xr.Dataset({"amplitude": ("year", np.full(year.size, value))}, {"year": year})

    stacked = samples.stack(
        (member, experiment, run(*years, value))
        for member, value, end in [("r1", 1, 2100), ("r4", 4, 2300)]
        for experiment, years in {"historical": (2000, 2014), "ssp585": (2015, end)}.items()
    )
    assert samples.trajectories(stacked).amplitude.values.tolist() == [[4] * 301]


def test_occlusion_is_split_by_period_and_averaged_by_group():
    class Summing:
        """An ensemble whose output is the sum of its map."""

        def occlusion(self, maps, patch):
            return np.sqrt((maps**2).mean(axis=0))

    states = xr.DataArray(np.zeros((101, *PACIFIC.shape)), dims=("year", "lat", "lon"))
    states = states.assign_coords(year=YEAR, lat=PACIFIC.lat, lon=PACIFIC.lon)
    states.loc[:2014, -5:5, 160:220], states.loc[2015:, -5:5, 240:265] = 3, 4
    changes = sensitivity.occlude(Summing(), states, OcclusionSettings(windows=4))
    each = xr.concat([changes, 1 + 0 * changes, 5 * changes], GROUPS.network)
    found = sensitivity.summarise(each, GROUPS)
    by_period = found.occlusion_box_mean_by_period.transpose("group", "period", "box")
    np.testing.assert_allclose(by_period, [np.eye(2), np.ones((2, 2))])
    np.testing.assert_allclose(found.occlusion_box_mean.sel(network="c"), [0.75, 1])

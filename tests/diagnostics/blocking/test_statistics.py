import numpy as np
import pytest
import xarray as xr
from scipy import stats

from tradewind.diagnostics.blocking import frequencies
from tradewind.diagnostics.blocking.census import census, density_axes

PHASE = np.tile([1, 0, -1], 20)


def winters(values, forced=True):
    """Frequencies by member, winter and point."""
    members, count, points = values.shape
    phase = xr.DataArray(
        np.tile(PHASE[:count], (members, 1)), {"winter": np.arange(count)}, ("member", "winter")
    )
    grid = {"lat": [60.0], "lon": np.arange(points)}
    maps = xr.DataArray(values[:, :, None], {**phase.coords, **grid}, (*phase.dims, *grid))
    return frequencies.Winters(maps, phase, forced)


def test_p_values_match_scipys_welch_test():
    draw = np.random.default_rng(0)
    ours, seen = draw.gamma(2, 3, (4, 60, 5)), draw.gamma(2, 3, (1, 45, 5))
    warm, cold = ours[:, PHASE == 1], ours[:, PHASE == -1]

    def welch(first, second):
        return stats.ttest_ind(first.reshape(-1, 5), second.reshape(-1, 5), equal_var=False).pvalue

    found = frequencies.by_phase(winters(ours)).squeeze("lat")
    np.testing.assert_allclose(found.frequency.sel(phase="la_nina"), cold.mean((0, 1)))
    np.testing.assert_allclose(found.response_p_value, welch(warm.mean(0), cold.mean(0)))
    np.testing.assert_allclose(found.response_pooled_p_value, welch(warm, cold))
    free = frequencies.by_phase(winters(ours, forced=False)).squeeze("lat")
    np.testing.assert_allclose(free.response_p_value, welch(warm, cold))

    bias = frequencies.bias(winters(ours), winters(seen)).squeeze("lat").sel(phase="el_nino")
    np.testing.assert_allclose(bias.bias, warm[:, :15].mean((0, 1)) - seen[0, ::3].mean(0))
    np.testing.assert_allclose(bias.bias_pooled_p_value, welch(warm[:, :15], seen[0, ::3]))


@pytest.mark.parametrize("events_a_winter", [0.03, 0.3, 2])
def test_a_perfect_model_is_seldom_called_biased_even_where_blocks_are_rare(events_a_winter):
    days = 8.0 * np.random.default_rng(1).poisson(events_a_winter, (11, 60, 2000))
    bias = frequencies.bias(winters(days[1:]), winters(days[:1])).sel(phase="el_nino")
    assert (bias.bias_p_value < 0.05).mean() < 0.06
    if events_a_winter < 0.1:
        assert (bias.bias_pooled_p_value < 0.05).mean() > 0.2
    if events_a_winter > 1:
        doubled = frequencies.bias(winters(2 * days[1:]), winters(days[:1])).sel(phase="el_nino")
        assert (doubled.bias_q_value < 0.05).mean() > 0.8


def test_a_phase_with_one_winter_or_none_has_no_test():
    found = frequencies.by_phase(winters(np.full((2, 2, 3), 4.0)))
    assert (found.frequency.sel(phase="el_nino") == 4).all()
    assert found.frequency.sel(phase="la_nina").isnull().all()
    assert found.response_p_value.isnull().all()


def test_counts_and_densities_of_known_events():
    draw = np.random.default_rng(2)
    columns = {
        "duration": np.repeat([5, 9, 10, 14, 15, 4], [600, 400, 2, 1, 7, 9]),
        "sector": np.repeat(["Pacific", "other", "Pacific"], [1003, 2, 14]),
        "phase": np.repeat([1, -1], [1002, 17]),
        "size": draw.normal(5e6, 1e6, 1019),
        "mean_intensity": draw.normal(220, 20, 1019),
        "peak_intensity": np.full(1019, 300.0),
    }
    events = xr.Dataset({name: ("event", values) for name, values in columns.items()})
    found = census(events, density_axes(events), ["Pacific", "Euro-Atlantic"])
    assert found["count"].sel(sector="Pacific").values.tolist() == [
        [1000, 3, 5],
        [1000, 2, 0],
        [0, 1, 5],
    ]
    assert not found["count"].sel(sector="Euro-Atlantic").any()
    assert found.density.sel({"phase": "el_nino", "class": "10-14"}).isnull().all()
    short = found.sel({"phase": "el_nino", "sector": "Pacific", "class": "5-9"})
    assert short.density.integrate(["size", "intensity"]).item() == pytest.approx(1, abs=0.01)
    # A normal density holds the share s within the contour at 1 - s of its peak.
    peak = 1 / (2 * np.pi * 1e6 * 20)
    np.testing.assert_allclose(short.density_level, [0.75 * peak, 0.25 * peak], rtol=0.15)

import numpy as np
import pytest
import xarray as xr

from tests.fields import make_field, months
from tradewind import TradewindError
from tradewind.climate.grids import PACIFIC
from tradewind.climate.indices import sst_index
from tradewind.climate.reader import read
from tradewind.enso import samples
from tradewind.enso.constraint import constrain, weigh, weights
from tradewind.enso.mean_state import basin, mean_state, reference_mean


def warming(first, years):
    """SST that rises by 0.01 K a year from 25 degC in 1900."""
    year = first + np.arange(years * 12) // 12
    values = (25 + 0.01 * (year - 1900))[:, None, None]
    return read(make_field(values, PACIFIC.lat, PACIFIC.lon, months(f"{first}-01", year.size)))


def test_the_mean_state_is_the_windows_mean_minus_the_reference_and_zero_on_land():
    sst = warming(1900, 40)
    sst[:, 25, 100] = np.nan
    state = mean_state(sst, reference_mean(sst, (1900, 1909))).sel(year=1939).values
    np.testing.assert_allclose(state[basin()], 0.01 * (1924.5 - 1904.5), atol=1e-5)
    assert not state[~basin()].any()


def test_records_that_miss_the_reference_or_the_basin_are_refused():
    sst = warming(1900, 31)
    with pytest.raises(TradewindError, match="lacks 1870-01 to 1899-12, but the reference period"):
        reference_mean(sst, (1870, 1920))
    with pytest.raises(TradewindError, match=r"covers only \d+% of the tropical Pacific"):
        mean_state(sst.where(sst.lon > 180), reference_mean(sst, (1900, 1920)))


def test_shared_windows_count_once_and_a_trajectory_has_them_all():
    historical, future = warming(1900, 32), warming(1932, 3)
    reference = reference_mean(historical, (1900, 1929))
    historical, future = ((sst, sst[:, 25, 100]) for sst in (historical, future))
    branch = samples.branch(historical, future, reference)
    runs = {"historical": samples.pairs(*historical, reference), "ssp126": branch, "ssp585": branch}
    stacked = samples.stack(("r1", name, windows) for name, windows in runs.items())
    assert stacked.sample.size == 3 + 3 + 3
    assert samples.trajectory(stacked, "r1", "ssp585").year.values.tolist() == [*range(1929, 1935)]


def test_a_controls_drift_is_removed_and_its_first_level_and_seasons_are_kept():
    month = np.arange(1200)
    steady = 26 + np.cos(month * np.pi / 6)[:, None, None] * np.ones((2, 2))
    drift = np.multiply.outer(month / 1200, [[0.3, -0.2], [0, 1]])
    control = read(make_field(steady + drift, [0, 1], [200, 201], months("1001-01", 1200)))
    np.testing.assert_allclose(samples.without_drift(control), steady, atol=1e-4)


@pytest.mark.parametrize(
    ("index", "inside"),
    [
        ("nino3", True),
        ((-5, 5, -170, -90), True),
        ("relative-nino34", False),
        ((0, 5, 270, 290), False),
    ],
)
def test_an_index_that_leaves_the_pacific_grid_is_recognised(index, inside):
    assert samples.in_pacific(sst_index(index)) == inside


def test_weights_follow_the_papers_equation_6():
    found = weights(xr.DataArray([0.71, -0.29], dims="network"))
    np.testing.assert_allclose(found, [np.e / (np.e + 1), 1 / (np.e + 1)])


def test_the_projection_of_a_right_and_a_wrong_network():
    year = {"year": [2000, 2001, 2002]}
    observed = xr.DataArray([[0.7, 0.8, 0.9]], {"product": ["p"], **year})
    estimated = xr.concat([observed + 1, 2.6 - observed], "network")
    pattern = xr.DataArray([[[1.0, 1, 1], [3, 3, np.nan]]], year, ("scenario", "model", "year"))
    networks = weigh(observed, estimated)
    result = constrain(networks, xr.concat([pattern, 2 * pattern], "network"), pattern)
    wrong = 1 / (1 + np.e**2)
    assert networks.weight.values == pytest.approx([1 - wrong, wrong])
    assert networks.anchor_offset.item() == pytest.approx(-1)
    assert result.paper_projection[0, 0] == pytest.approx(2 * (1 + wrong) - 1)
    assert result.raw_spread[0, 0] == pytest.approx(np.sqrt(2))
    assert result.paper_projection[0, 2].isnull()  # one model has ended

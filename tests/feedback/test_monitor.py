import numpy as np
import pytest
import torch
import xarray as xr

from tradewind import TradewindError
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import anomalies, monitor, splits
from tradewind.feedback.attribution import shap_values
from tradewind.feedback.network import ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings

YEARS = np.arange(1970, 2005)
SHARE = GLOBAL.areas / GLOBAL.areas.sum()


@pytest.fixture(scope="module")
def annual():
    noise = np.random.default_rng(0).normal(0, 0.3, (YEARS.size, *GLOBAL.shape))
    values = 15 + 0.03 * (YEARS - 1970)[:, None, None] + noise
    return xr.DataArray(
        values, {"year": YEARS} | GLOBAL.coords, ("year", "lat", "lon"), "tas", {"units": "degC"}
    )


def estimate(annual, network):
    maps = anomalies.anomaly_maps(annual, anomalies.reference_mean(annual, (1980, 1999)))
    response = network(torch.from_numpy(maps.maps.values)[:, None]).detach().numpy()
    response = xr.DataArray(response, {"year": YEARS}, ("year", "seed"))
    return monitor.feedback(maps, response, shap_values([network], maps.maps))


def linear(weights):
    layer = torch.nn.Linear(weights.size, 1)
    layer.weight.data[0] = torch.from_numpy(weights.ravel())
    return torch.nn.Sequential(torch.nn.Flatten(), layer)


def test_a_uniform_feedback_is_recovered_and_attributed_by_area(annual):
    result = estimate(annual, linear(-2 * SHARE))
    np.testing.assert_allclose(result.feedback_by_seed, -2, rtol=1e-5)
    np.testing.assert_allclose(result.attribution, -2 * SHARE * result.pattern, atol=1e-8)


def test_attributions_add_up_to_the_feedback(annual):
    ones = xr.DataArray(np.ones((1, 1, 2)), dims=("year", "lat", "lon"))
    assert shap_values([linear(np.array([2.0, -3]))], ones).values.ravel().tolist() == [2, -3]
    network = ResponseNetwork(NetworkSettings(), GLOBAL.shape)
    result = estimate(annual, network.module(network.weights.initial(1, seed=0)[0]))
    assert abs(result.feedback_by_seed).min() > 0.01
    np.testing.assert_allclose(
        result.attribution.sum(["lat", "lon"]), result.feedback_by_seed[:, 0], atol=1e-5
    )


def test_windows_with_a_poorly_observed_year_are_omitted(annual):
    gappy = annual.where((annual.year != 1971) | (annual.lat > -45))
    assert estimate(gappy, linear(SHARE)).year.values.tolist() == [2001, 2002, 2003, 2004]
    with pytest.raises(TradewindError, match="90% of the globe"):
        estimate(annual.where(annual.lat > -45), linear(SHARE))


def test_the_mean_of_products_does_not_jump_when_one_enters():
    truth = np.array([-1.0, -2, -3, -2])
    late = np.where(np.arange(4) >= 2, truth - 0.5, np.nan)
    by_product = xr.DataArray([truth + 0.5, late], dims=("product", "year"))
    np.testing.assert_allclose(monitor.combine(by_product), truth)


def test_members_split_as_in_the_paper_and_a_few_share_the_last_by_decades():
    assert np.bincount(splits.split(20, YEARS)[:, 0]).tolist() == [14, 3, 3]
    assert (splits.split(3, YEARS)[:2] == splits.TRAINING).all()
    roles = splits.split(2, np.arange(1850, 1910))
    assert (roles[0] == splits.TRAINING).all()
    assert (np.flatnonzero(roles[1] == splits.VALIDATION) + 1850).tolist() == [
        *range(1870, 1880),
        *range(1900, 1910),
    ]

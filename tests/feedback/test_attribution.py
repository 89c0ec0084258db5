import numpy as np
import pytest
import shap
import torch
import xarray as xr
from torch import nn

from tests.feedback.studies import SHARE
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import anomalies, attribution, regions
from tradewind.feedback.monitor import estimate
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.regions import without_pooling_pattern
from tradewind.feedback.splits import TRAINING, VALIDATION
from tradewind.feedback.training import pre_train
from tradewind.synthetic.patterns import Patch
from tradewind.synthetic.world import World

MAPS = xr.DataArray(np.random.default_rng(0).normal(size=(4, 10, 18)), dims=("year", "lat", "lon"))


def layers():
    torch.manual_seed(0)
    return (
        nn.Conv2d(1, 4, 3, padding=1),
        nn.Conv2d(4, 6, 3, padding=1),
        nn.Linear(48, 8),
        nn.Linear(8, 1),
    )


def pooled_first(first, second, third):
    a, b, c, d = layers()
    return nn.Sequential(
        a, nn.MaxPool2d(2), first, b, nn.MaxPool2d(2), second, nn.Flatten(), c, third, d
    )


@pytest.mark.parametrize("kind", [nn.ELU, nn.ReLU])
def test_values_are_those_of_plain_shap_on_the_authors_layer_order(kind):
    a, b, c, d = layers()
    authors = nn.Sequential(
        a, kind(), nn.MaxPool2d(2), b, kind(), nn.MaxPool2d(2), nn.Flatten(), c, kind(), d
    )
    inputs = torch.tensor(MAPS.values, dtype=torch.float32)[:, None]
    plain = shap.DeepExplainer(authors, 0 * inputs[:1]).shap_values(inputs).squeeze()
    ours = attribution.shap_values([pooled_first(kind(), kind(), kind())], MAPS)
    assert abs(plain).max() > 1e-3
    np.testing.assert_allclose(ours, plain, atol=1e-6)


def test_a_shared_activation_gives_the_same_maps_and_they_sum_to_the_response():
    shared, separate = pooled_first(*[nn.ELU()] * 3), pooled_first(nn.ELU(), nn.ELU(), nn.ELU())
    values = attribution.shap_values([shared], MAPS)
    np.testing.assert_array_equal(values, attribution.shap_values([separate], MAPS))
    inputs = torch.tensor(MAPS.values, dtype=torch.float32)[:, None]
    change = (shared(inputs) - shared(0 * inputs)).detach()[:, 0]
    np.testing.assert_allclose(values.sum(["lat", "lon"]), change, atol=1e-6)


def test_regions_are_ocean_cells_and_their_sums_are_unweighted():
    sums = regions.regional_sums(xr.DataArray(SHARE, GLOBAL.coords, GLOBAL.dims))
    assert sums.sel(region="land") == pytest.approx(0.29, abs=0.01)
    assert sums.sel(region="nino3") == pytest.approx(60 / 360 * np.sin(np.radians(5.625)), rel=0.05)
    assert not regions.mask("southern-ocean").sel(lat=-85, method="nearest").any()


def annual(run):
    maps = run.annual_anomaly(GLOBAL.lat, GLOBAL.lon).assign_attrs(units="degC")
    return anomalies.from_own_mean(maps, (1980, 1999))


def test_a_network_finds_the_green_function_and_a_planted_change():
    world, samples = World(patches=()), []
    for model in world.model_names:
        for member, role in ((1, TRAINING), (2, TRAINING if samples[2:] else VALIDATION)):
            run = world.run(model, member=member)
            net = (run.series["imbalance"] - run.series["forcing"])[:1980].reshape(-1, 12).mean(1)
            maps = annual(run).assign(response=("year", net - net[130:150].mean()))
            samples.append(maps.assign(role=("year", np.full(165, role))))
    settings = NetworkSettings(seeds=1, filters=(4, 4), learning_rate=3e-4, max_epochs=12)
    ensemble = pre_train(samples, settings, device="cpu")
    raw = attribution.gradient(ensemble.networks, samples[0].maps.values)
    found = without_pooling_pattern(raw, 2)
    truth = world.green_function(GLOBAL.lat, GLOBAL.lon).values
    assert np.corrcoef(found.ravel(), truth.ravel())[0, 1] > 0.8
    assert found.sum() == pytest.approx(raw.sum())

    patch = Patch(lat=23, lon=232, warming=2, first_year=1995, last_year=2024, radius=7)
    plain, planted = (
        estimate(ensemble, annual(w.observed()).sel(year=slice(1995, None)))[0].attribution[-1]
        for w in (world, World(patches=(patch,)))
    )
    change = regions.regional_sums(planted - plain)
    inside = change.sel(region="northeast-pacific")
    assert inside > 3 * abs(change.drop_sel(region=["northeast-pacific", "ocean"])).max()

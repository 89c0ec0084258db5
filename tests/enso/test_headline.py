"""The anchored projection, its interval, and the choice between it and the networks."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.fields import series
from tradewind.enso import interval
from tradewind.enso.assessment import model_evidence, project
from tradewind.enso.holdout import holdout
from tradewind.enso.residual import residual_pattern
from tradewind.enso.settings import EnsoSettings

SETTINGS = EnsoSettings(models="any", observations="any")
YEAR = np.arange(1899, 2101)
WARMING = ((YEAR - 2014) / 86).clip(0)


def smooth(random, count):
    """Noise with a standard deviation of 1, correlated as overlapping 30-year windows are."""
    white = random.normal(size=(count, YEAR.size + 29))
    return np.lib.stride_tricks.sliding_window_view(white, 30, axis=1).sum(axis=-1) / 30**0.5


def world(seed, count, skilful=False, spread=0.1):
    """Models of two kinds, whose forced changes differ. Skilful networks tell the kinds apart."""
    random, names = np.random.default_rng(seed), [f"M{n}" for n in range(count)]
    kind = np.resize([1, -1], count)
    forced = 0.1 + (0.3 * kind if skilful else random.normal(0, spread, count))
    noise = 0.1 * smooth(random, count)
    amplitude = random.uniform(0.5, 1.5, (count, 1)) * np.exp(np.outer(forced, WARMING) + noise)
    raw = xr.DataArray(amplitude[:, None], {"model": names, "scenario": ["ssp585"], "year": YEAR})
    if skilful:
        logs = np.outer(kind, kind)[..., None] * noise + np.outer(forced, WARMING)[:, None]
    else:
        logs = 0.1 * smooth(random, count**2).reshape(count, count, -1)
    outputs = xr.DataArray(np.exp(logs), {"network": names, "model": names, "year": YEAR})
    return raw, xr.Dataset(
        {"emulated": outputs.expand_dims(scenario=raw.scenario), "scored": outputs}
    )


def evidence(raw, outputs):
    return model_evidence(raw.isel(model=0, scenario=0), outputs, raw, SETTINGS)


def projected(raw, outputs, plausible=None):
    observed = xr.DataArray(np.full((1, YEAR.size), 0.8), {"product": ["p"], "year": YEAR})
    weight = xr.DataArray(plausible or [1.0] * raw.model.size, {"network": outputs.network})
    networks = xr.Dataset({"observed_amplitude": observed, "plausibility": weight})
    return project(evidence(raw, outputs), networks, SETTINGS).sel(year=2100).squeeze("scenario")


def changes(raw):
    return np.log(raw.sel(year=2100) / raw.sel(year=slice(2014)).mean("year")).values.ravel()


def test_with_many_models_it_is_students_interval_for_one_more_relative_change():
    raw, outputs = world(0, 30, spread=0.2)
    found, logs = projected(raw, outputs), changes(raw)
    ends = stats.t.interval(0.9, 29, logs.mean(), logs.std(ddof=1) * np.sqrt(1 + 1 / 30))
    assert found.anchored_projection == pytest.approx(0.8 * np.exp(logs.mean()))
    assert (found.anchored_lower, found.anchored_upper) == pytest.approx(
        0.8 * np.exp(ends), rel=0.02
    )
    noise = found.spread_by_source.sel(source="internal_variability") / found.projection
    # A window's noise, and that of a base whose windows share 24% of their years.
    assert noise == pytest.approx(0.1 * np.sqrt(1.24), rel=0.15)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_models_give_a_wider_interval_that_is_still_of_use(count):
    found, many = (projected(*world(1, n)) for n in (count, 20))
    ratio = found.projection_upper / found.projection_lower
    assert many.projection_upper / many.projection_lower < ratio < 3
    assert found.network_share_p_value.isnull().all() and not found.network_share.any()


def test_networks_enter_the_headline_only_if_left_out_models_show_their_skill():
    useless = [projected(*world(seed, 8)).network_share.any().item() for seed in range(12)]
    assert sum(useless) <= 1
    raw, outputs = world(0, 10, skilful=True)
    found = projected(raw, outputs, plausible=[1.0, 1e-4] * 5)
    assert np.log1p(found.forced_change) == pytest.approx(0.4, abs=0.08)
    assert (
        found.projection_upper / found.projection < found.anchored_upper / found.anchored_projection
    )
    scores = holdout(evidence(raw, outputs), SETTINGS)
    for name in ("holdout_rmse", "holdout_crps"):
        ours, anchored = scores[name].sel(approach=["headline", "anchored"])
        assert ours < 0.6 * anchored


def test_a_left_out_model_gives_only_its_history_and_its_family_gives_nothing():
    raw, outputs = world(2, 7, skilful=True)
    names = ["GISS-G", "GISS-H", *"abcde"]
    raw, outputs = raw.assign_coords(model=names), outputs.assign_coords(model=names, network=names)

    def for_giss():
        found = holdout(evidence(raw, outputs), SETTINGS).sel(model="GISS-G")
        return found[["holdout_projection", "holdout_lower", "holdout_upper"]]

    before = for_giss()
    future = {"model": "GISS-G", "year": slice(2015, None)}
    raw.loc[future] *= 3
    raw.loc["GISS-H"] **= 2
    outputs = outputs.copy(deep=True)
    for output in outputs.values():
        output.loc[future] *= 3
        output.loc[{"model": "GISS-H"}] **= 2
        output.loc[{"network": names[:2]}] **= -1
    xr.testing.assert_allclose(for_giss(), before)


@given(mean=st.floats(0.5, 2), spread=st.floats(0.05, 0.5), score=st.floats(-3, 3))
def test_crps_is_the_closed_form_for_a_normal_forecast(mean, spread, score):
    probability = (np.arange(100) + 0.5) / 100
    quantiles = xr.DataArray(
        stats.norm.ppf(probability, mean, spread), {"probability": probability}
    )
    exact = score * (2 * stats.norm.cdf(score) - 1) + 2 * stats.norm.pdf(score) - np.pi**-0.5
    assert interval.crps(quantiles, mean + score * spread) == pytest.approx(
        spread * exact, rel=0.01
    )


def test_the_residual_is_found_apart_from_warming_and_from_a_slow_cause_of_enso():
    random, year = np.random.default_rng(0), np.arange(1500, 2100)
    slow, warming = np.sin(year / 15), 2 * np.linspace(0, 1, year.size) ** 3
    enso = (1 + 0.3 * slow[:, None]) * random.normal(size=(year.size, 1)) * np.ones(12)
    index = series((enso + warming[:, None]).ravel(), "1500-01")
    annual = xr.DataArray(0.2 * enso[:, 0] ** 2 + slow + warming, {"year": year})
    assert residual_pattern(annual, index) == pytest.approx(0.2, abs=0.02)
    blocks = (x.reshape(-1, 5).mean(axis=1) for x in (enso[:, 0] ** 2, annual.values - warming))
    assert np.polyfit(*blocks, 1)[0] > 0.3  # a plain regression takes the cause for the residual

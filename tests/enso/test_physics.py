import numpy as np
import pytest
import xarray as xr
from scipy import stats

from tests.fields import make_field, months
from tradewind import TradewindError
from tradewind.climate.calendars import select_years
from tradewind.climate.reader import read
from tradewind.climate.regridding import regrid
from tradewind.enso import boxes, fidelity
from tradewind.enso.bjerknes import bjerknes_terms, coupling
from tradewind.enso.nonlinearity import nonlinearity, principal_components
from tradewind.enso.upper_ocean import upper_ocean
from tradewind.synthetic.ocean import KnownOcean

OTHER = KnownOcean(mu=(0.005, -0.001), beta_u=(9, -2), beta_h=900, damping=6, u=0.1, w=1.5e-5)


def canonical(ocean, curvilinear=False):
    fields = ocean.fields(curvilinear, years=(1980, 1987))
    return {role: read(field) for role, field in fields.items()}


@pytest.mark.parametrize("curvilinear", [False, True])
@pytest.mark.parametrize("from_divergence", [False, True])
@pytest.mark.parametrize("known", [KnownOcean(), OTHER])
def test_each_bjerknes_term_is_recovered(known, curvilinear, from_divergence):
    fields = canonical(known, curvilinear)
    if from_divergence:
        del fields["w"]
    ocean = upper_ocean(fields.items())
    found, expected = bjerknes_terms(ocean).to_series(), known.terms(from_divergence)
    print("worst relative error", max(abs(found[t] / expected[t] - 1) for t in expected))
    assert found.to_dict() == pytest.approx(expected, rel=0.05)
    # The depth of the maximum gradient is interpolated between levels that are 10 m apart.
    assert coupling(ocean).coupling == pytest.approx(known.beta_h, rel=0.04)


def test_fluxes_that_are_counted_upward_give_the_same_terms_and_anomalies_are_refused():
    fields = canonical(KnownOcean())
    expected = bjerknes_terms(upper_ocean(fields.items()))
    upward = {role: fields[role].copy(data=-fields[role].values) for role in ("stress", "heating")}
    xr.testing.assert_allclose(bjerknes_terms(upper_ocean((fields | upward).items())), expected)
    for role, flux in upward.items():
        anomaly = flux.copy(data=(flux - flux.mean("time")).values)
        with pytest.raises(TradewindError, match=f"'{flux.name}' averages .* sign cannot be"):
            upper_ocean([(role, anomaly)])


def test_the_coupling_survives_a_warming_that_sinks_the_isotherm_and_a_trend_in_the_wind():
    fields = canonical(KnownOcean())
    temperature, stress = fields["temperature"], fields["stress"]
    ramp = np.linspace(0, 1, stress.time.size)
    # No water is colder than 20 degC any more, and the trade winds weaken steadily.
    warmer = temperature.copy(data=(temperature.values.T + 11 + ramp).T)
    weaker = stress.copy(data=(stress.values.T + 0.015 * ramp).T)
    found = coupling(upper_ocean([("temperature", warmer), ("stress", weaker)], None)).coupling
    assert found == pytest.approx(KnownOcean().beta_h, rel=0.02)


def test_mean_downwelling_entrains_nothing():
    terms = bjerknes_terms(upper_ocean(canonical(KnownOcean(w=-8e-6)).items()))
    assert terms.sel(term=["TH", "VA"]).values.tolist() == [0, 0]


def test_ocean_units_are_converted_and_unusable_fields_refused():
    fields = canonical(KnownOcean())
    u = fields["u"]
    in_centimetres = upper_ocean([("u", (100 * u).assign_attrs(units="cm/s"))])
    xr.testing.assert_allclose(in_centimetres, upper_ocean([("u", u)]), atol=1e-6)
    for change, message in [
        ({"u": u.assign_attrs(units="knots")}, "'uo' has units 'knots'"),
        ({"u": u.isel(depth=[0, 1])}, "'uo' does not reach from the surface to 50 m"),
        ({"u": u.sel(lon=slice(0, 240))}, r"cover only \d+% of the Nino3"),
        ({role: field[:12] for role, field in fields.items()}, "12 months are too few"),
    ]:
        with pytest.raises(TradewindError, match=message):
            bjerknes_terms(upper_ocean((fields | change).items()))


@pytest.mark.parametrize("sign", [-1, 1])
def test_nonlinearity_of_two_planted_patterns_whatever_their_signs(sign):
    random = np.random.default_rng(1)
    first = np.repeat(random.normal(size=200), 12)
    first = np.r_[first[:600], -first[:600]]
    first /= first.std()
    second = -0.3 * sign * (first**2 - 1) + 0.8 * np.tile(random.normal(size=600), 2)
    lat, lon = np.arange(-4, 5, 2.0), np.arange(162, 265, 4.0)
    basin_wide, seesaw = np.ones(lon.size), (lon.mean() - lon) / 100
    maps = np.outer(first, basin_wide) + np.outer(second, seesaw)
    sst = read(make_field(26 + maps[:, None], lat, lon, months("1900-01", first.size)))
    expected = np.polyfit(first, second / second.std(), 2)[0]
    assert nonlinearity(principal_components(sst, False)) == pytest.approx(expected, rel=0.02)
    assert np.sign(expected) == -sign


def test_nonlinearity_of_ersst(data):
    sst = select_years(read(data / "obs_sst/ersstv5_sst_190001-202212.nc"), (1950, 2014))
    found = [
        nonlinearity(principal_components(f, d)).item()
        for f in (sst, regrid(sst, "pacific"))
        for d in (True, False)
    ]
    print("native, then Pacific grid; detrended, then not", found)
    assert found[:2] == pytest.approx([-0.336, -0.313], abs=0.003)
    assert found[2:] == pytest.approx(found[:2], abs=0.01)


def test_trends_of_the_two_boxes():
    lon = np.arange(150.5, 280)
    rate = np.where(lon < 230, -0.4, 1.1)
    values = 26 + np.multiply.outer(np.arange(240) / 1200, rate)[:, None]
    sst = read(make_field(values, np.arange(-6.5, 7), lon, months("1950-01", 240)))
    np.testing.assert_allclose(boxes.trends(sst), [-0.4, 1.1], atol=1e-3)


def by_model(values, **other):
    return xr.DataArray(values, {"model": list("abcdef")[: len(values)], **other})


def test_bjerknes_bias_and_its_relation_to_skill_skip_a_model_without_an_ocean():
    observed = xr.DataArray(np.arange(6.0), {"term": list("uvwxyz")})
    errors = by_model([0.1, -0.2, 0.4, np.nan])
    found = fidelity.bjerknes_bias(observed + errors, observed, by_model([0.8, 0.6, 0.2, 0.9]))
    np.testing.assert_allclose(found.bjerknes_bias, abs(errors))
    assert found.bjerknes_skill_correlation == pytest.approx(-1)


def test_the_regression_of_coupling_on_warming():
    random = np.random.default_rng(2)
    warming = by_model(random.normal(3, 1, (6, 2)), box=["central", "eastern"])
    change = warming.dot(xr.DataArray([-200, 300], dims="box")) + random.normal(0, 5, 6)
    found = fidelity.coupling_and_warming(change, warming)
    np.testing.assert_allclose(found.coupling_warming_slope, [-200, 300], rtol=0.05)
    r2 = found.coupling_warming_correlation.item() ** 2
    assert found.coupling_warming_p_value == pytest.approx(stats.f.sf(r2 / (1 - r2) * 1.5, 2, 3))
    assert fidelity.coupling_and_warming(change[:3], warming).coupling_warming_p_value.isnull()

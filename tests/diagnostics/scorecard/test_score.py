"""`tradewind score` and its function, on models with known faults."""

import shlex
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.diagnostics.teleconnection.worlds import RUN, WORLD
from tradewind.cli import main
from tradewind.climate.reader import read
from tradewind.diagnostics.scorecard.table import departure, scored

YEARS = (1965, 2009)
SST = read(WORLD.sst(RUN, YEARS))


def height(draw, gain=1.0):
    return read(WORLD.weather(RUN, draw, gain).monthly(YEARS))


OBSERVED = height(0)
MODEL = xr.concat([height(draw) for draw in (1, 2, 3)], "member")


def score(models, reference=OBSERVED, sst=SST, **options):
    return tradewind.score(models, reference, sst, samples=200, **options)


def test_each_planted_fault_shows_in_its_own_score():
    decades = xr.DataArray((np.arange(MODEL.time.size) - 270) / 120, dims="time")
    response = OBSERVED - height(0, gain=0)
    calm = MODEL - response
    normal = calm.groupby("time.month").mean().sel(month=calm.time.dt.month).drop_vars("month")
    faults = {
        "plain": 0 * MODEL,
        "strong": 0.5 * response,
        "shifted": response.roll(lon=2) - response,
        "noisy": 0.3 * (calm - normal),
        "low": -20,
        "warming": 10 * decades,
    }
    found = score({name: (MODEL + fault).assign_attrs(units="m") for name, fault in faults.items()})
    assert found.model.values.tolist() == list(faults)
    assert found.members.values.tolist() == [3] * 6
    change = found - found.sel(model="plain", drop=True)
    assert change.mean_bias.sel(model="low") == pytest.approx(-20, abs=0.01)
    assert change.trend_error.sel(model="warming") == pytest.approx(10, abs=0.01)
    assert abs(change.composite.sel(model="warming")).max() < 0.01
    for model, name, side in [
        ("strong", "amplitude_ratio", 1),
        ("shifted", "pattern_correlation", -1),
        ("noisy", "variability_ratio", 1),
        ("low", "mean_bias", -1),
        ("low", "rms_bias", 1),
        ("warming", "trend_error", 1),
    ]:
        assert side * departure(found, name).sel(model=model) > 0.5, model
    assert all(abs(departure(found, name).sel(model="plain")) < 1 for name in scored(found))
    assert all({"long_name", "units"} <= found[name].attrs.keys() for name in found)


def test_one_run_has_the_scores_of_teleconnection_and_a_copy_is_perfect():
    found = score({"run": MODEL[0], "copy": OBSERVED})
    alone = tradewind.teleconnection_composite(
        SST, MODEL[0], reference_height=OBSERVED, samples=200
    )
    names = [name for name in found if name in alone and "difference" not in name]
    xr.testing.assert_allclose(found.sel(model="run", drop=True)[names], alone[names], atol=2e-3)
    copy = found.sel(model="copy")
    assert (copy.pattern_correlation, copy.amplitude_ratio) == pytest.approx((1, 1))
    assert not any(departure(copy, name) for name in scored(copy))
    assert copy.share_outside_range == 0


def test_a_free_model_brings_its_sst_in_any_of_three_ways(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = [WORLD.observed(member=member) for member in (2, 3)]
    for number, run in enumerate(runs, 1):
        WORLD.weather(run).monthly(YEARS).to_netcdf(f"zg_r{number}i1p1f1.nc")
        WORLD.sst(run, YEARS).to_netcdf(f"tos_r{number}i1p1f1.nc")
    merged = xr.Dataset(
        {"z500": read("zg_*.nc"), "sst": read("tos_*.nc").rename(lat="latitude", lon="longitude")}
    )
    amip = xr.Dataset({"z500": MODEL, "sst": SST.rename(lat="latitude", lon="longitude")})
    models = {"named": "zg_*.nc", "pattern": "*.nc", "merged": merged, "amip": amip}
    found = score(models, model_sst={"named": "tos_*.nc"})
    assert found.forced.values.tolist() == [0, 0, 0, 1]
    np.testing.assert_allclose(found.amplitude_ratio[:3], found.amplitude_ratio[0], rtol=1e-4)
    assert (found.pattern_correlation > 0.8).all()
    with pytest.raises(tradewind.TradewindError, match=r"named: .*SST for only 1 of its 2"):
        score(models, model_sst={"named": "tos_r1*.nc"})


def test_a_run_of_other_years_needs_its_sst_and_has_no_trend_error():
    early = WORLD.weather(RUN).monthly((1860, 1900))
    with pytest.raises(tradewind.TradewindError, match=r"early: .*--model-sst"):
        score({"early": early})
    found = score({"early": early}, model_sst={"early": WORLD.sst(RUN, (1860, 1900))})
    assert found.trend_error.isnull().all()
    assert found.mean_bias_perfect_upper > 0
    assert "no trend error" in found.notes


@pytest.mark.parametrize(
    ("ours", "theirs", "factor"),
    [
        (("PRATEsfc", "kg/m**2/s"), ("precip", "mm/day"), 86_400),
        (("psl", "Pa"), ("slp", "mb"), 0.01),
    ],
)
def test_a_field_is_found_under_another_name_and_converted(ours, theirs, factor):
    def field(values, name, units):
        return (values / 5).rename(name).drop_attrs(deep=False).assign_attrs(units=units)

    model = xr.merge([field(OBSERVED / factor, *ours), OBSERVED.rename("h500")])
    found = score({"model": model}, field(OBSERVED, *theirs))
    assert found.amplitude_ratio.item() == pytest.approx(1, abs=1e-3)
    assert found.mean_bias.item() == pytest.approx(0, abs=1e-3)
    assert (found.response_region, found.mean_bias.units) == ("global", theirs[1])


def test_the_level_in_a_name_is_picked_from_a_reference_on_levels():
    air = (OBSERVED / 20).drop_attrs(deep=False).assign_attrs(units="K")
    levels = xr.DataArray([0, 20], {"plev": ("plev", [500, 850], {"units": "hPa"})})
    reference, model = (air + levels).rename("t").assign_attrs(units="K"), air.rename("TMP850") + 20
    model.attrs["units"] = "K"
    assert score({"m": model}, reference, variable="TMP850").mean_bias.item() == pytest.approx(
        0, abs=1e-3
    )
    with pytest.raises(tradewind.TradewindError, match="at 850 hPa, and the reference at 500"):
        score({"m": model}, reference)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({"m": SST}, {}, "m: .*cannot compare 'tos'"),
        ({"m": (OBSERVED * 1.9).assign_attrs(units="m")}, {}, "m: .*heights of one level"),
        ({"m": MODEL}, {"reference": MODEL}, "a reference must be one run"),
        ({"m": MODEL}, {"sst": None}, "the reference holds no SST"),
        ({"m": MODEL}, {"model_sst": {"n": SST}}, "'n', which is not a model"),
        ({"m": MODEL}, {"report": "era5.nc"}, "must end in .html"),
        ([MODEL], {}, "give each model a name"),
    ],
)
def test_a_mistake_names_its_cause(models, options, message):
    with pytest.raises(tradewind.TradewindError, match=message):
        score(models, **options)


def test_the_command_writes_a_table_and_a_page_in_which_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, field in {"a": OBSERVED[:99], "b": OBSERVED[99:], "sst": SST, "m": MODEL}.items():
        field.to_netcdf(f"{name}.nc")
    name = "<b onclick>$x$"
    line = shlex.split(
        "--reference a.nc b.nc other=m.nc --sst sst.nc --samples 100 --select member=1"
    )
    done = CliRunner().invoke(
        main, ["score", f"{name}=m.nc", *line, "-o", "s.csv", "--report", "s.html"]
    )
    assert done.exit_code == 0, done.output
    table = pd.read_csv("s.csv", index_col="model")
    assert table.index.tolist() == [name, "other"]
    assert table.mean_bias["other"] == pytest.approx(score({"m": MODEL[1]}).mean_bias.item())
    page = (tmp_path / "s.html").read_text()
    assert name not in page
    assert all(text in page for text in ("&lt;b onclick&gt;$x$", "SYNTHETIC", "Portrait plot"))
    assert page.count("<img") == 6
    assert "a perfect model's" in CliRunner().invoke(main, ["score", *line]).stdout
    assert "has no name" in CliRunner().invoke(main, ["score", "m.nc", *line]).output


def test_daily_heights_add_blocking_under_the_references_threshold():
    def days(draw):
        return xr.concat(
            [WORLD.weather(RUN, draw).daily(year) for year in range(1990, 2010)], "time"
        )

    observed, model = days(0), days(1)
    normal = model.groupby("time.month").mean().sel(month=model.time.dt.month).drop_vars("month")
    weak = ((model + normal) / 2).assign_attrs(model.attrs).rename("hgt")
    found = score({"fair": model, "weak": weak, "monthly": MODEL}, observed)
    fair, weak, monthly = departure(found, "blocking_bias")
    assert abs(fair) < 1
    assert weak < 0
    assert monthly.isnull()
    bias = found.blocking_frequency - found.observed_blocking_frequency
    np.testing.assert_allclose(found.blocking_bias, bias, atol=1e-4)


@pytest.mark.parametrize("free", [False, True])
def test_more_members_take_no_more_memory(tmp_path, free):
    fine = WORLD.model_copy(update={"air_spacing": 5}).weather(RUN).monthly(YEARS)
    fine.to_netcdf(tmp_path / "z.nc")
    for number in range(10):
        (tmp_path / f"z_r{number}i1p1f1.nc").symlink_to(tmp_path / "z.nc")
    sst, peaks = SST.roll(time=120 * free), []
    for pattern in ("z_r[01]i*", "z_r[01]i*", "z_r*"):
        files = sorted(tmp_path.glob(pattern))
        oceans = sst.expand_dims(member=[f"r{n}i1p1f1" for n in range(len(files))])
        tracemalloc.start()
        found = score({"m": files}, fine, model_sst={"m": oceans})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (found.members.item(), found.forced.item()) == (10, not free)
    assert peaks[2] < 1.25 * peaks[1]

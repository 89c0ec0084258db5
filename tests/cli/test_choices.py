"""Members, indices, windows and formats of `convert` and the `enso` commands on files."""

import json
import shutil
import subprocess

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal, stats

import tradewind
from tests.cli.test_commands import AMPLITUDE, run
from tests.fields import make_field, months, save
from tradewind.enso.amplitude import _student_quantile, amplitude, sampling_interval
from tradewind.store import netcdf
from validation.amplitude_interval import MEMBERS, coverage

LAT, LON = np.arange(-27.5, 30, 5), np.arange(2.5, 360, 5)
TIME = months("1980-01", 384)


def noise(seed, time=TIME):
    values = 25 + np.random.default_rng(seed).normal(0, 1, (len(time), LAT.size, LON.size))
    return make_field(values.astype("f4"), LAT, LON, time, "tos", "degC")


def box_mean(field, west, east):
    part = field.sel(lat=slice(-5, 5), lon=slice(west, east))
    return part.weighted(np.cos(np.radians(part.lat))).mean(["lat", "lon"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Three members in files of their own. The last starts two years late."""
    folder = tmp_path_factory.mktemp("runs")
    fields = {"r1i1p1f1": noise(1), "r2i1p1f1": noise(2), "r10i1p1f1": noise(3)[24:]}
    for label, field in fields.items():
        save(field, folder / f"tos_{label}.nc")
    return f"{folder}/tos_*.nc", fields


@pytest.mark.parametrize(
    ("choice", "edges"),
    [
        ({}, (190, 240)),
        ({"index": "nino3"}, (210, 270)),
        ({"index": "Nino4"}, (160, 210)),
        ({"box": (-5, 5, -160, -130)}, (200, 230)),
    ],
)
def test_an_index_is_the_area_mean_of_its_box(choice, edges):
    result = tradewind.enso_index(field := noise(0), reference_years=(1990, 1999), **choice)
    truth = box_mean(field, *edges)
    normal = truth.sel(time=slice("1990", "1999")).groupby("time.month").mean()
    np.testing.assert_allclose(result["index"], truth, atol=1e-4)
    np.testing.assert_allclose(result.anomaly, truth.groupby("time.month") - normal, atol=1e-4)


def test_the_relative_index_ignores_what_all_the_tropics_share():
    shared = xr.DataArray(np.random.default_rng(5).normal(0, 1, len(TIME)), dims="time")
    with xr.set_options(keep_attrs=True):
        plain, shifted = (
            tradewind.enso_amplitude(field, index="relative-nino34").amplitude
            for field in (noise(0), noise(0) + shared)
        )
    np.testing.assert_allclose(shifted, plain, atol=1e-4)


@pytest.mark.parametrize("function", ["enso_index", "enso_amplitude", "enso_events"])
def test_each_member_gives_what_it_gives_alone(runs, function, tmp_path):
    (pattern, fields), compute = runs, getattr(tradewind, function)
    together = compute(pattern)
    assert together.member.values.tolist() == list(fields)
    for label, field in fields.items():
        alone = compute(field)
        for name, values in alone.items():
            part = together[name].sel(member=label).reindex_like(values)
            np.testing.assert_array_equal(part, values)
    xr.testing.assert_equal(compute(pattern, select={"member": label}), alone)
    assert tradewind.plot(together).axes[0].lines


@pytest.mark.parametrize("suffix", ["zarr", "nc"])
def test_convert_keeps_members_of_unequal_length(runs, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("tradewind.climate.record.Record.slices", lambda _: [slice(0, 20)])
    run("convert", runs[0], "-o", out := tmp_path / f"out.{suffix}")
    written = xr.load_dataset(out).tos
    assert written.units == "degC"
    for label, field in runs[1].items():
        np.testing.assert_array_equal(written.sel(member=label), field.reindex(time=TIME))
    monkeypatch.undo()
    xr.testing.assert_allclose(tradewind.enso_amplitude(out), tradewind.enso_amplitude(runs[0]))


def test_members_on_different_grids_need_a_common_one(tmp_path):
    save(noise(1)[:3], tmp_path / "a_r1i1p1f1.nc")
    save(noise(2)[:3].assign_coords(lon=LON + 1), tmp_path / "a_r2i1p1f1.nc")
    assert "differ in their grid" in run("convert", tmp_path / "a_*.nc", ok=False)
    assert "member: 2, time: 3, lat: 50" in run("convert", tmp_path / "a_*", "--grid", "pacific")


@pytest.mark.parametrize("command", ["index", "amplitude", "events"])
def test_every_format_holds_the_same_values_and_records_its_origin(runs, tmp_path, command):
    words = ["enso", command, runs[0], "--index", "nino3"]
    for suffix in ("zarr", "nc", "csv"):
        run(*words, "-o", tmp_path / f"out.{suffix}")
    result = getattr(tradewind, f"enso_{command}")(runs[0], index="nino3")
    store, file = (xr.load_dataset(tmp_path / f"out.{suffix}") for suffix in ("zarr", "nc"))
    table = pd.read_csv(tmp_path / "out.csv")
    name = next(iter(result))
    for values in (store[name], file[name].T, table[name].to_numpy().reshape(3, -1)):
        np.testing.assert_allclose(values, result[name], rtol=1e-6)
    (described,) = json.loads((tmp_path / "out.csv-metadata.json").read_text())["notes"]
    assert (described["options"]["index"], len(described["inputs"]["sst"])) == ("nino3", 3)
    for dataset in (result, store, file):
        assert json.loads(dataset.attrs["inputs"]) == described["inputs"]
        assert json.loads(dataset.attrs["options"]) == described["options"]
    assert "r10i1p1f1" in run(*words)


def test_a_login_is_not_recorded(runs):
    field = noise(0)
    field.encoding["source"] = "https://me:hunter2@127.0.0.1/sst.nc?token=hunter2"
    assert "127.0.0.1/sst.nc" in (inputs := tradewind.enso_amplitude(field).inputs)
    assert "hunter2" not in inputs


@pytest.fixture
def outputs(runs, tmp_path):
    levels = noise(0)[:2].expand_dims(number=[1, 2], level=[500.0, 850.0]).rename("ta")
    save(levels, tmp_path / "levels.in")
    for name, words in {
        "amplitude": ["enso", "amplitude", runs[0]],
        "events": ["enso", "events", runs[0]],
        "maps": ["convert", runs[0]],
        "levels": ["convert", tmp_path / "levels.in"],
    }.items():
        run(*words, "-o", tmp_path / f"{name}.nc")
    empty = xr.Dataset(
        {"size": ("event", []), "score": 0.5, "count": ("year", [0])}, {"year": [1900]}
    )
    netcdf.write(empty, str(tmp_path / "empty.nc"))
    return tmp_path


def test_netcdf_has_the_layout_that_cdo_needs(outputs):
    for path in outputs.glob("*.nc"):
        raw = xr.load_dataset(path, decode_cf=False)
        assert raw.time.units.startswith("days since")
        for values in raw.variables.values():
            assert values.ndim <= 4 and values.dtype.kind in "fiS"
            assert values.size and "time" not in values.dims[1:]
    amplitude = xr.load_dataset(outputs / "amplitude.nc")
    assert amplitude.time.dt.year.values.tolist() == amplitude.year.values.tolist()
    assert list(xr.load_dataset(outputs / "levels.nc")) == ["ta_500", "ta_850"]


@pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not installed")
def test_cdo_reads_every_variable_and_sees_years_as_time(outputs):
    def cdo(*words):
        done = subprocess.run(["cdo", "-s", *words], capture_output=True, text=True, check=True)
        assert "warning" not in done.stderr.lower()
        return done.stdout.split()

    for path in outputs.glob("*.nc"):
        assert cdo("showname", path) == list(xr.load_dataset(path))
    path = outputs / "amplitude.nc"
    assert cdo("showyear", path) == ["2009", "2010", "2011"]
    values = np.array(cdo("outputf,%.6f", "-selyear,2011", "-selname,amplitude", path), float)
    np.testing.assert_allclose(values, xr.load_dataset(path).amplitude[-1], atol=1e-6)


@pytest.mark.parametrize("function", ["convert", "enso_index", "enso_amplitude"])
def test_dask_input_is_not_read_until_the_result_is(function):
    def refuse(*_, **__):
        raise AssertionError("a value was computed")

    field = xr.concat([noise(1), noise(2)], "realization")
    with dask.config.set(scheduler=refuse):
        lazy = getattr(tradewind, function)(field.chunk(time=100))
    xr.testing.assert_equal(lazy.compute(), getattr(tradewind, function)(field))


def test_a_ready_series_gives_what_its_maps_give_and_is_no_other_index(tmp_path):
    path = save(field := noise(0), tmp_path / "sst.nc")
    run("enso", "index", path, "--index", "nino3", "-o", series := tmp_path / "series.nc")
    expected = tradewind.enso_amplitude(field, index="nino3", window=10)
    for ready in (series, box_mean(field, 210, 270)):
        xr.testing.assert_allclose(tradewind.enso_amplitude(ready, window=10), expected, atol=1e-4)
    assert (list(expected), expected.year[0], expected.midpoint[0]) == (AMPLITUDE, 1989, 1985)
    assert tradewind.enso_events(series).attrs["index"] == "Nino3"
    for other in (["--index", "nino34"], ["--index", "nino4"], ["--box", -5, 5, 0, 20]):
        assert "ready series" in run("enso", "amplitude", series, *other, ok=False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["enso", "amplitude", "--window", 9], "greater than or equal to 10"),
        (["enso", "amplitude", "--index", "nino5"], "there is no index 'nino5'"),
        (["enso", "index", "--index", "nino3", "--box", 0, 5, 0, 9], "Choose one of them"),
        (["enso", "index", "--box", 190, 240, -5, 5], "is not a box"),
        (["enso", "index", "--reference-years", 1961, 1990], "lacks 1961-01 to 1979-12"),
        (["enso", "events", "--select", "r2i1p1f1"], "is not AXIS=LABEL"),
        (["enso", "events", "--select", "member=r3i1p1f1"], "r1i1p1f1, r2i1p1f1"),
        (["convert", "--level", 500, "--select", "level=850"], "different levels"),
    ],
)
def test_a_wrong_choice_is_named(runs, words, cause):
    assert cause in run(*words, runs[0], ok=False)


def test_maps_are_refused_as_csv(runs, tmp_path):
    assert "CSV cannot hold maps" in run("convert", runs[0], "-o", tmp_path / "a.csv", ok=False)
    assert not list(tmp_path.iterdir())


def test_the_interval_covers_a_known_oscillator_nine_times_in_ten():
    # A damped oscillator with a period of four years, cut into 400 independent windows.
    roots = 0.93 * np.exp(2j * np.pi / 48 * np.array([1, -1]))
    forcing = np.random.default_rng(0).normal(0, 0.05, 401 * 360)
    values = signal.lfilter([1], np.poly(roots).real, forcing).reshape(401, 360)[1:]
    series = [xr.DataArray(row, {"time": TIME[:360]}) for row in values]
    found = xr.concat([sampling_interval(each) for each in series], "year")
    truth = np.sqrt(np.mean([amplitude(each) ** 2 for each in series]))
    inside = (found.amplitude_lower < truth) & (truth < found.amplitude_upper)
    assert 0.87 < inside.mean() < 0.96
    dof = np.array([3, 6, 30])
    np.testing.assert_allclose(_student_quantile(0.95, dof), stats.t.ppf(0.95, dof), rtol=0.02)


def test_the_interval_on_46_real_members(data):
    rows = {row.name: row.value for row in coverage(data / MEMBERS, "nino34", 30)}
    assert rows["coverage_nino34_30"] > 0.85
    assert rows["width_nino34_30"] < 1.25

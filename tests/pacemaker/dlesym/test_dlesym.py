"""earth2studio's own DLESyM class, with stand-in networks. One module, as the import is slow."""

import signal
import sys
import tarfile
import warnings
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import count, islice
from pathlib import Path
from shutil import copytree, rmtree
from time import sleep

import numpy as np
import pytest
import torch
import xarray as xr
import yaml
from fsspec.core import url_to_fs
from pydantic import ValidationError

import tradewind
from tests.commands import update
from tests.fields import make_field, months
from tests.pacemaker.dlesym import package, stock
from tests.pacemaker.studies import study
from tests.providers.circulation import initial_states
from tests.recipes.bench import Bench
from tests.servers import serve
from tradewind import TradewindError
from tradewind.climate.grids import Grid
from tradewind.pacemaker.dlesym import library, states
from tradewind.pacemaker.dlesym.coupler import Coupler
from tradewind.pacemaker.dlesym.emulator import DLESyM, State
from tradewind.pacemaker.dlesym.healpix import ToMap, map_grid
from tradewind.pacemaker.dlesym.padding import Padding
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.dlesym.spec import PUBLISHED
from tradewind.pacemaker.emulator import Cells, Member, Setup
from tradewind.pacemaker.forcing import on_cells
from tradewind.pacemaker.jobs.graph import run_jobs
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.pacemaker.target import Target
from tradewind.synthetic.world import World
from tradewind_flows.check_emulator import check_emulator

START, DAY = np.datetime64("1990-01-01", "s"), np.timedelta64(24, "h")
MEMBERS = [Member(number, 10 * number) for number in (1, 2, 3)]
GRAVITY, Z500, SST = 9.80665, 0, 8
ANOMALY = np.sin(np.arange(12) / 2)


@pytest.fixture(scope="module")
def networks():
    return import_module("tests.pacemaker.dlesym.networks")


def write_section(folder, nside, make, pairs=1, version="v1.0"):
    climate = package.V0_ERA5 if version == "v0" else package.CLIMATE
    package.states(nside, climate=climate).to_netcdf(folder / "states.nc")
    weights = package.write_package(folder / "weights", nside, make, pairs, version)
    return {"kind": "dlesym", "weights": weights, "states": str(folder / "states.nc")}


@pytest.fixture(scope="module")
def simple(networks, tmp_path_factory):
    return write_section(tmp_path_factory.mktemp("simple"), 8, networks.simple, pairs=2)


@pytest.fixture(scope="module")
def v0(networks, tmp_path_factory):
    make = partial(networks.simple, radiation=True)
    return write_section(tmp_path_factory.mktemp("v0"), 8, make, version="v0")


@pytest.fixture(scope="module")
def u_nets(networks, tmp_path_factory):
    return write_section(tmp_path_factory.mktemp("u-nets"), 16, lambda: networks.u_nets(2))


def build(section, variables=("sst", "z500"), **changes):
    return DLESyMSettings(**section | changes).build(Setup(variables))


def steps(emulator, members=MEMBERS, nudging=None, time=START, state=None):
    state = emulator.start(members, time, nudging) if state is None else state
    while True:
        step = emulator.step(state, time, nudging)
        state, time = step.state, step.end
        yield step


def toward(degrees, mask):
    return Nudging(mask, Target(lambda _: np.full(mask.shape, degrees)))


def assert_equal(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """ERA5's layout through its recipe, and observations whose 1990 has a known anomaly."""
    folder = tmp_path_factory.mktemp("ingested")
    values = 25 + np.r_[-ANOMALY, ANOMALY][:, None, None]
    sst = make_field(values, np.arange(-85, 86, 10), np.arange(0, 360, 10), months("1989-01", 24))
    sst.to_netcdf(folder / "sst.nc")
    (sst + 5).to_netcdf(folder / "model.nc")
    sources = {name: {"files": f"{name}.nc"} for name in ("sst", "model")}
    with serve(folder) as server:
        site = Bench(folder, server, folder / "root").site("era5-initial-states", (1950, 1950))
        sources[site.name] = initial_states(site, ["1950-01-01"])
        (folder / "tradewind.yaml").write_text(yaml.safe_dump({"sources": sources}))
        assert not update(folder / "tradewind.yaml", folder / "root").failures
    return folder / "root"


@pytest.fixture(scope="module")
def short_section(simple):
    return {
        "emulator": {"kind": "dlesym", "weights": simple["weights"], "dates": ["1950-01-01"]},
        "members": 2,
        "record": [1990, 1990],
        "adjustment": 0,
        "baseline": [1989, 1990],
        "free": {"spin_up": 0, "years": 1},
        "climatology": "model",
    }


@pytest.fixture(scope="module")
def full_study(ingested, short_section, tmp_path_factory):
    return study(copytree(ingested, tmp_path_factory.mktemp("five") / "root"), **short_section)


def test_all_five_experiments_run_through_the_jobs(full_study):
    sst = {name: full_study.field(name, "sst") for name in full_study.settings.chosen}
    assert list(sst) == ["free", "control", "goga", "pacemaker", "pacemaker-other"]
    core, atlantic = (
        {name: f.sel(lat=lat, lon=lon, method="nearest").values for name, f in sst.items()}
        for lat, lon in ((1, 210), (35, 320))
    )
    own = core["free"].mean(axis=0)
    expected = {
        "control": own,
        "goga": 25 + ANOMALY,
        "pacemaker": own + ANOMALY,
        "pacemaker-other": 30 + ANOMALY,
    }
    for name, values in expected.items():  # outside the year, the ends' anomalies are held
        np.testing.assert_allclose(core[name][:, 1:-1], [values[1:-1]] * 2, atol=0.05)
    np.testing.assert_allclose(atlantic["goga"], core["goga"], atol=0.01)
    np.testing.assert_allclose(atlantic["pacemaker-other"], atlantic["free"], atol=0.05)
    assert sst["goga"].sel(lat=20, lon=272, method="nearest").isnull().all()
    assert sst["goga"].sel(lat=20, lon=15, method="nearest").notnull().all()  # the package's mask

    height = {
        name: full_study.field(name, "z500", daily=True) for name in ("goga", "pacemaker-other")
    }
    assert height["goga"].time.size == 365 and 5000 < height["goga"].mean() < 6000
    assert (height["goga"][0, 0] != height["goga"][1, 0]).any()
    response = (height["pacemaker-other"] - height["goga"]).sel(lat=1, lon=210, method="nearest")
    assert response[:, 30:].mean() == pytest.approx(0.1 * 5 / 10 * 2700 / GRAVITY, rel=0.3)


@pytest.mark.parametrize("kind", ["v0", "simple"])
def test_both_versions_run_from_era5s_layout_to_a_release(request, kind, tmp_path):
    world = World(ocean_spacing=10, air_spacing=15)
    # Each anomaly lasts from July to June. The record has two of El Nino and two of La Nina.
    index = np.repeat([0] * 20 + [2, -2, -2, 2, 0, 0], 12)[6:-6]
    lat, lon = np.arange(-85, 86, 10), np.arange(0, 360, 10)
    values = np.random.default_rng(0).normal(25 + index[:, None, None], 0.05, (300, 18, 36))
    make_field(values, lat, lon, months("1970-01", 300)).to_netcdf(tmp_path / "sst.nc")
    section = {
        "emulator": {"kind": "dlesym", "weights": request.getfixturevalue(kind)["weights"]},
        "sst": "sst",
        "height": "height",
        "experiments": "goga",
        "members": 1,
        "record": [1989, 1993],
        "adjustment": 0,
        "baseline": [1970, 1988],
        "event_winters": [1970, 1993],
        "output": {"z500": "monthly"},
        "diagnostics": {"samples": 100},
    }
    section["emulator"]["dates"] = ["1950-01-01"]
    world.weather(world.observed()).monthly((1989, 1994)).to_netcdf(tmp_path / "height.nc")
    sources = {name: {"files": f"{name}.nc"} for name in ("sst", "height")}
    with serve(tmp_path) as server:
        site = Bench(tmp_path, server, tmp_path / "root").site("era5-initial-states", (1950, 1950))
        sources[site.name] = initial_states(site, ["1950-01-01"])
        config = tmp_path / "tradewind.yaml"
        config.write_text(yaml.safe_dump({"sources": sources, "pacemaker": section}))
        scheduler = update(config, tmp_path / "root", "on request")
    assert not scheduler.failures
    assert ("era5-initial-states/1950-01-01_ttr" in scheduler.steps) == (kind == "v0")
    result = tradewind.open(tmp_path / "root", "pacemaker")
    assert result.emulator == {"v0": "DLESyM v0", "simple": "DLESyM v1.0"}[kind]
    assert result.stand_in and result.in_sample.all()
    # The stand-in's Z500 rises by a tenth of its spread for each 10 K of SST.
    assert result.composite.mean() == pytest.approx(0.1 * 4 / 10 * 2700 / GRAVITY, rel=0.3)


def test_output_records_the_weights_and_calls_them_stand_ins(full_study):
    (folder,) = full_study.folders("pacemaker/run/pacemaker/1-2")
    attrs = xr.open_zarr(f"{folder}/z500-daily.zarr", chunks=None).attrs
    assert attrs["emulator"] == "DLESyM v1.0" and "STAND-IN" in attrs["title"]
    assert attrs["emulator_checkpoints"] == "atmosphere 0, ocean 0"
    assert "earth2studio 1.0.0" in attrs["emulator_software"]


@contextmanager
def raising_on_sigterm():
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_stopped_run_resumes_bit_identically(
    full_study, ingested, short_section, tmp_path, monkeypatch
):
    root, calls, call = copytree(ingested, tmp_path / "root"), count(1), Coupler.__call__

    def failing(*arguments):
        if (number := next(calls)) == 20:
            signal.raise_signal(signal.SIGTERM)
            sleep(0.5)
        elif number == 30:
            raise MemoryError
        return call(*arguments)

    monkeypatch.setattr(Coupler, "__call__", failing)
    section = short_section | {"experiments": ["pacemaker-other"]}
    with raising_on_sigterm(), pytest.raises(KeyboardInterrupt):
        study(root, **section)
    with pytest.raises(MemoryError):
        study(root, **section)
    resumed = study(root, **section)
    assert next(calls) == 1 + 92 + 10
    for variable, daily in (("sst", False), ("z500", False), ("z500", True)):
        found, expected = (
            run.field("pacemaker-other", variable, daily) for run in (resumed, full_study)
        )
        xr.testing.assert_identical(found, expected)


@pytest.mark.parametrize(("kind", "length"), [("simple", 5), ("u_nets", 2)])
def test_a_zero_mask_gives_earth2studios_own_rollout(request, kind, length):
    section = request.getfixturevalue(kind)
    emulator = build(section, ("sst", "z500", "t2m"))
    before = emulator.start(MEMBERS[:2], START, None).history
    ours = steps(emulator, MEMBERS[:2], toward(40, np.zeros(emulator.cells.lat.shape)))
    with warnings.catch_warnings(action="ignore"):
        theirs = stock.rollout(stock.load(section["weights"]), before, START)
    for step, output in islice(zip(ours, theirs, strict=False), length):
        assert_equal(step.state.history, output[:, -9:])
        leads, found = np.concatenate([before[:, -1:], output], axis=1), step.fetch()
        days = leads[:, :16].reshape(2, 4, 4, *leads.shape[2:]).mean(axis=2)
        np.testing.assert_allclose(found["z500"].values, days[:, :, Z500] / GRAVITY, atol=0.05)
        np.testing.assert_allclose(found["t2m"].values, days[:, :, 3] - 273.15, atol=1e-3)
        trapezoid = np.trapezoid(leads[:, ::8, SST], axis=1) / 2 - 273.15
        np.testing.assert_allclose(found["sst"].values.mean(axis=1), trapezoid, atol=1e-3)
        np.testing.assert_array_equal(found["z500"].times, step.end - DAY * np.arange(4, 0, -1))
        before = step.state.history


def test_nudging_reaches_the_next_atmosphere_and_ocean(u_nets):
    emulator = build(u_nets)
    mask = np.clip(1.5 - np.abs(emulator.cells.lat) / 20, 0, 1)
    first = emulator.start(MEMBERS[:1], START, None)
    free, nudged = (
        next(steps(emulator, nudging=each, state=first)).state.history
        for each in (None, toward(40, mask))
    )
    assert_equal(nudged[:, :, :SST], free[:, :, :SST])
    expected = (1 - mask) * free[0, ::8, SST].numpy() + mask * 313.15
    np.testing.assert_allclose(nudged[0, ::8, SST], expected, atol=1e-3)

    only_earlier = torch.cat([nudged[:, :1], free[:, 1:]], dim=1)
    batch = State(torch.cat([free, nudged, only_earlier]), np.zeros(3, int))
    after = next(steps(emulator, time=START + 4 * DAY, state=batch)).state.history[:, -1]
    change = (after[1:] - after[0]).abs().flatten(2).amax(dim=2)
    assert change[0, Z500] > 10 and change[0, SST] > 1
    assert change[1, Z500] < 1 and change[1, SST] > 0.05


def test_the_first_state_takes_the_target_at_its_own_times(simple):
    emulator = build(simple)
    shape = emulator.cells.lat.shape
    target = Target(lambda month: np.full(shape, month - 1990 * 12 + 20.0))
    state = emulator.start(MEMBERS[:1], START, Nudging(np.ones(shape), target, days=0))
    expected = [target(time) + 273.15 for time in (START - 2 * DAY, START)]
    np.testing.assert_allclose(state.history[0, ::8, SST], expected, atol=1e-4)


@pytest.mark.parametrize(("kind", "length"), [("simple", 5), ("u_nets", 1)])
def test_a_member_does_not_depend_on_its_batch(request, kind, length):
    emulator = build(request.getfixturevalue(kind))
    nudging = toward(28, 1.0 * (np.abs(emulator.cells.lat) < 10))
    together, alone = (
        [*islice(steps(emulator, members, nudging), length)][-1].state.history[:, -1]
        for members in (MEMBERS, MEMBERS[1:2])
    )
    spread = torch.tensor([std for _, std in package.CLIMATE.values()]).view(9, 1, 1, 1)
    assert ((together[1] - alone[0]) / spread).abs().max() < 1e-4
    assert ((together[0] - alone[0]) / spread).abs().max() > 1e-2


def test_a_restart_holds_all_that_the_u_nets_remember(u_nets):
    first, second = islice(steps(emulator := build(u_nets), MEMBERS[:1]), 2)
    state = (fresh := build(u_nets)).restore(emulator.save(first.state))
    assert_equal(fresh.step(state, first.end, None).state.history, second.state.history)


def test_insolation_is_right_in_any_century(simple):
    emulator = build(simple)
    now, early, late, summer = (
        next(steps(emulator, time=np.datetime64(day, "s"))).state.history[:, :, Z500]
        for day in ("1990-01-01", "1500-01-01", "2900-01-01", "1990-07-01")
    )
    assert torch.equal(now, early) and torch.equal(now, late) and not torch.equal(now, summer)


@pytest.mark.parametrize(("size", "width"), [(4, 4), (8, 1), (16, 2), (64, 4)])
def test_padding_equals_physicsnemos(networks, size, width):
    from physicsnemo.nn import HEALPixPadding

    faces = torch.randn(24, 3, size, size, generator=torch.Generator().manual_seed(0))
    padding = Padding(width, 64, torch.device("cpu"))
    for order in (torch.contiguous_format, torch.channels_last):
        padded = padding(faces.contiguous(memory_format=order))
        assert torch.equal(padded, HEALPixPadding(width)(faces))
        assert padded.is_contiguous(memory_format=order)


def test_half_precision_is_close_and_recorded(u_nets):
    assert DLESyMSettings().precision == "float32" and not DLESyMSettings().compile
    half = build(u_nets, precision="bfloat16")
    exact, near = (
        next(steps(e, MEMBERS[:1])).state.history[:, -1, Z500] for e in (build(u_nets), half)
    )
    assert near.dtype == torch.float32 and half.provenance["emulator_precision"] == "bfloat16"
    assert 0 < (near - exact).abs().mean() < 0.02 * exact.abs().mean()


def test_the_gpu_benchmark_runs_on_a_cpu(simple):
    from benchmarks.pacemaker_rollout import against_stock

    (row,) = against_stock(simple, "cpu", 2, {"-half": {"precision": "bfloat16"}})
    assert row.name == "pacemaker-rollout-gpu-half" and "at a time, on one cpu" in row.baseline


def test_maps_from_the_published_grid_match_an_analytic_field(networks):
    lat, lon = package.coordinates(64)
    places = [(lat[cell], lon[cell]) for cell in ((0, 0, 0), (0, 0, 63), (4, 63, 0))]
    np.testing.assert_allclose(places, [(89.269, 45), (41.810, 89.297), (0, 315.703)], atol=1e-3)

    def wave(lat, lon):
        lat, lon = np.radians([lat, lon])
        return np.sin(lat) + np.cos(lat) ** 3 * np.sin(3 * lon + 1)

    cells, grid = Cells(lat, lon, lon < 180), map_grid(64)
    values = wave(lat, lon)[None, None].astype(np.float32)
    assert grid.shape == (180, 360)
    np.testing.assert_allclose(ToMap(cells, grid)(values)[0, 0], wave(*grid.points), atol=1e-3)
    sea = ToMap(cells, grid, sea_only=True)(np.where(cells.sea, values, 1e6))[0, 0, 10:-10]
    assert np.isnan(sea[:, 185:355]).all() and not np.isnan(sea[:, 5:175]).any()
    assert np.nanmax(np.abs(sea - wave(*grid.points)[10:-10])) < 0.05


def era5(grid):
    """Canonical parts, linear in latitude and time, with continents across 0E and the pole."""
    lat, lon = grid.points
    ramp = np.abs(lat) / 90 + np.arange(9)[:, None, None] / 100
    one = make_field(ramp, grid.lat, grid.lon, START + states.LEADS)
    level = xr.DataArray(levels := [250, 300, 500, 700, 1000], {"level": levels})
    return {
        "z": (one + (1010 - level) * 10).transpose("time", "level", ...),
        "t850": 10 - one,
        "t2m": 30 - 50 * one,
        "tcwv": 20 + one,
        "u10m": 3 * (1 + one),
        "v10m": -4 * (1 + one),
        "sst": (20 + one + np.cos(np.radians(lon))).where((lon > 40) & (lon < 300) & (lat > -70)),
    }


def test_era5_becomes_the_models_variables_and_units(simple):
    from earth2studio.models.px.dlesym import DLESyMInputSource

    cells, grid = build(simple).cells, Grid(np.arange(-90.0, 91, 2), np.arange(0.0, 360, 2))
    parts = era5(grid)
    state = states.from_era5(lambda name: parts[name[2:]], "a", [*package.CLIMATE], cells)
    one = np.abs(cells.lat) / 90 + np.arange(9).reshape(9, 1, 1, 1) / 100
    filled = DLESyMInputSource._fill_sst(parts["sst"]).assign_coords(parts["sst"].coords)
    lat, lon = (xr.DataArray(degrees) for degrees in (cells.lat, cells.lon.clip(0, 358)))
    expected = [
        (5100 + one) * GRAVITY,
        4000 * GRAVITY + 0 * one,
        (100 + one) * GRAVITY,
        303.15 - 50 * one,
        20 + one,
        283.15 - one,
        (7600 + one) * GRAVITY,
        5 * (1 + one),
        filled.interp(lat=lat, lon=lon).values + 273.15,
    ]
    np.testing.assert_allclose(state, np.stack(expected, axis=1), rtol=1e-5)
    parts["t2m"] = parts["t2m"].sel(lat=slice(0, 90))
    with pytest.raises(TradewindError, match="a_t2m: does not cover the globe"):
        states.from_era5(lambda name: parts[name[2:]], "a", [*package.CLIMATE], cells)


def first_states(section, array, path):
    array.to_zarr(path, zarr_format=2) if path.suffix == ".zarr" else array.to_netcdf(path)
    return build(section, states=str(path)).start(MEMBERS, START, None).history


def test_states_are_read_in_any_layout_that_users_save(simple, tmp_path):
    array, clean = package.states(8), build(simple).start(MEMBERS, START, None).history
    np.testing.assert_allclose(clean, array, atol=0.06, rtol=0)
    shuffled = array.isel(variable=slice(None, None, -1), lead_time=slice(None, None, -1))
    forms = {
        "shuffled.nc": shuffled.transpose().astype(float),
        "each.zarr": array.to_dataset("variable").expand_dims("batch"),
        "later.nc": array.rename(time="member").assign_coords(lead_time=array.lead_time + 4 * DAY),
    }
    for name, form in forms.items():
        assert_equal(first_states(simple, form, tmp_path / name), clean)
    one = first_states(simple, array[0], tmp_path / "one.nc")
    assert 0 < (one[0] - one[1]).abs().max() < 0.1


def _edited(name, edit):
    return lambda array: array.where(array["variable"] != name, edit(array))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (_edited("z500", lambda a: a / GRAVITY), "z500 has a global mean of .* geopotential"),
        (_edited("sst", lambda a: a - 273.15), "sst has a global mean of .* kelvin"),
        (_edited("sst", lambda a: a.where(a.face != 3)), "sst has missing values.*over land"),
        (lambda a: a.isel(height=slice(None, None, -1)), "order of earth2studio's HEALPix"),
        (lambda a: a.drop_sel(variable="tcwv"), "lacks tcwv"),
        (lambda a: a.isel(lead_time=slice(5, None)), "lacks lead times"),
        (lambda a: a[..., :4, :4], r"shape \(12, 4, 4\)"),
        (lambda a: a.rename(face="tile"), "is not one array with the axes"),
    ],
)
def test_wrong_states_are_refused(simple, tmp_path, corrupt, message):
    with pytest.raises(TradewindError, match=f"wrong.nc: .*{message}"):
        first_states(simple, corrupt(package.states(8)), tmp_path / "wrong.nc")


def test_the_checkpoint_pair_chooses_the_networks(simple):
    emulator = build(simple, checkpoints=[1, 0])
    first = emulator.start(MEMBERS, START, None).history
    theirs = next(stock.rollout(stock.load(simple["weights"], 1, 0), first, START))
    assert_equal(next(steps(emulator)).state.history, theirs[:, -9:])
    assert emulator.provenance["emulator_sha256"] != build(simple).provenance["emulator_sha256"]
    with pytest.raises(TradewindError, match=r"has no checkpoints \[0, 2\]"):
        build(simple, checkpoints=[0, 2])


def test_members_take_the_pairs_in_turn_whatever_their_batch(simple):
    members = [Member(number, number) for number in range(2, 7)]
    emulator = build(simple, checkpoints="all")
    first = next(steps(emulator, members))
    restored = (fresh := build(simple, checkpoints="all")).restore(emulator.save(first.state))
    found = fresh.step(restored, first.end, None).state.history[:, -1]
    for row, pair in enumerate([(0, 1), (1, 0), (1, 1), (0, 0), (0, 1)]):
        _, alone = islice(steps(build(simple, checkpoints=pair), members[row : row + 1]), 2)
        torch.testing.assert_close(found[row], alone.state.history[0, -1], rtol=1e-5, atol=1e-3)
    listed = build(simple, checkpoints=[[1, 1], [0, 1]]).provenance["emulator_checkpoints"]
    assert listed == "atmosphere 1, ocean 1; atmosphere 0, ocean 1"


def test_prescribed_runs_give_the_atmosphere_the_target_in_every_cell(
    full_study, ingested, short_section, networks, tmp_path, monkeypatch
):
    seen, targets, forward, step = [], [], networks.Atmosphere.forward, DLESyM.step

    def atmosphere(self, inputs):
        seen.append(inputs[3][:, :, 0].numpy() * 10 + 291 - 273.15)
        return forward(self, inputs)

    def stepping(self, state, time, nudging):
        targets.append(nudging.target(time))
        return step(self, state, time, nudging)

    monkeypatch.setattr(networks.Atmosphere, "forward", atmosphere)
    monkeypatch.setattr(networks.Ocean, "forward", None)  # it must not be called
    monkeypatch.setattr(DLESyM, "step", stepping)
    root = copytree(str(full_study.results.root), tmp_path / "root")
    for name in ("control", "goga"):
        rmtree(root / "artifacts/pacemaker/run" / name)
    assert len(study(root, **short_section).ran) == 2
    found, wanted = np.array(seen), np.array(targets)
    assert len(found) == 2 * 92
    np.testing.assert_allclose(
        found, np.broadcast_to(wanted[:, None, None], found.shape), atol=1e-4
    )
    # The control fills land from the sea beside it, where the free ocean's own is 7 K warmer.
    lat, lon = package.coordinates(8)
    inland = (package.land(lat, lon) > 0.5) & (lat == 0)
    np.testing.assert_allclose(wanted[91, inland], wanted[91, (lat == 0) & ~inland].mean(), atol=2)
    np.testing.assert_allclose(np.ptp(wanted[92:], axis=(1, 2, 3)), 0, atol=1e-4)


def test_a_prescribed_step_is_earth2studios_atmosphere_alone_whatever_the_ocean(simple):
    emulator = build(simple)
    nudging = Nudging(np.ones((12, 8, 8)), Target(lambda _: emulator.cells.lat / 9 + 15), days=0)
    first, second = islice(steps(emulator, nudging=nudging), 2)
    history = first.state.history
    theirs = stock.atmosphere_alone(
        simple["weights"], history[:, -4:, :SST], history[:, -1:, SST:], first.end
    )
    assert_equal(second.state.history[:, :, :SST], theirs[:, -9:])
    _, other = islice(steps(build(simple, checkpoints=[0, 1]), nudging=nudging), 2)
    assert_equal(other.state.history, second.state.history)


def test_the_land_mask_is_the_packages_even_if_normalised(simple, tmp_path):
    is_land = package.land(*package.coordinates(8)) > 0.5
    path = Path(copytree(simple["weights"], tmp_path / "copy"), "land_sea_mask.npy")
    np.save(path, np.load(path) / 4 - 1)
    for emulator in (build(simple), build(simple, weights=str(path.parent))):
        np.testing.assert_array_equal(emulator.cells.sea, ~is_land)


@pytest.mark.parametrize("seed", range(4))
def test_land_is_filled_as_earth2studio_fills_it(networks, seed):
    from earth2studio.models.px.dlesym import DLESyMInputSource

    grid, rng = Grid(np.arange(-90.0, 91, 10), np.arange(0.0, 360, 12)), np.random.default_rng(seed)
    values = np.where(rng.random(grid.shape) < 0.4, np.nan, rng.normal(size=grid.shape))
    values[:2] = values[2, :5] = values[2, 12:] = np.nan  # the pole, and a row with one small sea
    values[7:12], values[-1] = 1, 5
    # earth2studio gets ERA5 from north to south.
    theirs = DLESyMInputSource._fill_sst(xr.DataArray(values[::-1], dims=grid.dims)).values[::-1]
    cells = Cells(*grid.points, np.ones(grid.shape, bool), land_is_read=True)
    np.testing.assert_allclose(on_cells(values, grid, cells, ~cells.sea), theirs, atol=1e-12)


def test_v0_gives_earth2studios_own_rollout_from_era5s_radiation(v0, tmp_path, monkeypatch):
    monkeypatch.setattr("tradewind.pacemaker.dlesym.emulator._PERTURBATION", 0)
    emulator, saved = build(v0, ("rlut",)), package.states(8, climate=package.V0_ERA5)
    theirs = stock.rollout(stock.load_v0(v0["weights"]), torch.from_numpy(saved.values), START)
    for step, output in islice(zip(steps(emulator), theirs, strict=False), 3):
        assert_equal(step.state.history, output[:, -9:])
    assert emulator.provenance["emulator"] == "DLESyM v0"
    assert 280 < step.fetch()["rlut"].values.mean() < 360

    converted = package.states(8, climate=package.V0_CLIMATE)
    np.testing.assert_array_equal(first_states(v0, converted, tmp_path / "rlut.nc"), converted)
    with pytest.raises(TradewindError, match=r"lacks rlut.*set `version`"):
        first_states(v0, package.states(8), tmp_path / "v1.nc")
    with pytest.raises(TradewindError, match=r"ttr has a global mean of .* J m-2"):
        first_states(v0, _edited("ttr", lambda a: a / 3600)(saved), tmp_path / "watts.nc")
    with pytest.raises(TradewindError, match=r"does not hold DLESyM v1\.0"):
        build(v0, version="v1.0")


def test_dlesym_passes_the_check_for_any_emulator(v0, tmp_path, monkeypatch):
    monkeypatch.setattr("tradewind.pacemaker.jobs.checking._SECONDS", 0)
    section = {"sst": "a", "height": "a", "members": 2, "emulator": v0}
    config = tmp_path / "tradewind.yaml"
    config.write_text(yaml.dump({"sources": {"a": {"files": "a.nc"}}, "pacemaker": section}))
    report = check_emulator(str(config), None)
    assert [check.ok for check in report.checks] == [True] * 9, report.lines()
    # A CPU's time says nothing about a GPU's, so the published speed stays.
    assert report.seconds == 40 * 2 * (190 + 111 + 111 + 120) or torch.cuda.is_available()


def test_the_default_is_v0_unless_other_settings_belong_to_v1(simple, v0):
    def version(**section):
        return DLESyMSettings(**section).pinned().version

    assert version() == version(weights=v0["weights"]) == "v0"
    assert version(weights=simple["weights"]) == version(checkpoints="all") == "v1.0"
    assert version(checkpoints=[1, 2]) == version(revision=PUBLISHED["v1.0"].revision) == "v1.0"


@pytest.mark.parametrize("version", ["v0", "v1.0"])
def test_checkpoints_in_the_published_legacy_format_give_the_same_step(networks, tmp_path, version):
    make = partial(networks.u_nets, 2, radiation=version == "v0", legacy_skip_rule=True)
    section = write_section(tmp_path, 16, make, version=version)
    today = next(steps(build(section), MEMBERS[:1])).state.history
    for path in tmp_path.rglob("*.mdlus"):
        package.as_published(path)
        assert tarfile.is_tarfile(path)
    assert today[:, -1].isfinite().all()
    assert_equal(next(steps(build(section), MEMBERS[:1])).state.history, today)


def test_runs_from_before_land_was_prescribed_are_stale(full_study, short_section):
    job = next(job for job in run_jobs(full_study.settings) if job.name.endswith("goga/1-2"))
    now = full_study.results.origin(job)
    then = full_study.results.origin(job.model_copy(update={"plugin": {}}))
    assert now.changed_since(then) == ["Tradewind's use of DLESyM"]


def test_a_second_checkpoint_is_refused_if_the_package_has_only_one(u_nets):
    with pytest.raises(TradewindError, match=r"has no checkpoints \[1, 0\]"):
        build(u_nets, checkpoints=[1, 0])


def test_weights_from_the_hub_or_a_url_equal_the_folders(simple, monkeypatch, capsys):
    import huggingface_hub

    def download(repository, name, revision):
        assert (repository, revision) == ("nvidia/dlesym-v1-era5", PUBLISHED["v1.0"].revision)
        return f"{simple['weights']}/{name}"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    url_to_fs("memory://")[0].put(simple["weights"], "/dlesym", recursive=True)
    hub, url, folder = (
        build(simple, weights=place, version="v1.0").provenance
        for place in (None, "memory://dlesym/", simple["weights"])
    )
    assert hub["emulator_sha256"] == url["emulator_sha256"] == folder["emulator_sha256"]
    assert hub["emulator_weights"] == library.model_class().load_default_package().root
    assert not capsys.readouterr().out


def test_a_hub_without_the_weights_is_explained(simple, tmp_path, monkeypatch):
    from huggingface_hub import constants

    with serve(tmp_path) as server:
        address = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        with pytest.raises(TradewindError, match=r"did not return config.yaml.*`emulator.weights`"):
            build(simple, weights=None)
        from earth2studio.models.px import DLESyMv0_ISCCP_ERA5

        repository, revision = DLESyMv0_ISCCP_ERA5.load_default_package().root[5:].split("@")
        assert f"{repository}/resolve/{revision}" in server.requests[0][1]


def _rewrite(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda folder: (folder / "hpx_lat.npy").unlink(), "lacks hpx_lat.npy"),
        (
            lambda folder: (folder / "v1.0/ocean/ocean_model_0.mdlus").write_text(
                "a Git LFS pointer"
            ),
            "after reading v1.0/ocean/ocean_model_0.mdlus .*large files",
        ),
        (lambda folder: _rewrite(folder / "v1.0/config.yaml", "tcwv", "olr"), "variables and lead"),
    ],
)
def test_wrong_weights_are_refused(simple, tmp_path, corrupt, message):
    corrupt(folder := copytree(simple["weights"], tmp_path / "copy"))
    with pytest.raises(TradewindError, match=f"copy: .*{message}"):
        build(simple, weights=str(folder))


def test_runs_are_keyed_by_the_content_of_the_users_files(simple, tmp_path):
    folder = Path(copytree(simple["weights"], tmp_path / "copy"))

    def planned():
        section = simple | {"weights": str(folder)}
        return run_jobs(PacemakerSettings(sst="a", height="b", emulator=section))[-1]

    before = planned()
    (folder / ".cache").mkdir()
    (folder / ".cache" / "download.lock").touch()
    assert planned() == before and before.start() == "on request" and before.resources().gpu
    (folder / "v1.0/atmos/atmos_model_1.mdlus").replace(folder / "v1.0/atmos/atmos_model_0.mdlus")
    assert planned().model_dump() != before.model_dump()
    with pytest.raises(TradewindError, match="copy: has changed"):
        before.emulator.build(Setup(("sst",)))
    with pytest.raises(TradewindError, match="nowhere: not found"):
        build(simple, weights=str(tmp_path / "nowhere"))


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"revision": "main"}, "should match pattern"),
        ({"version": "v1.1"}, "should be 'v0' or 'v1.0'"),
        ({"dates": ["1950-07-01"]}, "within 15 days"),
        ({"states": "a.zarr", "dates": ["1950-01-01"]}, "`states` or `dates`, not both"),
        ({"weights": "a", "revision": 40 * "0"}, "`weights` or `revision`, not both"),
    ],
)
def test_settings_that_would_mislead_are_refused(section, message):
    with pytest.raises(ValidationError, match=message):
        DLESyMSettings(**section)


def test_another_earth2studio_is_refused_and_no_placeholder_stays(networks, monkeypatch):
    assert not any(isinstance(module, library._Placeholder) for module in [*sys.modules.values()])
    monkeypatch.setattr(library.metadata, "version", lambda _: "0.19.0")
    with pytest.raises(TradewindError, match=r"needs earth2studio 1.0.0, not 0.19.0.*\[dlesym\]"):
        library.model_class.__wrapped__()

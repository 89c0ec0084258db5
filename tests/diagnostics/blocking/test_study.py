"""The release's blocking, for a reanalysis and models whose answer is known."""

import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.commands import update
from tests.pacemaker.studies import ingest
from tests.providers.cesm2 import CASES, write_series
from tradewind.climate.reader import read
from tradewind.diagnostics.blocking.hemispheres import SOUTH
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.engine.execution import Results
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs import blocking, blocking_release
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.winters import Events
from tradewind.pacemaker.report import blocking as report
from tradewind.plotting.builder import MissingInputError
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind.synthetic.world import World

YEARS = (1973, 1982)
MEMBERS = {"observed": ["z"], "weak": ["half", "low"], "calm": ["calm"], "monthly": ["monthly"]}


def case(name):
    fields = {"z500": MEMBERS[name], "daily": MEMBERS[name]}
    return Case(name=name, kind="goga", years=YEARS, forced=True, datasets=fields)


@pytest.fixture(scope="module")
def results(tmp_path_factory, heights):
    world = World(ocean_spacing=10)
    flicker = xr.DataArray(40 * (np.arange(heights.time.size) // 2 % 2), dims="time")
    fields = {
        "sst": world.sst(world.observed(), (1970, 2000)),
        "z": heights,
        "half": heights / 2 + 2750,
        "low": heights / 2 + 2500,
        "calm": (heights * 0 + 5500 + flicker)[:, ::2].convert_calendar("360_day", align_on="year"),
        "monthly": heights.resample(time="MS").mean(),
    }
    root = Root(ingest(tmp_path_factory.mktemp("study"), **fields))
    results = Results(root, {name: datasets.channel(root, name).latest() for name in fields})
    tracking = blocking.tracking_jobs([*map(case, MEMBERS)], BlockingSettings())
    for job in (Events(sst="sst", record=YEARS, baseline=(1970, 1999)), *tracking):
        results.artifacts[job.name] = results.execute(
            job, results.origin(job), "cpu", lambda *_: None
        )
    return results


@pytest.fixture(scope="module")
def heights():
    world = World(air_spacing=10)
    weather = world.weather(world.observed())
    years = [weather.daily(year) for year in range(YEARS[0], YEARS[1] + 1)]
    return xr.concat(years, "time").sel(lat=slice(90, 20))


def section(results, names, failed=""):
    finished = {name: artifact for name, artifact in results.artifacts.items() if name != failed}
    inputs = Inputs(results.root, {}, finished, None, None, "cpu")
    part, lacks = blocking_release.section(inputs, [*map(case, names)])
    return part.assign(phase=inputs.dataset(Events.ref(), "events").phase), lacks


@pytest.fixture(scope="module")
def release(results):
    part, lacks = section(results, MEMBERS)
    return part.assign_attrs(lacks=lacks, synthetic="true")


def test_the_reanalysis_has_the_blocks_that_the_command_finds(release, heights):
    direct = tradewind.blocking(heights, season="DJF")
    observed = release.sel(blocking_run="observed", blocking_basis="own")
    winter = direct.time.dt.year - (direct.time.dt.month < 12)
    winters = 100 * (direct.event_id > 0).groupby(winter.rename("winter")).mean()
    warm, cold = (winters[release.phase.sel(winter=winters.winter) == sign] for sign in (1, -1))
    assert observed.blocking_winters.values.tolist() == [9, len(warm), len(cold)]
    assert observed.blocking_threshold == pytest.approx(direct.threshold.item())
    assert min(len(warm), len(cold)) > 1
    expected = [part.mean("winter") for part in (winters, warm, cold)]
    np.testing.assert_allclose(observed.blocking_frequency, expected, atol=1e-4)
    np.testing.assert_allclose(observed.blocking_response, expected[1] - expected[2], atol=1e-4)

    ours, theirs = tradewind.blocking_events(release), tradewind.blocking_events(direct)
    assert ours[ours.run == "observed"][theirs.columns].equals(theirs) and len(theirs) > 20
    short = theirs[(theirs.sector == "Pacific") & (theirs.duration < 10)]
    assert observed.blocking_count[0, 0, 0] == len(short) > 0


@pytest.mark.parametrize("layout", ["cesm2", "twice a day"])
def test_other_layouts_read_in_parts_have_the_same_blocks(layout, heights, tmp_path, monkeypatch):
    """CESM2 dates a day by its end, has no leap day, and opens each file with an instant."""
    monkeypatch.setattr("tradewind.pacemaker.jobs.heights._PART_CELLS", 250_000)
    monkeypatch.setattr("tradewind.diagnostics.blocking.days._HELD_CELLS", 0)
    field, name = read(heights).sel(time=slice("1977")), "z"
    if layout == "cesm2":
        field, name = field.convert_calendar("noleap").rename("Z500"), "cesm2-goga/ens01/z500"
        for years in ((1973, 1975), (1976, 1977)):
            part = field.sel(time=slice(*map(str, years)))
            write_series(tmp_path, CASES["cesm2-goga"][0].format(1), part, years, "daily")
        (config := tmp_path / "tradewind.yaml").write_text(
            "sources: {cesm2-goga: {files: 'atm/proc/tseries/*/*/*.nc', "
            "options: {members: 1, variables: z500, frequency: daily}}}"
        )
        assert not update(config, tmp_path / "root").failures
    else:
        noon = (field + 100).assign_coords(time=field.time + np.timedelta64(12, "h"))
        ingest(tmp_path, z=xr.concat([field - 100, noon], "time").sortby("time"))
    root = Root(tmp_path / "root")
    results = Results(root, {name: datasets.channel(root, name).latest()})
    run = case("observed").model_copy(update={"datasets": {"z500": (name,), "daily": (name,)}})
    (job,) = blocking.tracking_jobs([run], BlockingSettings())
    done = {job.name: results.execute(job, results.origin(job), "cpu", lambda *_: None)}
    found = blocking.load_events(Inputs(root, {}, done, None, None, "cpu"), job.name)
    direct = tradewind.blocking_events(tradewind.blocking(field, season="DJF"))
    assert len(direct) > 10
    for column in ("start", "end", "days_counted"):
        assert found[column].values.tolist() == direct[column].tolist()


def test_halved_anomalies_show_only_under_the_reference_threshold(release):
    weak, observed = (release.sel(blocking_run=run) for run in ("weak", "observed"))
    assert weak.blocking_threshold == pytest.approx(
        observed.blocking_threshold.item() / 2, abs=0.01
    )
    own, reference = weak.blocking_bias.sel(blocking_phase="all")
    assert abs(own).max() < 0.2 and reference.min() < -3
    assert weak.blocking_bias_p_value[0].min() > 0.5 > 0.05 > weak.blocking_bias_p_value[1].min()


def test_an_ensembles_counts_are_those_of_a_mean_member(release):
    table = tradewind.blocking_events(release).query("run == 'weak'")
    assert set(table.member) == {"half", "low"} and table.synthetic.all()
    assert table.phase.tolist() == release.phase.sel(winter=table.winter.values).values.tolist()
    observed, weak, _ = release.blocking_count
    assert np.array_equal(weak, observed) and weak[0].sum() == (table.sector != "other").sum() / 2


def test_a_run_without_blocks_counts_none_and_one_without_days_is_named(release):
    assert release.blocking_run.values.tolist() == ["observed", "weak", "calm"]
    calm = release.sel(blocking_run="calm")
    assert not calm.blocking_count.any() and not calm.blocking_frequency[:, :, 1:].any()
    assert release.lacks == ["blocking of monthly: needs a source of daily Z500 as its height"]


def test_without_a_daily_reanalysis_runs_keep_their_own_threshold(results):
    part, lacks = section(results, ["monthly", "calm", "weak"], "pacemaker/blocking/weak/2")
    own, reference = part.blocking_frequency.sel(blocking_run="calm")
    assert (own == 0).all() and reference.isnull().all() and "blocking_bias" not in part
    assert "daily_height" in lacks[0] and lacks[1] == "blocking of weak: a job for it failed"
    assert tradewind.blocking_events(part).empty


def test_the_south_has_its_own_winter_threshold_sectors_and_figures(heights, tmp_path):
    north = heights.sortby("lat").sel(lat=slice(20, 90))
    grid = {"lat": np.arange(-north.lat.max(), 91, 10)}
    south = (north / 2 + 2750).assign_coords(lat=-north.lat)
    warming = xr.DataArray(np.linspace(0, 60, heights.time.size, dtype="f4"), dims="time")
    globe = xr.concat([south, north], "lat").reindex(grid, fill_value=5500) + warming
    globe = globe.rename("z500").assign_attrs(units="m")
    world = World(ocean_spacing=10)
    fields = {"sst": world.sst(world.observed(), (1970, 2000)), "z": globe, "calm": heights}
    root = Root(ingest(tmp_path, **fields))
    results = Results(root, {name: datasets.channel(root, name).latest() for name in fields})
    tracking = blocking.tracking_jobs([case("observed"), case("calm")], BlockingSettings())
    for job in (Events(sst="sst", record=YEARS, baseline=(1970, 1999)), *tracking):
        results.artifacts[job.name] = results.execute(
            job, results.origin(job), "cpu", lambda *_: None
        )
    release, _ = section(results, ["observed", "calm"])
    observed = release.sel(blocking_run="observed", blocking_basis="own")

    direct = tradewind.blocking(globe, season="JJA").sel(lat=slice(-90, -1))
    winters = 100 * (direct.event_id > 0).groupby("time.year").mean()[:-1]
    warm = winters[release.phase.sel(winter=winters.year).values == 1]
    found = observed.blocking_frequency.sel(blocking_lat=slice(-90, -1))
    np.testing.assert_allclose(found[:2], [winters.mean("year"), warm.mean("year")], atol=1e-4)
    np.testing.assert_allclose(observed.blocking_hemisphere_threshold, direct.hemisphere_threshold)
    events = tradewind.blocking_events(direct).query("sector == 'South Pacific' and end < '1982'")
    counts = release.blocking_count.sel(blocking_phase="all", blocking_sector="South Pacific")
    assert counts[0].sum() == len(events) > 0 and counts[1].isnull().all()

    release = release.assign_coords(experiment=[]).assign(experiment_kind=("experiment", []))
    for drawing in (report.frequency, report.character):
        assert drawing(release, SOUTH).axes
        with pytest.raises(MissingInputError, match="southern hemisphere"):
            drawing(release.isel(blocking_sector=[0, 1]), SOUTH)

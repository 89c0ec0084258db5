"""The study's other seasons, indices and fields, and a study that only scores."""

import numpy as np
import pytest
import xarray as xr
import yaml

import tradewind
from tests.commands import update
from tests.diagnostics.teleconnection.worlds import RUN, WORLD
from tradewind.climate.grids import GLOBAL
from tradewind.climate.reader import read
from tradewind.config import parse
from tradewind.pacemaker.jobs.graph import build_jobs
from tradewind.pacemaker.mask_index import index_of
from tradewind.pacemaker.masks import BoxMask, FileMask

YEARS = (1975, 2009)
ATLANTIC = {"south": -5, "north": 5, "west": -60, "east": 10, "taper": 5}


def run_study(folder, fields, **section):
    for name, field in fields.items():
        field.to_netcdf(folder / f"{name}.nc")
    sources = {name: {"files": f"{name}.nc"} for name in fields}
    section = {"sst": "sst", "height": "height", "record": list(YEARS)} | section
    (config := folder / "tradewind.yaml").write_text(
        yaml.safe_dump({"sources": sources, "pacemaker": section})
    )
    assert not update(config, folder / "root", "on request").failures
    return tradewind.open(folder / "root", "pacemaker").load()


def observations():
    return {"sst": WORLD.sst(RUN, (1970, 2010)), "height": WORLD.weather(RUN).monthly(YEARS)}


def test_a_study_without_experiments_gives_the_scores_of_the_command(tmp_path):
    fields = observations() | {"mine": WORLD.weather(RUN, 1, gain=2).monthly(YEARS)}
    for name, source, scale, units in (
        ("gpcp", "height", 1, "mm/day"),
        ("rain", "mine", 1 / 86400, "kg m-2 s-1"),
    ):
        rain = read(fields[source]) / 1000 * scale
        fields[name] = rain.rename("pr").drop_attrs(deep=False).assign_attrs(units=units)
    options = {"season": "JFM", "index": "nino3", "region": [10, 70, 150, 300], "samples": 100}
    models = {"mine": {"kind": "goga", "fields": {"pr": "rain"}}}
    diagnostics = options | {"models": models, "fields": {"pr": "gpcp"}}
    release = run_study(tmp_path, fields, experiments=[], diagnostics=diagnostics)
    assert not (tmp_path / "root/runs").exists()
    assert "For mine, against height" in release.headline
    assert "JFM Z500 composite on Nino3" in release.headline
    assert "emulator" not in release.attrs
    sst = read(fields["sst"]).sel(time=slice("1975", "2008"))
    alone = tradewind.score({"mine": fields["mine"]}, fields["height"], sst, **options)
    # The study also classifies 2009, by the trend and threshold of the years before it.
    assert release.amplitude_ratio.item() == pytest.approx(alone.amplitude_ratio.item(), rel=0.1)
    for name in ("amplitude_ratio", "variability_ratio_perfect_upper"):
        assert release[f"pr_{name}"].item() == pytest.approx(release[name].item(), abs=0.01)
    np.testing.assert_allclose(
        release.experiment_pr_regression[0], release.regression / 1000, atol=1e-5
    )
    assert release.observed_pr_composite.units == release.pr_mean_bias.units == "mm/day"
    assert {1, 2, 4, 10} <= tradewind.figures(release).keys()


def test_an_atlantic_pacemaker_is_composited_on_its_index_in_every_stored_field(tmp_path):
    release = run_study(
        tmp_path,
        observations(),
        experiments=["pacemaker-other"],
        climatology="sst",
        baseline=[1975, 2004],
        adjustment=1,
        members=2,
        mask=ATLANTIC,
        emulator={"kind": "tests.diagnostics.teleconnection.slab:SlabSettings"},
        output={"t2m": "monthly"},
        diagnostics={"samples": 100},
    )
    assert "on Atlantic Nino" in release.headline
    alone = tradewind.teleconnection_composite(
        *observations().values(), (1975, 2008), index="atlantic-nino", samples=100
    )
    np.testing.assert_allclose(release.observed_composite, alone.composite, atol=0.01)
    assert release.experiment_own_index[0, 0].to_series().corr(release["index"].to_series()) > 0.9
    assert abs(release.composite).max() > 3
    np.testing.assert_allclose(
        10 * release.experiment_t2m_composite[0], release.composite, atol=0.01
    )
    assert "the scores of t2m" in release.lacks


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ((-20, 20, 130, 290), {"index": "nino34"}),
        ((-5, 5, 210, 280), {"index": "nino3"}),
        ((-20, 20, -80, 20), {"index": "atlantic-nino"}),
        ((-15, 15, 40, 120), {"index": "iod"}),
        ((30, 60, -40, 5), {"box": (30, 60, -40, 5)}),
    ],
)
def test_the_index_follows_a_box_or_a_file(tmp_path, edges, expected):
    box = BoxMask(**dict(zip(("south", "north", "west", "east"), edges, strict=True)))
    assert index_of(box) == expected
    weights = xr.DataArray(box(*GLOBAL.points), GLOBAL.coords, GLOBAL.dims, "weight")
    weights.to_netcdf(tmp_path / "mask.nc")
    ((key, found),) = index_of(FileMask(file=str(tmp_path / "mask.nc"))).items()
    assert found == (expected[key] if key == "index" else pytest.approx((30, 60, 320, 5), abs=2))


def jobs(**section):
    sources = {"sst": {"files": "a.nc"}, "height": {"files": "b.nc"}}
    config = {"sources": sources, "pacemaker": {"sst": "sst", "height": "height"} | section}
    return build_jobs(parse(yaml.safe_dump(config), "tradewind.yaml").pacemaker)


def test_an_index_outside_the_mask_is_pointed_out_and_no_diagnostic_setting_changes_a_run():
    plain = jobs(mask=ATLANTIC)
    other = jobs(mask=ATLANTIC, diagnostics={"index": "nino34", "season": "JJA", "detrend": False})
    assert (plain[-1].outside_mask, other[-1].outside_mask) == (False, True)
    runs = [[job for job in each if "/run/" in job.name] for each in (plain, other)]
    assert runs[0] == runs[1] != []
    with pytest.raises(tradewind.TradewindError, match="must name a model"):
        jobs(experiments=[])

"""The ENSO projection in independent synthetic worlds, where the truth is known.

The truth is the amplitude that the observed world goes on to have in 2071-2100 under ssp585.
Mean states come from the world's annual maps, without monthly files.
"""

from collections.abc import Iterator
from functools import cache

import pandas as pd
import xarray as xr
from scipy import stats

from tradewind.climate.grids import PACIFIC, Grid
from tradewind.enso.assessment import model_evidence, project
from tradewind.enso.constraint import across_models, constrain, weigh
from tradewind.enso.mean_state import basin
from tradewind.enso.uncertainty import calibrate
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World
from validation.enso_cases import DEFAULTS, learn, skill_tests, windows_of
from validation.harness import Row

KINDS: dict[str, dict[str, float]] = {
    "default": {},
    "diverging": {"mean_state_effect": 0.7, "overshoot": 0.2},
    "null": {"mean_state_effect": 0},
}
"""In diverging worlds, such as the demo's, the models with wrong physics overstate the future. In
null worlds the mean state has no effect on ENSO."""


@cache
def _cells(step: int) -> tuple[Grid, xr.DataArray]:
    every = slice(step // 2, None, step)
    grid = Grid(PACIFIC.lat[every], PACIFIC.lon[every])
    return grid, xr.DataArray(basin()[every, every], dims=("lat", "lon"))


def trial(world: World, networks: bool) -> dict[str, float]:
    """Return one world's errors, intervals and tests of skill."""
    grid, ocean = _cells(2 if networks else 4)

    def record(run: Run, last_known: int) -> xr.Dataset:
        annual = run.annual_anomaly(grid.lat, grid.lon) * ocean
        return windows_of(annual, run.indices().nino34, last_known)

    real = record(world.observed("ssp585"), 2024)
    observed = real.sel(year=slice(1899, 2024)).expand_dims(product=["synthetic"])
    names = list(world.model_names)
    runs = [[record(world.run(name, "ssp585", n), 2014) for n in (1, 2)] for name in names]
    paths = xr.concat([first for first, _ in runs], xr.DataArray(names, dims="model"))
    states = {
        "estimated": observed.mean_state,
        "cleaned": observed.cleaned,
        "emulated": paths.mean_state.expand_dims(scenario=["ssp585"]),
        "scored": paths.cleaned.sel(year=slice(2014)),
    }
    found = xr.concat(
        [learn(*pair, states, networks) for pair in runs], paths.model.rename(model="network")
    )
    raw, future = paths.amplitude.expand_dims(scenario=["ssp585"]), {"year": slice(2025, None)}
    estimated, cleaned = (found[name].sel(year=observed.year) for name in ("estimated", "cleaned"))
    skill = found[["validation_rmse", "emulator_error"]]
    weighted = weigh(observed.amplitude, estimated, cleaned)
    weighted = calibrate(weighted, skill, found.emulated.sel(future), raw.sel(future))
    ours = project(model_evidence(observed.amplitude, found, raw, DEFAULTS), weighted, DEFAULTS)
    paper = constrain(weigh(observed.amplitude, estimated), found.emulated, raw)
    # Every fourth model has the true sensitivities. Their networks show what is left without bias.
    right = names[::4]
    ideal = across_models(
        (found.emulated + weighted.network_offset).sel(network=right).mean("network")
    )[0]
    end = ours.merge(paper, compat="equals").assign(ideal=ideal).sel(year=2100, scenario="ssp585")
    margin = stats.norm.ppf((1 + DEFAULTS.level) / 2) * end.spread_warming_pattern_only
    projections = {
        "headline": (end.projection, end.projection_lower, end.projection_upper),
        "anchored": (end.anchored_projection, end.anchored_lower, end.anchored_upper),
        "paper": tuple(end.paper_projection + side * margin for side in (0, -1, 1)),
    }
    truth = real.amplitude.sel(year=2100).item()
    row = skill_tests(observed.amplitude, estimated, cleaned, world.seed)
    for name, (centre, low, high) in projections.items():
        row[f"{name}-error"] = float(centre - truth)
        row[f"{name}-coverage"] = float(low <= truth <= high)
        row[f"{name}-width"] = float(high - low)
    row["true-physics-error"] = float(end.ideal - truth)
    row["wrong-weight"] = float(
        1 - weigh(observed.amplitude, estimated).weight.sel(network=right).sum()
    )
    return row | {"networks-used": float(end.network_share.any())}


def rows(kind: str, count: int, networks: bool = False) -> Iterator[Row]:
    """Summarise the worlds of one of the `KINDS` that have the seeds from 0."""
    worlds = (
        World(seed=seed, models=11, scenarios=("ssp585",), **KINDS[kind]) for seed in range(count)
    )
    found = pd.DataFrame([trial(world, networks) for world in worlds])
    prefix = f"enso-{kind}-worlds"
    table = f"SYNTHETIC: {count} {kind} worlds, {'networks' if networks else 'ridge'}"
    mean = found.mean()
    for name in ("headline", "anchored", "paper"):
        rmse = (found[f"{name}-error"] ** 2).mean() ** 0.5
        yield Row(f"{prefix}-{name}-rmse", rmse, f"{name}: RMSE (K)", table)
        yield Row(f"{prefix}-{name}-bias", mean[f"{name}-error"], f"{name}: mean error (K)", table)
        yield Row(f"{prefix}-{name}-coverage", mean[f"{name}-coverage"], f"{name}: covered", table)
        yield Row(f"{prefix}-{name}-width", mean[f"{name}-width"], f"{name}: width (K)", table)
    for name, meaning in {
        "networks-used": "Share of worlds whose headline uses the networks",
        "skill": "Share with skill declared",
        "paper-skill": "The same with ENSO's residual left in",
        "wrong-weight": "The paper's weight on models without the true sensitivities",
        "true-physics-error": "Mean error of the networks of the other models alone (K)",
    }.items():
        yield Row(f"{prefix}-{name}", mean[name], meaning, table)


def run() -> Iterator[Row]:
    """Score 100 default worlds, and 50 of each other kind."""
    for kind in KINDS:
        yield from rows(kind, 100 if kind == "default" else 50)

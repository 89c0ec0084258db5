"""How often the ENSO interval holds the truth, over independent synthetic worlds.

    python -m benchmarks.enso_coverage [--worlds 200] [--null] [--networks]

The truth is the amplitude that the observed world goes on to have in 2071-2100 under ssp585.
Mean states come from the world's annual maps, without monthly files.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.climate import windows
from tradewind.climate.grids import PACIFIC, Grid
from tradewind.enso import samples
from tradewind.enso.amplitude import amplitude
from tradewind.enso.baselines import apply_baselines, fit_baselines
from tradewind.enso.constraint import constrain, weigh
from tradewind.enso.emulation import estimate, validation_skill
from tradewind.enso.mean_state import basin
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.significance import has_skill, significance
from tradewind.enso.uncertainty import calibrate, predict
from tradewind.store.metadata import SYNTHETIC
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World

DEFAULTS = EnsoSettings(models=("any",), observations=("any",))
SMALL = EnsembleSettings(learners=16, max_epochs=60, patience=10, momentum=0.9)
"""The demo's networks."""
_SIDES = np.array([-1, 1])


@cache
def _cells(step: int) -> tuple[Grid, np.ndarray]:
    every = slice(step // 2, None, step)
    return Grid(PACIFIC.lat[every], PACIFIC.lon[every]), basin()[every, every]


def _pairs(run: Run, step: int) -> xr.Dataset:
    grid, ocean = _cells(step)
    annual = run.annual_anomaly(grid.lat, grid.lon)
    state = windows.running_mean(annual) - annual.sel(year=slice(*DEFAULTS.reference)).mean("year")
    return xr.Dataset({"mean_state": state * ocean, "amplitude": amplitude(run.indices().nino34)})


def _learn(
    training: xr.Dataset, held: xr.Dataset, states: list[xr.DataArray], networks: bool
) -> list[xr.DataArray]:
    if not networks:
        ridge = fit_baselines(training, held).sel(baseline="ridge", drop=True)
        return [apply_baselines(ridge, maps) for maps in states]
    from tradewind.enso.network.ensemble import Ensemble

    x, y, x_val, y_val = (part[name].values for part in (training, held) for name in part)
    ensemble = Ensemble.fit(x, y, x_val, y_val, SMALL, device="cpu")
    return [estimate(ensemble, maps) for maps in states]


def trial(seed: int, models: int, effect: float, networks: bool) -> dict[str, float]:
    """One world's truth, its three intervals, and whether skill was declared."""
    world = World(seed=seed, models=models, scenarios=("ssp585",), mean_state_effect=effect)
    step = 1 if networks else 4
    real = _pairs(world.observed("ssp585"), step)
    observed = real.sel(year=slice(1899, 2024)).expand_dims(product=["synthetic"])
    names = list(world.model_names)
    runs = [
        [_pairs(world.run(name, "ssp585", member), step) for member in (1, 2)] for name in names
    ]
    paths = xr.concat([first for first, _ in runs], xr.DataArray(names, dims="model"))
    paths = paths.sel(year=slice(2025, DEFAULTS.horizon))
    outputs = []
    for members in runs:
        stacked = samples.stack((f"r{n}", "ssp585", run) for n, run in enumerate(members, 1))
        training, held = samples.split(stacked, "r2")
        states = [part.mean_state for part in (held, observed, paths)]
        validated, estimated, emulated = _learn(training, held, states, networks)
        outputs.append((validation_skill(validated, held.amplitude), estimated, emulated))
    index = xr.DataArray(names, dims="network")
    skill, estimated, emulated = (xr.concat(part, index) for part in zip(*outputs, strict=True))

    weighed = calibrate(weigh(observed.amplitude, estimated), skill, emulated, paths.amplitude)
    ours = predict(weighed, emulated, DEFAULTS.level).isel(year=-1)
    paper = constrain(weighed, emulated, paths.amplitude).isel(year=-1)
    tested = significance(observed.amplitude, estimated, DEFAULTS.surrogates, seed)
    z = stats.norm.ppf((1 + DEFAULTS.level) / 2)
    intervals = {
        "predictive": (ours.projection_lower, ours.projection_upper),
        "paper": paper.projection.item() + z * paper.spread_warming_pattern_only.item() * _SIDES,
        "raw": paper.raw_projection.item() + z * paper.raw_spread.item() * _SIDES,
    }
    truth = real.amplitude.sel(year=DEFAULTS.horizon).item()
    row = {"skill_declared": float(has_skill(tested, DEFAULTS.significance))}
    for name, (low, high) in intervals.items():
        row |= {f"{name}_coverage": float(low <= truth <= high), f"{name}_width": float(high - low)}
    return row


def main() -> None:
    """Print the means over the worlds."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.enso_coverage")
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=11)
    parser.add_argument("--null", action="store_true", help="the mean state has no effect")
    parser.add_argument("--networks", action="store_true", help="learn by networks, not by ridge")
    parser.add_argument("--processes", type=int, default=1)
    given = parser.parse_args()
    one = partial(trial, models=given.models, effect=float(not given.null), networks=given.networks)
    with ProcessPoolExecutor(given.processes) as pool:
        rows = list(pool.map(one, range(given.first_seed, given.first_seed + given.worlds)))
    means = {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}
    print(json.dumps({"data": SYNTHETIC, **vars(given), **means}, indent=2))


if __name__ == "__main__":
    main()

"""`python -m benchmarks.feedback_worlds ridge|network [--worlds N] [--first SEED]`.

The monitor against the truth of independent synthetic worlds, through the functions that the jobs
use. Each world has three models of two members, their amip-piForcing runs, and one product.
The interval is tried on three truths: the world's own, whose Green's function is drawn as a model's
is; the same with weather noise in its radiation; and one at the exact centre of the models, as in
the default world.
"""

import argparse
import json
from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr

from tradewind.climate.grids import GLOBAL
from tradewind.feedback import monitor, skill, splits, uncertainty
from tradewind.feedback.baselines import Linear
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.regions import without_pooling_pattern
from tradewind.synthetic.axes import regular
from tradewind.synthetic.dynamics import prescribe
from tradewind.synthetic.patterns import modes
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World

# Chosen on worlds 0-2, which the reported figures leave out.
SMALL = NetworkSettings(seeds=3, filters=(8, 8), learning_rate=5e-5, max_epochs=100, patience=10)


_modes = cache(lambda patches: modes(regular(GLOBAL.lat, GLOBAL.lon), patches).astype("float32"))


def record(run: Run, first: int, last: int) -> xr.Dataset:
    """A run's anomalies, with the response that its fluxes give, noise included.

    They are taken of the modes' coefficients, which is many times faster than of the maps.
    """

    def anomaly(monthly: np.ndarray) -> np.ndarray:
        annual = monthly[: 12 * (last - 1849)].reshape(-1, 12, *monthly.shape[1:]).mean(axis=1)
        return annual[first - 1850 :] - annual[1980 - 1850 : 2000 - 1850].mean(axis=0)

    maps = np.tensordot(anomaly(run.coefficients).astype("float32"), _modes(run.patches), 1)
    variables = {
        "maps": (("year", "lat", "lon"), maps),
        "temperature": ("year", anomaly(run.series["temperature"])),
        "response": ("year", anomaly(run.series["imbalance"] - run.series["forcing"])),
        "observed": ("year", np.ones(len(maps))),
    }
    return xr.Dataset(variables, {"year": np.arange(first, last + 1)})


def samples(world: World, model: str, experiment: str) -> xr.Dataset:
    members = range(1, world.members + 1) if experiment == "historical" else [1]
    runs = [record(world.run(model, experiment, m), 1871, 2014) for m in members]
    years = runs[0].year.values
    roles = splits.split(len(runs), years) if runs[1:] else splits.split_years(years, 5, 0)[None]
    return xr.concat(runs, "member").assign(role=(("member", "year"), roles))


def judge(seed: int, network: NetworkSettings | None) -> dict[str, float]:
    """The figures of one world, over the windows that end in 1980 or later."""
    world = World(seed=seed, models=3, drawn_truth=True)
    by_model = {
        model: [samples(world, model, e) for e in ("historical", "amip-piForcing")]
        for model in world.model_names
    }
    historical, amip = zip(*by_model.values(), strict=True)
    green = world.green_function(GLOBAL.lat, GLOBAL.lon).values
    learner: monitor.Learner
    if network:
        from tradewind.feedback import attribution, training

        ensemble = training.fine_tune(training.pre_train(historical, network), amip)
        learner = ensemble.predict
        raw = attribution.gradient(ensemble.networks, splits.part(amip, splits.TRAINING)[0])
        gradient = without_pooling_pattern(raw, len(network.filters))
    else:
        learner = ridge = Linear.ridge(*splits.training_arrays(historical + amip))
        gradient = raw = ridge.gradient
    own = skill.window_errors(learner, skill.unseen_members(historical))
    errors = uncertainty.errors_of(own, list(skill.ridge_errors(by_model).values()))
    errors["raw_gradient"] = ("stage", *GLOBAL.dims), raw[None]
    errors["training_range"] = splits.training_range(historical + amip)

    run = world.observed()
    observed = record(run, 1951, 2024)
    # The attribution is not judged here, so the maps stand in for its shares.
    each = monitor.feedback(observed, monitor.respond(learner, observed.maps), observed.maps)
    result = uncertainty.interval(each.expand_dims("product"), errors)
    truth = run.windows().feedback.sel(year=result.year)

    noisy = monitor.slopes(observed.response, observed.temperature)
    centre = replace(run.climate, radiative_gains=np.ones_like(run.climate.radiative_gains))
    central = prescribe(centre, run.noise, run).windows().feedback.sel(year=result.year)

    figures = {
        "gradient_correlation": np.corrcoef(gradient.ravel(), green.ravel())[0, 1],
        "raw_gradient_correlation": np.corrcoef(raw.ravel(), green.ravel())[0, 1],
        "rms_error": np.sqrt(((result.feedback - truth) ** 2).mean()),
        "extrapolation": result.uncertainty.sel(source="extrapolation")[-1],
        "central_rms_error": np.sqrt(((result.feedback - central) ** 2).mean()),
    }
    for name, value, limits in (
        ("truth", truth, "feedback"),
        ("noisy_truth", noisy, "feedback"),
        ("central_truth", central, "feedback"),
        ("truth_centred", truth, "centred"),
        ("central_truth_centred", central, "centred"),
    ):
        lower, upper = result[f"{limits}_lower"], result[f"{limits}_upper"]
        covered = (lower <= value) & (value <= upper)
        figures |= {f"covers_{name}": covered[-1], f"covers_{name}_all_windows": covered.mean()}
        figures[f"{limits}_width"] = (upper - lower)[-1]
    return {name: float(value) for name, value in figures.items()}


def main() -> None:
    """Print each world's figures, and then their means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=["ridge", "network"])
    parser.add_argument("--worlds", type=int, help="by default 200 for ridge and 5 for the network")
    parser.add_argument("--first", type=int, default=1000, help="the first world's seed")
    arguments = parser.parse_args()
    network = SMALL if arguments.learner == "network" else None
    rows = []
    for seed in arguments.first + np.arange(arguments.worlds or (5 if network else 200)):
        rows.append(judge(int(seed), network))
        print(json.dumps({"world": int(seed), **rows[-1]}), flush=True)
    means = {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}
    print(json.dumps({"synthetic": True, "worlds": len(rows), **means}))


if __name__ == "__main__":
    main()

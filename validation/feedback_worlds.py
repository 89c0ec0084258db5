"""The monitor against the truth of independent synthetic worlds, by the functions that jobs use.

Each world has three models of two members, with their ssp245 and amip-piForcing runs, and one
product. Its own Green's function is drawn as a model's is, which is what the interval assumes.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from tradewind.climate.grids import GLOBAL
from tradewind.feedback import monitor, skill, splits, training_range, uncertainty, unseen
from tradewind.feedback.model_runs import ModelRuns, training_maps
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.regions import without_pooling_pattern
from tradewind.feedback.settings import FeedbackSettings
from tradewind.feedback.weakening import weakening
from tradewind.synthetic.axes import regular
from tradewind.synthetic.patterns import modes
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World
from validation.harness import Row

# Nothing was chosen on these seeds. The networks' settings were chosen on worlds 0-2.
WORLDS, NULL_CASES = range(17000, 17020), range(18000, 18200)
SMALL = NetworkSettings(seeds=2, filters=(8, 8), learning_rate=2e-4, max_epochs=100, patience=6)
_DEFAULTS = FeedbackSettings(models=("any",), products=("any",))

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
    """What the job for one experiment of one model would store."""
    members = [1] if experiment == "amip-piForcing" else range(1, world.members + 1)
    period = (2015, _DEFAULTS.scenario_end) if experiment == "ssp245" else _DEFAULTS.years
    runs = [record(world.run(model, experiment, m), *period) for m in members]
    years = runs[0].year.values
    roles = splits.split(len(runs), years) if runs[1:] else splits.split_years(years, 5, 0)[None]
    stacked = xr.concat(runs, xr.DataArray([f"r{m}" for m in members], dims="member"))
    return stacked.assign(role=(("member", "year"), roles))


def model_runs(world: World, scenario: bool = True) -> ModelRuns:
    """The samples of all the world's models."""

    def of(experiment: str) -> dict[str, xr.Dataset]:
        return {model: samples(world, model, experiment) for model in world.model_names}

    return ModelRuns(of("historical"), of("ssp245") if scenario else {}, of("amip-piForcing"))


def judge(seed: int, network: NetworkSettings | None, scenario: bool = True) -> dict[str, float]:
    """The figures of one world, with networks or else with ridge regression as the learner."""
    world = World(seed=seed, models=3, drawn_truth=True)
    runs, length = model_runs(world, scenario), _DEFAULTS.window
    if network:
        from tradewind.feedback import attribution, training

        start = training.pre_train(runs.coupled, network)
        ensemble = training.fine_tune(start, runs.amip.values(), runs.scenario)
        maps = training_maps(runs.stages["fine-tuned"])
        final = unseen.Trial(ensemble.predict, attribution.gradient(ensemble.networks, maps))
        gradient = without_pooling_pattern(final.gradient, len(network.filters))
    else:
        gradient = (final := unseen.Trial.ridge(runs)).gradient
    trials = {model: unseen.Trial.ridge(runs.without(model)) for model in runs.models}
    own = skill.window_errors(final.learner, runs.unseen_members())
    errors = uncertainty.errors_of(own, unseen.errors_by_model(runs, trials, length))
    known = training_range.measure(list(runs.stages.values()))
    errors["raw_gradient"] = ("stage", *GLOBAL.dims), final.gradient[None]
    errors["training_range"] = known.training_range

    observed = record(run := world.observed(), 1951, 2024)
    each = monitor.feedback(observed, monitor.respond(final.learner, observed.maps), None)
    each["pattern_distance"] = training_range.pattern_distance(observed, known, length)
    result = uncertainty.interval(each.expand_dims("product"), errors)
    truth = run.windows().feedback.sel(year=result.year)
    green = world.green_function(GLOBAL.lat, GLOBAL.lon).values
    figures = {
        "latest-bias": (result.feedback - truth)[-1],
        "rmse": np.sqrt(((result.feedback - truth) ** 2).mean()),
        "coverage": ((result.feedback_lower <= truth) & (truth <= result.feedback_upper))[-1],
        "width": (result.feedback_upper - result.feedback_lower)[-1],
        "outside": training_range.out_of_range(each, known.training_range)[-1],
        "gradient": np.corrcoef(gradient.ravel(), green.ravel())[0, 1],
    }
    return {name: float(value) for name, value in figures.items()}


def world_rows(seeds: Iterable[int] = WORLDS, network: NetworkSettings = SMALL) -> Iterator[Row]:
    """The means over worlds, with the networks as the learner."""
    seeds = list(seeds)
    found = pd.DataFrame(judge(seed, network) for seed in seeds)
    table = f"{len(seeds)} synthetic worlds"
    meaning = "Mean error of the latest window, 1995-2024, in W m-2 K-1"
    yield Row("feedback-latest-bias", found["latest-bias"].mean(), meaning, table)
    yield Row("feedback-latest-bias-error", found["latest-bias"].sem(), "Its standard error", table)
    for name, meaning in {
        "rmse": "RMS error of the windows ending 1980-2024",
        "coverage": "Worlds whose latest 90% interval holds the truth",
        "width": "Mean width of that interval",
        "outside": "Worlds whose latest window is outside the training range",
        "gradient": "Correlation of `gradient` with the true Green's function",
    }.items():
        yield Row(f"feedback-worlds-{name}", found[name].mean(), meaning, table)


def p_values(seed: int, memory: float, change: float = 0, first: int = 1951) -> tuple[float, float]:
    """The p-values of the default test, and of the simple test from the same minimum.

    The response is -2 W m-2 K-1 times a world's observed warming, plus noise of 0.15 W m-2 with a
    lag-one autocorrelation of `memory`. After 2010 its slope differs by `change`.
    """
    monthly = World(seed=seed).observed().series["temperature"]
    years = np.arange(first, 2025)
    warming = monthly[12 * (first - 1850) : 12 * 175].reshape(-1, 12).mean(axis=1)
    shocks = np.random.default_rng(seed).normal(0, 0.15 * np.sqrt(1 - memory**2), years.size + 50)
    since = (warming - warming[years <= 2010][-5:].mean()) * (years > 2010)
    response = -2 * warming + change * since + lfilter([1], [1, -memory], shocks)[50:]
    annual = xr.Dataset(
        {"temperature": ("year", warming), "response": (("year", "seed"), response[:, None])},
        {"year": years},
    ).expand_dims("product")
    chosen = weakening(annual, years[29:-1].tolist(), 2024, _DEFAULTS.block, seed)
    simple = weakening(annual, [int(chosen.weakening_windows[0])], 2024, _DEFAULTS.block, seed)
    return chosen.weakening_p_value.item(), simple.weakening_p_value.item()


def weakening_rows(seeds: Iterable[int] = NULL_CASES) -> Iterator[Row]:
    """How often each test rejects at the 5% level."""
    seeds = list(seeds)

    def rejected(memory: float, change: float = 0, first: int = 1951) -> np.ndarray:
        return np.mean([np.less(p_values(s, memory, change, first), 0.05) for s in seeds], axis=0)

    table = f"Rejections at the 5% level in {len(seeds)} synthetic records"
    default, simple = rejected(0.3)
    for name, value, meaning in (
        ("false-weakening", default, "Constant feedback in 1951-2024, autocorrelation 0.3"),
        ("false-weakening-simple", simple, "The same by the simple test, from the minimum"),
        ("false-weakening-red", rejected(0.6)[0], "The default test, autocorrelation 0.6"),
        ("false-weakening-long", rejected(0.3, first=1880)[0], "The default test, 1880-2024"),
        ("true-weakening", rejected(0.3, 2)[0], "A slope that is 2 W m-2 K-1 weaker after 2010"),
    ):
        yield Row(f"feedback-{name}", value, meaning, table)

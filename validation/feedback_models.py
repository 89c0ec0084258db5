"""The SST monitor on six real models, through `tradewind run` and `feedback estimate`.

In each model r1 and r2 train. Every third decade of r3 stops the training, and its other years give
R^2. Only r1 has ssp245, and four of the models have its forcing. The true feedbacks are computed
here, from the tables of global means.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import tradewind
from validation import cmip6_sst
from validation.harness import Row, update

FORCING = {
    "CanESM5": "p2f1",
    "GISS-E2-1-G": "p1f1",
    "IPSL-CM6A-LR": "p1f1",
    "MIROC6": "p1f1",
    "MPI-ESM1-2-LR": "p1f1",
    "NorESM2-LM": "p1f1",
}
"""The six models, each with the version of piClim-histall nearest to its historical runs."""
LONG_FORCING = {"CanESM5": "p2f1", "IPSL-CM6A-LR": "p1f1", "MIROC6": "p1f1", "NorESM2-LM": "p2f1"}
"""The same for the models that have both ssp245 and its forcing."""
NETWORK = {"learning_rate": 2e-4}
"""The default networks, with a larger step so that they train in minutes."""
SMALLER = {"seeds": 2, "filters": [16, 16], "learning_rate": 3e-4, "patience": 10}
"""For the comparisons, which take eight trainings: two seeds with the widths of hpt5."""
RECENT, FUTURE = slice(1995, 2014), slice(2025, 2060)
_MPI_FORCING = "global_means/MPI-ESM1-2-LR_Angshuman_transientERF.csv"


def write_inputs(folder: Path, models: Sequence[str]) -> dict[str, Any]:
    """Write the models' files and ERSSTv5, and return a configuration with default settings."""
    runs = [r for m in models for e in ("historical", "ssp245") for r in cmip6_sst.runs(m, e)]
    files = cmip6_sst.write_runs(folder / "cmip6", runs)
    (tables := folder / "tables").mkdir(exist_ok=True)
    for name in cmip6_sst.hashes():
        if name.endswith("_means.csv") and not (tables / Path(name).name).exists():
            shutil.copyfile(cmip6_sst.path(name), tables / Path(name).name)
    # MPI-ESM1-2-LR's forcing is a ready series. As a net flux it stands in for piClim-histall.
    if not (file := tables / "MPI-ESM1-2-LR_piClim-histall_r1i1p1f1_means.csv").exists():
        forcing = pd.read_csv(cmip6_sst.path(_MPI_FORCING))
        forcing.assign(rsdt=340, rsut=100, rlut=240 - forcing.ERF).to_csv(file, index=False)
    # The collection has no observed air temperature, so a model run stands in for the product.
    stand_in = {"files": str(next((folder / "cmip6").glob(f"tos_*_{models[0]}_historical_r2*")))}
    if not (air := folder / "air.nc").exists():
        _as_series(_table(tables, models[0], "historical", "r2i1p1f1").tas).to_netcdf(air)
    return {
        "sources": {"stand-in": stand_in, "stand-in-air": {"files": str(air)}},
        "cmip6": {"files": [files, str(tables / "*.csv")]},
        "feedback": {
            "models": list(models),
            "products": ["stand-in"],
            "sst": {"global_temperature": "stand-in-air"},
        },
    }


def train(folder: Path, config: dict[str, Any], **settings: Any) -> xr.Dataset:
    """Run the study with some settings changed, and return the release that is then the latest."""
    root = update(folder, config | {"feedback": config["feedback"] | settings})
    return tradewind.open(root, "feedback").load()


def true_feedback(folder: Path, model: str, member: str, scenario: bool = False) -> pd.Series:
    """Regress N - F on global temperature in each 30-year window of a run."""
    run = _run(folder, model, member, scenario)
    version = (LONG_FORCING if scenario else FORCING)[model]
    members = sorted((folder / "tables").glob(f"{model}_piClim-histall_r?i1{version}_*"))
    forcing = sum(_net(pd.read_csv(file, index_col="year")) for file in members) / len(members)
    response = _net(run) - forcing
    return (response.rolling(30).cov(run.tas) / run.tas.rolling(30).var()).dropna()


def error(folder: Path, model: str, member: str, scenario: bool = False) -> pd.Series:
    """The latest release's feedback of a run minus the true one, in windows ending 1995-2060."""
    experiments = ("historical", "ssp245")[: 1 + scenario]
    runs = [run for e in experiments for run in cmip6_sst.runs(model, e) if run.member == member]
    sst = xr.concat(map(cmip6_sst.sst, runs), "time").sel(time=slice("1966", "2060"))
    air = _as_series(_run(folder, model, member, scenario).tas)
    found = tradewind.feedback_estimate(sst, folder / "root", global_temperature=air)
    return (found.feedback.to_series() - true_feedback(folder, model, member, scenario)).dropna()


def rows(
    folder: Path,
    models: Sequence[str] = tuple(FORCING),
    network: dict[str, Any] = NETWORK,
    smaller: dict[str, Any] = SMALLER,
) -> Iterator[Row]:
    """Train the networks, then without ssp245, then without each model, and score each release."""
    config = write_inputs(folder, models)
    continued = [model for model in models if model in LONG_FORCING]

    def future_errors() -> list[pd.Series]:
        return [error(folder, m, "r1i1p1f1", scenario=True).loc[FUTURE] for m in continued]

    default = train(folder, config, network=network)
    table = "Unseen members of real models"
    yield Row("feedback-r2", default.test_r2.item(), "R^2 of the annual response", table)
    for learner in ("ridge", "global-mean"):
        r2 = default.skill_r2.sel(test_set="historical", learner=learner).item()
        yield Row(f"feedback-r2-{learner}", r2, f"The same for `{learner}`, on that split", table)
    errors = [error(folder, model, "r3i1p1f1").loc[RECENT] for model in models]
    meaning = "RMS error of the feedback in windows ending 1995-2014, in W m-2 K-1"
    yield Row("feedback-rmse", _rms(errors), meaning, table)

    release = train(folder, config, network=smaller, leave_models_out=True)
    yield from _left_out(folder, release, default)

    predicted = release.predicted_unseen_feedback.sel(unseen_year=FUTURE)
    left_out = [
        predicted.sel(unseen_run=f"{m}/r1i1p1f1").values
        - true_feedback(folder, m, "r1i1p1f1", scenario=True).loc[FUTURE]
        for m in continued
    ]
    in_sample = future_errors()
    train(folder, config, network=smaller, scenario_end=None)
    table = "Windows ending 2025-2060, in W m-2 K-1"
    for name, errors, meaning in (
        ("to-2014", future_errors(), "trained to 2014"),
        ("in-sample", in_sample, "trained with ssp245, on these very runs"),
        ("left-out", left_out, "trained with ssp245, on the other models only"),
    ):
        yield Row(f"feedback-future-rmse-{name}", _rms(errors), f"RMS error, {meaning}", table)
        yield Row(f"feedback-future-bias-{name}", float(np.mean(errors)), "Its mean error", table)


def _left_out(folder: Path, networks: xr.Dataset, ridge: xr.Dataset) -> Iterator[Row]:
    """Score two releases, whose left-out models were monitored by networks and by ridge."""
    networks, ridge = (release.sel(unseen_year=RECENT) for release in (networks, ridge))
    models, members = np.array([run.split("/") for run in networks.unseen_run.values]).T
    runs = zip(models, members, strict=True)
    truth = np.array([true_feedback(folder, *run).loc[RECENT] for run in runs])
    lower, upper = networks.unseen_lower.values, networks.unseen_upper.values
    covered = (lower <= truth) & (truth <= upper)
    table = "Left-out real models, three runs each"
    for name, value, meaning in (
        ("coverage", covered[:, -1], "Runs whose 90% interval holds the feedback of 1985-2014"),
        ("coverage-recent", covered, "The same over all windows ending 1995-2014"),
        ("width", upper - lower, "Mean width of those intervals, in W m-2 K-1"),
    ):
        yield Row(f"feedback-{name}", value.mean(), meaning, table)
    others = np.array([truth[models != model].mean(axis=0) for model in models])
    for name, predicted, meaning in (
        ("", networks.predicted_unseen_feedback.values, "RMS error in those windows"),
        ("-ridge", ridge.predicted_unseen_feedback.values, "The same for ridge regression"),
        ("-mean", others, "The same for the other models' mean feedback"),
    ):
        yield Row(f"feedback-left-out-rmse{name}", _rms(predicted - truth), meaning, table)


def _table(tables: Path, model: str, experiment: str, member: str) -> pd.DataFrame:
    return pd.read_csv(tables / f"{model}_{experiment}_{member}_means.csv", index_col="year")


def _run(folder: Path, model: str, member: str, scenario: bool) -> pd.DataFrame:
    experiments = ("historical", "ssp245")[: 1 + scenario]
    return pd.concat([_table(folder / "tables", model, e, member) for e in experiments])


def _net(fluxes: pd.DataFrame) -> pd.Series:
    return fluxes.rsdt - fluxes.rsut - fluxes.rlut


def _as_series(tas: pd.Series) -> xr.DataArray:
    time = pd.to_datetime([f"{year}-07-01" for year in tas.index])
    return xr.DataArray(tas.to_numpy(), {"time": time}, name="tas", attrs={"units": "K"})


def _rms(errors: Any) -> float:
    return float(np.sqrt(np.mean(np.square(np.asarray(errors)))))

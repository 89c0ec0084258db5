"""Ways to beat the anchored baseline on the 19 real models, and whether any holds up.

Each candidate predicts a model's amplitude in 2070-2099 under ssp585 from one historical member and
the other families. Ridge regression stands in for the networks, whose own scores are in every
release. The nested choice picks a candidate again without the family that it then predicts.

The future is always that of r1. A real gain must remain with r2 or r3 as the history, since a
model's forced response is the same in all its members.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import xarray as xr
from scipy import stats
from scipy.signal import detrend

from tradewind.climate.calendars import annual_means, select_years, splice
from tradewind.climate.indices import INDICES, sst_index
from tradewind.climate.reader import read
from tradewind.enso.constraint import plausibility
from tradewind.enso.model_as_truth import related
from tradewind.learning.linear_algebra import solve_ridge
from validation import cmip6_sst
from validation.enso_cases import DEFAULTS, windows_of
from validation.harness import Row

MODELS = [run.model for run in cmip6_sst.runs(experiment="ssp585")]
RELATED = related(MODELS, DEFAULTS.institutions).values
HISTORY = {"year": slice(1899, 2014)}
Candidate = Callable[[int, np.ndarray], float]
"""Predicts the amplitude in K of one model, by its position, from a mask of the models to use."""


def _sst(run: cmip6_sst.Run) -> xr.DataArray:
    return read(cmip6_sst.sst(run)).sel(lat=slice(-25, 25), lon=slice(120, 280))


def _windows(sst: xr.DataArray) -> xr.Dataset:
    return windows_of(annual_means(sst).fillna(0), INDICES["nino34"].of(sst), 2014)


@cache
def _history(model: str, member: int) -> tuple[xr.Dataset, dict[str, float]]:
    """Return a member's historical windows and predictors, or its model's last member's."""
    sst = _sst(cmip6_sst.runs(model, "historical")[:member][-1])
    found, sst = _windows(sst).sel(HISTORY), select_years(sst, DEFAULTS.reference)
    nino3, nino4, nino34 = (INDICES[name].of(sst).values for name in ("nino3", "nino4", "nino34"))
    eastern, central = (sst_index((-5, 5, *lon)).of(sst).values for lon in ((240, 265), (160, 220)))
    basin, months = sst.mean(("lat", "lon")).values, np.arange(sst.time.size)

    def anomaly(series: np.ndarray) -> np.ndarray:
        return detrend((series.reshape(-1, 12) - series.reshape(-1, 12).mean(axis=0)).ravel())

    return found, {
        "amplitude": np.log(found.amplitude.mean().item()),
        "amplitude-trend": np.polyfit(found.year, np.log(found.amplitude), 1)[0],
        "skewness": stats.skew(anomaly(nino3)),
        "asymmetry": np.polyfit(anomaly(nino34), anomaly(eastern - central), 2)[0],
        "nino3-over-nino4": anomaly(nino3).std() / anomaly(nino4).std(),
        "zonal-gradient": (eastern - central).mean(),
        "gradient-trend": np.polyfit(months, eastern - central, 1)[0],
        "cold-tongue": (nino3 - basin).mean(),
        "warming": np.polyfit(months, basin, 1)[0],
        "seasonal-cycle": nino3.reshape(-1, 12).mean(axis=0).std(),
    }


@cache
def _future(model: str) -> xr.Dataset:
    """Return r1's windows through its history and ssp585."""
    past, future = (_sst(cmip6_sst.runs(model, name)[0]) for name in ("historical", "ssp585"))
    return _windows(splice(past, future)).sel(year=slice(1899, 2099))


def _flat(maps: xr.DataArray) -> np.ndarray:
    return maps.values.reshape(maps.year.size, -1).astype(float)


@cache
def _slopes(models: tuple[str, ...], states: str) -> np.ndarray:
    """Regress log amplitude on the mean state in r1, with the penalty that suits r2 best."""

    def arrays(runs: list[xr.Dataset]) -> tuple[np.ndarray, np.ndarray]:
        x = [_flat(run[states] - run[states].sel(HISTORY).mean("year")) for run in runs]
        y = [np.log(run.amplitude / run.amplitude.sel(HISTORY).mean()) for run in runs]
        return np.vstack(x), np.concatenate(y)

    x, y = arrays([_future(model) for model in models])
    x_val, y_val = arrays([_history(model, 2)[0] for model in models])
    each = solve_ridge(x.T @ x, x.T @ y, lambda values: np.logspace(-6, 1, 15) * values.sum())
    return each[:, np.square(x_val @ each - y_val[:, None]).mean(axis=0).argmin()]


def candidates(member: int) -> tuple[dict[str, Candidate], np.ndarray]:
    """Return every candidate for one member as the history, and the amplitudes to be predicted."""
    histories, predictors = zip(*(_history(model, member) for model in MODELS), strict=True)
    actual = np.array([_future(model).amplitude[-1] for model in MODELS])
    base = np.array([history.amplitude.mean() for history in histories])
    change = np.log(actual / base)

    def from_year(first: int) -> Candidate:
        own = np.array([h.amplitude.sel(year=slice(first + 29, None)).mean() for h in histories])
        return lambda i, used: own[i] * np.exp(np.log(actual / own)[used].mean())

    def regressed(name: str) -> Candidate:
        x = np.array([found[name] for found in predictors])
        return lambda i, used: (
            base[i] * np.exp(np.polyval(np.polyfit(x[used], change[used], 1), x[i]))
        )

    def patterns(states: str) -> np.ndarray:
        runs = (_future(model)[states] for model in MODELS)
        return np.array([_flat(run - run.sel(HISTORY).mean("year"))[-1] for run in runs])

    def learned(states: str, share: float = 1) -> Candidate:
        slopes = np.array([_slopes((model,), states) for model in MODELS])
        outputs = slopes @ patterns(states).T
        scored = [np.corrcoef(slopes @ _flat(h.cleaned).T, h.amplitude)[-1, :-1] for h in histories]
        correlation = xr.DataArray(scored, dims=("truth", "network"))
        weight = plausibility(correlation, histories[0].year.size, DEFAULTS.window).values

        def predict(i: int, used: np.ndarray) -> float:
            found = np.average(outputs[:, used].mean(axis=1), weights=weight[i] * used)
            return base[i] * np.exp(share * found + (1 - share) * change[used].mean())

        return predict

    future = patterns("mean_state")

    def pooled(i: int, used: np.ndarray) -> float:
        slopes = _slopes(tuple(np.array(MODELS)[used]), "mean_state")
        return base[i] * np.exp(future[used].mean(axis=0) @ slopes)

    return {
        "anchored": from_year(1870),
        **{f"base-from-{first}": from_year(first) for first in (1900, 1950, 1985)},
        "log-amplitude": learned("mean_state"),
        "without-residual": learned("cleaned"),
        "half-shrunk": learned("mean_state", 0.5),
        "pooled": pooled,
        **{name: regressed(name) for name in predictors[0]},
    }, actual


def errors(candidate: Candidate, actual: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Predict each known model from the other known families, and return the errors in K."""
    return np.array([candidate(i, known & ~RELATED[i]) - actual[i] for i in np.flatnonzero(known)])


def run() -> Iterator[Row]:
    """Yield the RMSE of each candidate and of the nested choice, with each member as history."""
    for member in (1, 2, 3):
        each, actual = candidates(member)
        found = {name: errors(c, actual, np.ones(len(MODELS), bool)) for name, c in each.items()}
        chosen = [
            min(each, key=lambda name: np.square(errors(each[name], actual, ~family)).mean())
            for family in RELATED
        ]
        found["nested-choice"] = np.array([found[name][i] for i, name in enumerate(chosen)])
        for name, error in found.items():
            rmse = float(np.sqrt(np.square(error).mean()))
            yield Row(
                f"enso-candidate-{name}-r{member}", rmse, name, f"RMSE (K), history r{member}"
            )

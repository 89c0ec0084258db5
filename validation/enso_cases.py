"""The ENSO study's steps on records held in memory, for experiments with hundreds of cases."""

from collections.abc import Mapping
from functools import partial

import xarray as xr

from tradewind.climate import windows
from tradewind.enso import samples
from tradewind.enso.amplitude import amplitude
from tradewind.enso.baselines import apply_baselines, fit_baselines
from tradewind.enso.emulation import estimate, validation_skill
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.residual import residual_pattern, without_residual
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.significance import has_skill, significance

DEFAULTS = EnsoSettings(models=("any",), observations=("any",))
SMALL = EnsembleSettings(learners=4, max_epochs=80, patience=15, momentum=0.9)
"""The default architecture, with fewer learners and a shorter training."""


def windows_of(annual: xr.DataArray, index: xr.DataArray, last_known: int) -> xr.Dataset:
    """Return a record's `amplitude`, its `mean_state`, and that `cleaned` of ENSO's residual.

    The residual is estimated from the years up to `last_known`, as it is from a historical run.
    """
    reference = annual.sel(year=slice(*DEFAULTS.reference)).mean("year")
    state = windows.running_mean(annual) - reference
    pairs = xr.Dataset({"mean_state": state, "amplitude": amplitude(index)})
    pattern = residual_pattern(annual.sel(year=slice(last_known)), index)
    return pairs.assign(cleaned=without_residual(pairs, pattern))


def learn(
    training: xr.Dataset, held: xr.Dataset, states: Mapping[str, xr.DataArray], networks: bool
) -> xr.Dataset:
    """Fit one model's ridge regression or networks; return its skill, and its output by name."""
    training, held = (samples.stack([("r1", "ssp585", run)]) for run in (training, held))
    if networks:
        from tradewind.enso.network.ensemble import Ensemble

        arrays = (
            run[name].values for run in (training, held) for name in ("mean_state", "amplitude")
        )
        apply = partial(estimate, Ensemble.fit(*arrays, SMALL, device="cpu"))
    else:
        ridge = fit_baselines(training, held).sel(baseline="ridge", drop=True)
        apply = partial(apply_baselines, ridge)
    outputs = [apply(maps).rename(name) for name, maps in states.items()]
    skill = validation_skill(apply(held.mean_state), held.amplitude)
    return xr.merge([skill, *outputs], join="outer")


def skill_tests(
    observed: xr.DataArray, estimated: xr.DataArray, cleaned: xr.DataArray, seed: int
) -> dict[str, float]:
    """Return whether the default test and the paper's declare skill, and each one's best r."""
    found = {}
    for prefix, outputs in (("", cleaned), ("paper-", estimated)):
        tested = significance(observed, outputs, DEFAULTS.surrogates, seed)
        found[f"{prefix}skill"] = float(has_skill(tested, DEFAULTS.significance))
        found[f"{prefix}best-r"] = float(xr.corr(outputs, observed, "year").max())
    return found

"""The trust card of a `feedback` release."""

import json
from collections.abc import Iterator

import xarray as xr

from tradewind.feedback.monitor import UNITS
from tradewind.feedback.report.labels import window_name
from tradewind.phrases import count
from tradewind.plotting.formatting import number
from tradewind.report.card import Finding, TrustCard

_CAUSES = {
    "network-or-settings": "networks or settings",
    "revisions": "revised data",
    "new-months": "new months",
}


def explain_change(result: xr.Dataset) -> str | None:
    """Return a sentence that splits the change since the previous release by cause.

    Parameters
    ----------
    result
        A feedback release. If it had no previous release to compare with, None is returned.
    """
    if "feedback_change" not in result:
        return None
    parts = result.feedback_change.to_series().items()
    named = (f"{number(part, '+.3f')} from {_CAUSES[str(cause)]}" for cause, part in parts)
    return f"Of that, {', '.join(named)}."


def card(result: xr.Dataset) -> TrustCard:
    """Build the trust card, with findings on the networks and on the latest window.

    Parameters
    ----------
    result
        A feedback release.
    """
    quantity = f"Global radiative feedback in {window_name(result, result.year.values[-1])}"
    return TrustCard(
        quantity, "90% interval", [*_networks(result), *_training(result), *_record(result)]
    )


def _networks(result: xr.Dataset) -> Iterator[Finding]:
    """Yield the findings on the networks' skill."""
    runs = "amip-piForcing" if result.attrs["fine_tuned"] == "yes" else "historical"
    r2 = result.skill_r2.sel(test_set=runs)
    ridge, global_mean = (r2.sel(learner=name) for name in ("ridge", "global-mean"))
    yield Finding(
        "Skill on unseen model years",
        f"R² = {number(result.test_r2)}",
        f"On the same years of {runs} runs, ridge regression reaches {number(ridge)}, and global "
        f"temperature alone {number(global_mean)}.",
        bool(result.test_r2 <= global_mean),
    )
    if "unseen_model_error" in result:
        covered = ""
        if "unseen_coverage" in result:
            covered = (
                f" The interval held in {number(result.unseen_coverage, '.0%')} of their runs."
            )
        yield Finding(
            "Error on an unseen model",
            f"{number((result.unseen_model_error**2).mean() ** 0.5)} {UNITS}",
            f"Over {count(result.unseen_model.size, 'model')} left out in turn, by "
            f"{result.attrs['unseen_models_by']}.{covered}",
        )
    else:
        yield Finding("Error on an unseen model", "Not measured", "It needs two models.", True)
    if "amip_correlation" in result:
        yield Finding(
            "Agreement with amip-piForcing",
            f"r = {number(result.amip_correlation.sel(stage='fine-tuned'))}",
            "In sample: these runs fine-tuned the networks. Before that it was "
            f"{number(result.amip_correlation.sel(stage='pre-trained'))}.",
        )
    else:
        meaning = "The networks have not seen observed warming patterns."
        yield Finding("Fine-tuning on amip-piForcing", "None", meaning, True)


def _training(result: xr.Dataset) -> Iterator[Finding]:
    """Yield the findings on the training. The first version of Tradewind recorded none of them."""
    if (models := result.attrs.get("scenario_models", "none")) == "none":
        meaning = "The networks must extrapolate to the warmth of recent years."
        yield Finding("Training years after 2014", "None", meaning, True)
    else:
        yield Finding("Training years after 2014", "ssp245", f"From {models}.")
    if "still_improving" in result and result.still_improving.any():
        yield Finding(
            "Still improving when stopped",
            count(int(result.still_improving.any("stage").sum()), "network"),
            "The feedback may move with longer training. Raise `network.max_epochs`.",
            True,
        )
    if mismatches := json.loads(result.attrs.get("forcing_mismatches", "[]")):
        yield Finding("Forcing of the same model version", "No", "; ".join(mismatches) + ".", True)


def _record(result: xr.Dataset) -> Iterator[Finding]:
    """Yield the findings on the observed record, mostly in its latest window."""
    latest = result.isel(year=-1)
    outside = bool((latest.out_of_range == 1).any())
    spreads = latest.uncertainty.to_series()
    if "unseen_model_error" not in result:  # the first version of Tradewind stored a number
        spreads["models"] = float("nan")
    if not outside:
        spreads = spreads.drop("extrapolation")
    yield Finding(
        "Largest source of uncertainty",
        str(spreads.idxmax()).capitalize(),
        f"Standard deviations in {UNITS}: "
        + ", ".join(f"{source} {number(spread)}" for source, spread in spreads.items())
        + ".",
        bool(spreads.isna().any()),
    )
    used = latest.feedback_by_product.notnull()
    yield Finding(
        "Products in the window",
        str(int(latest.product_count)),
        f"Up to {number(latest.filled_fraction.where(used).max(), '.1%')} of the area was missing "
        f"and was {'interpolated' if 'pattern_distance' in result else 'set to zero anomaly'}.",
        bool(latest.product_count < 2),
    )
    low, high = result.training_range.values
    patterns = ""
    if "pattern_distance" in result:
        patterns = (
            f" The window's patterns lie at a distance of {number(latest.pattern_distance.max())}, "
            "where the training's end at 1."
        )
    yield Finding(
        "Within the training range",
        "No" if outside else "Yes",
        f"The networks know global temperature anomalies from {number(low)} to {number(high)} K."
        + patterns,
        outside,
    )
    if "weakening" in result:
        early, late = (window_name(result, year) for year in result.weakening_windows.values)
        candidates = int(result.get("weakening_candidates", 1))
        choice = f" Both allow for choosing the lowest of {candidates} windows." * (candidates > 1)
        yield Finding(
            f"Change from {early} to {late}",
            f"{number(result.weakening, '+.2f')} {UNITS}",
            f"90%: {number(result.weakening_lower)} to {number(result.weakening_upper)}; "
            f"p = {number(result.weakening_p_value, '.2g')} for a weakening.{choice}",
        )

"""The trust card of a `feedback` release."""

from collections.abc import Iterator

import xarray as xr

from tradewind.feedback.monitor import UNITS
from tradewind.phrases import count
from tradewind.plotting.formatting import number, window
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
    quantity = f"Global radiative feedback in {window(int(result.year[-1]))}"
    return TrustCard(quantity, "90% interval", [*_networks(result), *_record(result)])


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
        yield Finding(
            "Error on an unseen model",
            f"{number((result.unseen_model_error**2).mean() ** 0.5)} {UNITS}",
            f"Over {count(result.unseen_model.size, 'model')} left out in turn, by "
            f"{result.attrs['unseen_models_by']}.",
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


def _record(result: xr.Dataset) -> Iterator[Finding]:
    """Yield the findings on the observed record, mostly in its latest window."""
    latest = result.isel(year=-1)
    spreads = latest.uncertainty.to_series()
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
        f"Up to {number(latest.filled_fraction.where(used).max(), '.1%')} of the globe was missing "
        "and was set to zero anomaly.",
        bool(latest.product_count < 2),
    )
    outside = bool((latest.out_of_range == 1).any())
    yield Finding(
        "Within the training range",
        "No" if outside else "Yes",
        "Whether the networks saw global temperatures like those of every year in the window.",
        outside,
    )
    if "weakening" in result:
        early, late = map(window, result.weakening_windows.values)
        yield Finding(
            f"Change from {early} to {late}",
            f"{number(result.weakening, '+.2f')} {UNITS}",
            f"90%: {number(result.weakening_lower)} to {number(result.weakening_upper)}; "
            f"p = {number(result.weakening_p_value, '.2g')} for a weakening.",
        )

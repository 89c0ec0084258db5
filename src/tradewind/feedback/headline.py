"""The sentences that summarise a release, or an estimate for one record."""

from collections.abc import Sequence

import xarray as xr

from tradewind.feedback.monitor import UNITS
from tradewind.feedback.settings import FeedbackSettings
from tradewind.phrases import count


def headline(
    result: xr.Dataset,
    settings: FeedbackSettings,
    scenario_models: Sequence[str],
    mismatches: Sequence[str],
) -> str:
    """Describe the latest window's feedback, its change, and how the networks were trained.

    Parameters
    ----------
    result
        The release's variables.
    settings
        The settings that produced it.
    scenario_models
        The models whose ssp245 runs trained the networks.
    mismatches
        The runs whose forcing is that of another version of their model.
    """
    latest, length = result.isel(year=-1), settings.window
    products = count(int(latest.product_count), "SST product" if settings.sst else "product")
    sentences = [f"{_feedback_sentence(latest, length)}, from {products}."]
    if "weakening" in result:
        early, late = (_window(year, length) for year in result.weakening_windows.values)
        chosen = settings.weakened_since is None
        sentences.append(
            f"From {'its minimum in ' * chosen}{early} to {late} it changed by "
            f"{result.weakening:+.2f} (p = {result.weakening_p_value:.2g} for a weakening"
            f"{', allowing for the choice of the minimum' * chosen})."
        )
    tuning = result.sizes.get("amip_model")
    tuned = f"fine-tuned on {tuning}" if tuning else "not fine-tuned"
    future = f"{len(scenario_models)} with ssp245 to {settings.scenario_end}"
    sentences.append(
        f"The networks were trained on {count(len(settings.models), 'model')} "
        f"({future if scenario_models else 'no year after 2014'}), are {tuned}, and explain "
        f"{result.test_r2:.0%} of the variance in model years that they never saw."
    )
    if mismatches:
        sentences.append("Some runs take their forcing from another version of their model.")
    return " ".join(sentences) + _range_warning(latest) + _training_warning(result)


def summary(result: xr.Dataset, trust: xr.Dataset, length: int) -> str:
    """Describe the latest window's feedback of one record, or of each member of an ensemble.

    Parameters
    ----------
    result
        The record's result, from `result.assemble`, or several along `member`.
    trust
        The networks' statistics, which show how their training ended.
    length
        The years in a window.
    """

    def sentence(run: xr.Dataset) -> str:
        latest = run.sel(year=run.feedback.dropna("year").year[-1])
        return f"{_feedback_sentence(latest, length)}.{_range_warning(latest)}"

    if "member" not in result.dims:
        return sentence(result) + _training_warning(trust)
    lines = [f"{label}: {sentence(result.sel(member=label))}" for label in result.member.values]
    return "\n".join([*lines, _training_warning(trust).strip()]).strip()


def _feedback_sentence(latest: xr.Dataset, length: int) -> str:
    """State the feedback and its interval, and name the sources of error that were not measured."""
    unmeasured = latest.source[latest.uncertainty.isnull()].values.tolist()
    omits = f", without differences between {' or '.join(unmeasured)}" if unmeasured else ""
    return (
        f"Radiative feedback in {_window(int(latest.year), length)}: {latest.feedback:.2f} {UNITS} "
        f"(90%: {latest.feedback_lower:.2f} to {latest.feedback_upper:.2f}{omits})"
    )


def _range_warning(latest: xr.Dataset) -> str:
    outside = (latest.out_of_range == 1).any()
    return " The window includes years outside the networks' training range." if outside else ""


def _training_warning(trust: xr.Dataset) -> str:
    # The first release of Tradewind did not record this.
    if "still_improving" not in trust or not trust.still_improving.any():
        return ""
    stopped = int(trust.still_improving.any("stage").sum())
    return (
        f" {stopped} of {count(trust.sizes['seed'], 'network')} stopped at `max_epochs` while "
        "still improving, so the feedback may move with longer training."
    )


def _window(last: int, length: int) -> str:
    return f"{last - length + 1}-{last}"

"""The sentences that summarise a release, or an estimate for one record."""

import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.feedback.monitor import UNITS
from tradewind.feedback.settings import FeedbackSettings
from tradewind.phrases import count


def headline(result: xr.Dataset, settings: FeedbackSettings) -> str:
    """Describe the latest window's feedback, its change, and how the networks were trained.

    Parameters
    ----------
    result
        The release's variables.
    settings
        The settings that produced it.
    """
    latest, tuning = result.isel(year=-1), settings.fine_tuning
    sentences = [
        f"{_feedback_sentence(latest, result)}, from {count(int(latest.product_count), 'product')}."
    ]
    if "weakening" in result:
        early, late = map(_window, result.weakening_windows.values)
        sentences.append(
            f"From {early} to {late} it changed by {result.weakening:+.2f} "
            f"(p = {result.weakening_p_value:.2g} for a weakening)."
        )
    tuned = f"fine-tuned on {len(tuning.models)}" if tuning else "not fine-tuned"
    models = count(len(settings.models), "model")
    sentences.append(
        f"The networks were trained on {models}, are {tuned}, and explain "
        f"{result.test_r2:.0%} of the variance in model years that they never saw."
    )
    return " ".join(sentences) + _range_warning(latest)


def summary(result: xr.Dataset, trust: xr.Dataset) -> str:
    """Describe the latest window's feedback of one record.

    Parameters
    ----------
    result
        The record's result, from `result.assemble`.
    trust
        The networks' error statistics, which show whether the error between models was measured.
    """
    latest = result.isel(year=-1)
    return f"{_feedback_sentence(latest, trust)}.{_range_warning(latest)}"


def _feedback_sentence(latest: xr.Dataset, trust: xr.Dataset) -> str:
    """State the feedback and its interval, and name the sources of error that were not measured."""
    unmeasured = latest.source[latest.uncertainty.isnull()].values.tolist()
    unmeasured += [] if "unseen_model" in trust.dims else ["models"]
    omits = f", without differences between {' or '.join(unmeasured)}" if unmeasured else ""
    return (
        f"Radiative feedback in {_window(int(latest.year))}: {latest.feedback:.2f} {UNITS} (90%: "
        f"{latest.feedback_lower:.2f} to {latest.feedback_upper:.2f}{omits})"
    )


def _range_warning(latest: xr.Dataset) -> str:
    outside = (latest.out_of_range == 1).any()
    return " The window includes years outside the networks' training range." if outside else ""


def _window(last: int) -> str:
    return f"{last - LENGTH + 1}-{last}"

"""The sentences that a release, or an estimate for one record, leads with."""

import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.feedback.monitor import UNITS
from tradewind.feedback.settings import FeedbackSettings
from tradewind.phrases import count


def headline(result: xr.Dataset, settings: FeedbackSettings) -> str:
    """The latest window's feedback, its change, and what the networks learnt from."""
    now, tuning = result.isel(year=-1), settings.fine_tuning
    sentences = [f"{_value(now, result)}, from {count(int(now.product_count), 'product')}."]
    if "weakening" in result:
        early, late = map(_window, result.weakening_windows.values)
        sentences.append(
            f"From {early} to {late} it changed by {result.weakening:+.2f} "
            f"(p = {result.weakening_p_value:.2g} for a weakening)."
        )
    tuned = f"fine-tuned on {len(tuning.models)}" if tuning else "not fine-tuned"
    models = count(len(settings.models), "model")
    sentences.append(
        f"The networks learnt from {models}, are {tuned}, and explain "
        f"{result.test_r2:.0%} of the variance in model years that they never saw."
    )
    return " ".join(sentences) + _range(now)


def summary(result: xr.Dataset, trust: xr.Dataset) -> str:
    """The latest window's feedback of one record."""
    now = result.isel(year=-1)
    return f"{_value(now, trust)}.{_range(now)}"


def _value(now: xr.Dataset, trust: xr.Dataset) -> str:
    unmeasured = now.source[now.uncertainty.isnull()].values.tolist()
    unmeasured += [] if "unseen_model" in trust.dims else ["models"]
    omits = f", without differences between {' or '.join(unmeasured)}" if unmeasured else ""
    return (
        f"Radiative feedback in {_window(int(now.year))}: {now.feedback:.2f} {UNITS} (90%: "
        f"{now.feedback_lower:.2f} to {now.feedback_upper:.2f}{omits})"
    )


def _range(now: xr.Dataset) -> str:
    outside = (now.out_of_range == 1).any()
    return " The window holds years outside the networks' training range." if outside else ""


def _window(last: int) -> str:
    return f"{last - LENGTH + 1}-{last}"

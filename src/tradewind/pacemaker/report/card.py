"""The trust card of a `pacemaker` release."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
from tradewind.phrases import count
from tradewind.plotting.formatting import number
from tradewind.report.card import Finding, TrustCard


def card(result: xr.Dataset) -> TrustCard:
    quantity = "Amplitude of the Z500 composite, as a multiple of the observed"
    return TrustCard(quantity, "90% interval", [*_run(result), *_scores(result)])


def _run(result: xr.Dataset) -> Iterator[Finding]:
    reason = result.attrs.get("stand_in")
    meaning = f"A stand-in: {reason}." if reason else "This is an experiment, and no forecast."
    yield Finding("Emulator", result.attrs["emulator"], meaning, bool(reason))
    warm, cold = (len(result.observed_composite.attrs[name]) for name in ("el_nino", "la_nina"))
    yield Finding(
        "Observed winters",
        f"{warm} El Nino, {cold} La Nina",
        f"Behind the reanalysis' composite. The run has {count(result.member.size, 'member')}.",
        min(warm, cold) < 10,
    )
    yield Finding(
        "Pattern correlation",
        number(result.pattern_correlation),
        "Of the run's composite with the reanalysis'.",
    )


def _scores(result: xr.Dataset) -> Iterator[Finding]:
    if "experiment" not in result.dims:
        return
    own = result.sel(experiment=result.attrs["main_experiment"])
    yield Finding(
        "Scored out of sample",
        "No" if own.in_sample else "Yes, as far as is known",
        "Whether the emulator learnt from other winters than those that score it.",
        bool(own.in_sample),
    )
    low, high = own.amplitude_ratio_lower.item(), own.amplitude_ratio_upper.item()
    yield Finding(
        "Amplitude ratio",
        number(own.amplitude_ratio),
        f"It {describe_ratio(own.amplitude_ratio.item(), low, high)}. "
        "Sampling noise is taken out of both composites.",
        not (low <= 1 <= high and np.isfinite(high)),
    )
    yield Finding(
        "Variability ratio",
        number(own.variability_ratio),
        "The spread of winters apart from ENSO, over the observed.",
        not 0.8 <= own.variability_ratio <= 1.25,
    )
    yield Finding(
        "Significant bias",
        f"{number(own.share_biased, '.0%')} of the area",
        "Where the composite differs from the observed, at a false discovery rate of 5%.",
        bool(own.share_biased > 0.05),
    )

"""The trust card of a `pacemaker` release."""

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.phrases import count
from tradewind.plotting.formatting import number
from tradewind.report.card import Finding, TrustCard


def card(result: xr.Dataset) -> TrustCard:
    """Return the evidence for and against the main experiment's composite.

    Parameters
    ----------
    result
        A `pacemaker` release.
    """
    stand_in = result.attrs.get("stand_in")
    meaning = f"A stand-in: {stand_in}." if stand_in else "This is an experiment, not a forecast."
    warm, cold = (len(result.observed_composite.attrs[name]) for name in ("el_nino", "la_nina"))
    main = result.sel(experiment=result.attrs["main_experiment"])
    ratio, low, high = (main[f"amplitude_ratio{end}"].item() for end in ("", "_lower", "_upper"))
    subject, emulator = Subject.recorded_in(result), result.attrs.get("emulator")
    findings = [
        Finding("Emulator", emulator, meaning, bool(stand_in))
        if emulator
        else Finding("Model", main.experiment.item(), "Its output was scored; nothing was run."),
        Finding(
            f"Observed {'winters' if subject.season == 'DJF' else subject.season + ' seasons'}",
            f"{warm} {subject.phases[0]}, {cold} {subject.phases[1]}",
            "The observed composite is made of these. "
            f"The run has {count(result.member.size, 'member')}.",
            min(warm, cold) < 10,
        ),
        Finding(
            "Pattern correlation",
            number(result.pattern_correlation),
            "How well the run's composite matches the pattern of the reanalysis."
            + _perfect(main, "pattern_correlation"),
            bool(result.pattern_correlation < main.get("pattern_correlation_perfect_lower", -1)),
        ),
        Finding(
            "Scored out of sample",
            "No" if main.in_sample else "Yes, as far as is known",
            "Whether the winters that score the model were left out of its training.",
            bool(main.in_sample),
        ),
        Finding(
            "Amplitude ratio",
            number(ratio),
            f"It {describe_ratio(ratio, low, high)}. Sampling noise is removed first."
            + _perfect(main, "amplitude_ratio"),
            not (low <= 1 <= high and np.isfinite(high)),
        ),
        Finding(
            "Variability ratio",
            number(main.variability_ratio),
            "The spread of winters apart from the index, divided by the observed spread."
            + _perfect(main, "variability_ratio"),
            not 0.8 <= main.variability_ratio <= 1.25,
        ),
        Finding(
            "Significant bias",
            f"{number(main.share_biased, '.0%')} of the area",
            "Where the composite differs from the observed one, at a false discovery rate of 5%.",
            bool(main.share_biased > 0.05),
        ),
    ]
    if "cross_validated_correlation" in result:
        use = "On winters left out of the fit. Compare a learned emulator with this one."
        fair = number(result.cross_validated_correlation)
        findings.insert(3, Finding("Cross-validated pattern correlation", fair, use))
    quantity = "Amplitude of the Z500 composite, as a multiple of the observed"
    return TrustCard(quantity, "90% interval", findings)


def _perfect(scores: xr.Dataset, name: str) -> str:
    """Return a sentence on a perfect model's range, which the first releases do not have."""
    lower, upper = (
        float(scores.get(f"{name}_perfect_{end}", np.nan)) for end in ("lower", "upper")
    )
    return "" if np.isnan(lower) else f" A perfect model gets {lower:.2f} to {upper:.2f}."

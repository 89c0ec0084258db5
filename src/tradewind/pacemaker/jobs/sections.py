"""The teleconnection variables of the `pacemaker` release, and the list of what it lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.diagnostics.teleconnection.variables import Subject, on_ocean, prefixed
from tradewind.diagnostics.teleconnection.winters import event_years
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.diagnosis import Diagnose, Subtract
from tradewind.pacemaker.jobs.fields import ScoreField
from tradewind.pacemaker.jobs.winters import Reduce, load_winters
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.redaction import redact_settings

_SUPPLIED_BY = {
    "free": "the free run and its SST bias (`free` in `experiments`)",
    "control": "the atmosphere's own variability (`control` in `experiments`)",
    "goga": "pacemaker minus GOGA (`goga` in `experiments`)",
    "pacemaker": "the pacemaker on its own climatology (`pacemaker` in `experiments`)",
    "pacemaker-other": "the pacemaker on another climatology (`climatology`, `pacemaker-other`)",
}
"""What a release lacks without each experiment, and the settings that would supply it."""


def descriptions(subject: Subject) -> variables.Descriptions:
    """Describe the release's variables of Z500 and SST.

    Parameters
    ----------
    subject
        The season and the index.
    """
    described = variables.descriptions(subject)
    of_sst = variables.of_scores(replace(subject, field="SST", units="K"), "sst_")
    return (
        of_sst
        | described
        | {
            "composite": (f"{described['composite'][0]}, mean over members", "m"),
            "member_composite": ("the composite of each member", "m"),
            "shared_composite": ("the members' mean composite on the reanalysis' winters", "m"),
            "phase": (f"{described['phase'][0]} of the forcing", "1"),
            "index": (f"{described['index'][0]} of the forcing", "K"),
            "nino34": ("Nino3.4 SST of each member", "degC"),
            "observed_nino34": ("Nino3.4 SST of the forcing", "degC"),
            "nudging_mask": ("weight of the pacemaker's nudging", "1"),
            "cross_validated_correlation": (
                "pattern correlation of the linear model on winters left out of its fit",
                "1",
            ),
            "experiment_members": ("number of members", "1"),
            "in_sample": (
                "1 if the model is known to have been trained on the scored winters",
                "1",
            ),
        }
    )


def emulator(inputs: Inputs, run: Case, settings: PacemakerStudySettings) -> dict[str, str]:
    """Return the release's attributes that describe the emulator.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    run
        One of the emulator's experiments. Another model gives no attributes.
    settings
        The `pacemaker` section.

    Returns
    -------
    dict
        `emulator`, `stand_in` unless it is the real network, and the rest of its provenance under
        names that start with `emulator_`.
    """
    if not run.ensemble:
        return {}
    # Redacted again, since a stored run may be older than the redaction of its provenance.
    provenance = redact_settings(inputs.dataset(Reduce.ref(case=run), "emulator").attrs)
    if isinstance(settings.emulator, LinearSettings):
        provenance = {"stand_in": "a linear emulator takes the place of DLESyM"} | provenance
    own = ("emulator", "stand_in")
    return {
        key if key in own else f"emulator_{key.removeprefix('emulator_')}": value
        for key, value in provenance.items()
    }


def main_run(
    inputs: Inputs, main: Case, observed: Case, own: xr.Dataset, detrend: bool
) -> xr.Dataset:
    """Return the variables without a prefix, which describe the main experiment.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    main
        The main experiment.
    observed
        The observations, whose winters `shared_composite` is limited to.
    own
        The main experiment's row of `experiments`.
    detrend
        Whether the composites leave out a linear trend.
    """
    winters = load_winters(inputs, main, "z500", detrend)
    shared = winters.alongside(load_winters(inputs, observed, "z500", detrend))
    used, common = (
        event_years(w.events.phase[0]) if main.forced else {} for w in (winters, shared)
    )
    members = xr.concat([member.composite() for member in winters.members()], winters.maps.member)
    return xr.Dataset(
        {
            "composite": winters.composite().assign_attrs(used),
            "composite_p_value": own.experiment_composite_p_value.variable,
            "composite_q_value": own.experiment_composite_q_value.variable,
            "member_composite": members.assign_attrs(used),
            "shared_composite": shared.composite().assign_attrs(common),
            "pattern_correlation": own.experiment_pattern_correlation.variable,
            "regression": own.experiment_regression.variable,
            "regression_p_value": own.experiment_regression_p_value.variable,
            "regression_q_value": own.experiment_regression_q_value.variable,
        }
    ).assign(inputs.dataset(Reduce.ref(case=main), "nino34") if main.has_sst else {})


def experiments(
    inputs: Inputs,
    cases: Sequence[Case],
    observed: xr.Dataset,
    settings: PacemakerStudySettings,
    emulator: Mapping[str, str],
) -> xr.Dataset:
    """Stack each case's response and scores along `experiment`.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    cases
        The experiments and other models whose diagnosis succeeded.
    observed
        The observed response. Its event years decide whether a score is in sample.
    settings
        The `pacemaker` section.
    emulator
        The attributes that `emulator` returns.
    """
    rows = [inputs.dataset(Diagnose.ref(case=c), "response") for c in cases]
    result = prefixed(_stack(rows, "experiment", [c.name for c in cases]), "experiment")
    result.experiment_composite.attrs = {}  # they list the event years of the first row only
    trained = settings.emulator.traits().training_years or (1, 0)  # no years
    scored = (*observed.composite.attrs["el_nino"], *observed.composite.attrs["la_nina"])
    seen = any(trained[0] <= year <= trained[1] for year in scored)
    model = emulator.get("emulator", "") + (", a stand-in" if "stand_in" in emulator else "")
    labels = [f"{c.name} ({model})" if c.ensemble else c.name for c in cases]
    return result.assign(
        experiment_members=("experiment", np.array([len(c.members) for c in cases], "int32")),
        in_sample=("experiment", np.array([seen and bool(c.ensemble) for c in cases], "int8")),
    ).assign_coords(
        experiment_kind=("experiment", [c.kind for c in cases], {"long_name": "how SST is set"}),
        experiment_label=("experiment", labels, {"long_name": "experiment and its model"}),
    )


def other_fields(
    inputs: Inputs, done: Sequence[tuple[str, Case]], cases: Sequence[Case]
) -> xr.Dataset:
    """Return the responses and scores of the further fields, which come with their descriptions.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    done
        The field and the case of each `ScoreField` job that succeeded.
    cases
        The experiments and other models whose diagnosis succeeded.
    """
    result, rows = xr.Dataset(), {case.name: xr.Dataset() for case in cases}
    for field, case in done:
        own = inputs.dataset(ScoreField.ref(field=field, case=case), "response").drop_attrs(
            deep=False
        )
        prefix = OBSERVED if case.name == OBSERVED else "experiment"
        of_one = variables.of_response(Subject(), f"{field}_")
        own = own.rename({name: f"{prefix}_{name}" for name in own if name in of_one})
        rows.get(case.name, result if case.name == OBSERVED else xr.Dataset()).update(own)
    if any(rows.values()):
        stacked = _stack(list(rows.values()), "experiment", list(rows))
        attrs = {name: values.attrs for row in rows.values() for name, values in row.items()}
        result.update({name: stacked[name].assign_attrs(attrs[name]) for name in attrs})
    return result


def differences(inputs: Inputs, cases: Sequence[Case], pairs: Sequence[Subtract]) -> xr.Dataset:
    """Stack each case minus the observations, and then the other differences, along `pair`.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    cases
        The experiments and other models whose diagnosis succeeded.
    pairs
        The `Subtract` jobs that succeeded.
    """
    jobs = {Diagnose.ref(case=case): (case.name, OBSERVED) for case in cases}
    jobs |= {pair.name: (pair.first.name, pair.second.name) for pair in pairs}
    rows = [inputs.dataset(job, "difference") for job in jobs]
    firsts, seconds = map(list, zip(*jobs.values(), strict=True))
    # Users select by these labels, so they keep the word "less".
    result = _stack(rows, "pair", [" less ".join(pair) for pair in jobs.values()])
    return result.assign_coords(
        events=result.events.astype(str),
        pair_first=("pair", firsts, {"long_name": "first term of the difference"}),
        pair_second=("pair", seconds, {"long_name": "subtracted term of the difference"}),
    )


def nudging_mask(inputs: Inputs, cases: Sequence[Case]) -> xr.Dataset:
    """Return the pacemaker's mask on the ocean grid, or an empty dataset if none was run.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    cases
        The experiments and other models whose diagnosis succeeded.
    """
    for case in cases:
        if case.ensemble and case.kind == "pacemaker":
            return on_ocean(inputs.dataset(Reduce.ref(case=case), "emulator"))
    return xr.Dataset()


def missing(
    cases: Sequence[Case], wanted: Sequence[Case], settings: PacemakerStudySettings
) -> list[str]:
    """List each absent part of the release, with the setting or the input that would supply it.

    Parameters
    ----------
    cases
        The experiments and other models whose diagnosis succeeded.
    wanted
        The experiments and other models that were asked for.
    settings
        The `pacemaker` section.
    """
    parts = [_SUPPLIED_BY[name] for name in settings.possible if name not in settings.diagnosed]
    parts = parts if settings.chosen else ["the emulator's experiments (`experiments`)"]
    referenced = [name for name, field in settings.diagnostics.fields.items() if field.reference]
    parts += [
        f"the scores of {name} (its reference, in `diagnostics.fields`)"
        for name in settings.other_fields
        if name not in referenced
    ]
    if not settings.diagnostics.models:
        parts.append("other models, such as CESM2 (`diagnostics.models`)")
    parts += [f"{c.name} (its sources or diagnosis failed)" for c in wanted if c not in cases]
    parts += [f"the SST of {c.name} (its `sst`)" for c in cases if not c.has_sst]
    return parts + [f"the spread of {c.name} (more members)" for c in cases if len(c.members) < 2]


def _stack(rows: list[xr.Dataset], dim: str, labels: list[str]) -> xr.Dataset:
    """Stack rows along a new dimension, with NaN for the variables and labels that one lacks."""
    rows = list(xr.align(*rows, join="outer"))
    axes = {name: axis for row in rows for name, axis in row.coords.items()}
    return xr.concat(
        [row.assign_coords(axes) for row in rows], xr.DataArray(labels, dims=dim), "all"
    )

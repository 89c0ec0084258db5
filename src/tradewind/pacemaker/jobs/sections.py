"""The parts of the `pacemaker` release, and what it lacks."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.diagnostics.teleconnection.variables import of_one_record, on_ocean, prefixed
from tradewind.diagnostics.teleconnection.winters import event_years
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.winters import load
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.redaction import redact_settings

VARIABLES = variables.VARIABLES | {
    "composite": ("DJF Z500, El Nino less La Nina, mean over members", "m"),
    "member_composite": ("the composite of each member", "m"),
    "shared_composite": ("the members' mean composite on the reanalysis' winters", "m"),
    "phase": ("ENSO phase of the forcing", "1"),
    "index": ("detrended November-January Nino3.4 anomaly of the forcing", "K"),
    "nino34": ("Nino3.4 SST of each member", "degC"),
    "observed_nino34": ("Nino3.4 SST of the forcing", "degC"),
    "nudging_mask": ("weight of the pacemaker's nudging", "1"),
    "experiment_members": ("number of members", "1"),
    "in_sample": ("1 if the model is known to have learnt from winters that score it", "1"),
}
_DLESYM_TRAINING = (1979, 2017)
_OBSERVED = f"pacemaker/diagnose/{OBSERVED}"
_NEEDS = {
    "free": "the free run and its SST bias",
    "control": "the atmosphere's own variability",
    "goga": "pacemaker less GOGA",
    "pacemaker": "the pacemaker on its own climatology",
}


def observations(inputs: Inputs) -> xr.Dataset:
    return prefixed(of_one_record(inputs.dataset(_OBSERVED, "response")), OBSERVED)


def emulator(inputs: Inputs, run: Case, settings: PacemakerStudySettings) -> dict[str, str]:
    """The attributes `emulator`, `stand_in` unless it is the real network, and `emulator_*`."""
    # Redacted again, since a stored run may be older than the redaction of its provenance.
    stated = redact_settings(inputs.dataset(run.winters_job, "emulator").attrs)
    if isinstance(settings.emulator, LinearSettings):
        stated = {"stand_in": "a linear emulator takes the place of DLESyM"} | stated
    own = ("emulator", "stand_in")
    return {
        key if key in own else f"emulator_{key.removeprefix('emulator_')}": value
        for key, value in stated.items()
    }


def main_run(inputs: Inputs, main: Case, observed: Case, own: xr.Dataset) -> xr.Dataset:
    """The unprefixed variables. `own` is its row of `experiments`."""
    winters = load(inputs, main, "z500")
    shared = winters.alongside(load(inputs, observed, "z500"))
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
            "nino34": inputs.dataset(main.winters_job, "nino34").nino34,
        }
    )


def experiments(
    inputs: Inputs,
    made: Sequence[Case],
    settings: PacemakerStudySettings,
    emulator: Mapping[str, str],
) -> xr.Dataset:
    """Each subject's response and scorecard, along `experiment`."""
    rows = [inputs.dataset(f"pacemaker/diagnose/{s.name}", "response") for s in made]
    result = prefixed(_stack(rows, "experiment", [s.name for s in made]), "experiment")
    result.experiment_composite.attrs = {}
    learnt = _DLESYM_TRAINING if settings.emulator.kind == "dlesym" else (1, 0)
    if isinstance(settings.emulator, LinearSettings):
        learnt = settings.emulator.fit
    scored = inputs.dataset(_OBSERVED, "response").composite.attrs
    seen = any(learnt[0] <= year <= learnt[1] for year in (*scored["el_nino"], *scored["la_nina"]))
    model = emulator["emulator"] + (", a stand-in" if "stand_in" in emulator else "")
    labels = [f"{s.name} ({model})" if s.ensemble else s.name for s in made]
    return result.assign(
        experiment_members=("experiment", np.array([len(s.members) for s in made], "int32")),
        in_sample=("experiment", np.array([seen and bool(s.ensemble) for s in made], "int8")),
    ).assign_coords(
        experiment_kind=("experiment", [s.kind for s in made], {"long_name": "how SST is set"}),
        experiment_label=("experiment", labels, {"long_name": "experiment and its model"}),
    )


def differences(inputs: Inputs, made: Sequence[Case], results: Sequence[str]) -> xr.Dataset:
    """Each subject less the observations, then the other pairs, along `pair`."""
    jobs = {f"pacemaker/diagnose/{s.name}": [s.name, OBSERVED] for s in made}
    jobs |= {job: job.split("/")[2:] for job in results if job.startswith("pacemaker/difference/")}
    rows = [inputs.dataset(job, "difference") for job in jobs]
    firsts, seconds = map(list, zip(*jobs.values(), strict=True))
    result = _stack(rows, "pair", [" less ".join(pair) for pair in jobs.values()])
    return result.assign_coords(
        events=result.events.astype(str),
        pair_first=("pair", firsts, {"long_name": "what is subtracted from"}),
        pair_second=("pair", seconds, {"long_name": "what is subtracted"}),
    )


def nudging_mask(inputs: Inputs, made: Sequence[Case]) -> xr.Dataset:
    for subject in made:
        if subject.ensemble and subject.kind == "pacemaker":
            return on_ocean(inputs.dataset(subject.winters_job, "emulator"))
    return xr.Dataset()


def lacks(
    made: Sequence[Case],
    wanted: Sequence[Case],
    results: Sequence[str],
    settings: PacemakerStudySettings,
) -> list[str]:
    """Each absent part, with the input that it needs."""
    found = [
        f"{part} (`{name}` in `experiments`)"
        for name, part in _NEEDS.items()
        if name not in settings.diagnosed
    ]
    if "pacemaker-other" not in settings.diagnosed:
        found.append("the pacemaker on another climatology (`climatology`, `pacemaker-other`)")
    if not settings.diagnostics.models:
        found.append("other models, such as CESM2 (`diagnostics.models`)")
    found += [f"{s.name} (its sources or diagnosis failed)" for s in wanted if s not in made]
    found += [f"the SST of {s.name} (its `sst`)" for s in made if not s.has_sst]
    found += [
        f"{first} less {second} (one of them failed)"
        for first, second in settings.diagnostics.differences
        if second != OBSERVED and f"pacemaker/difference/{first}/{second}" not in results
    ]
    return found + [f"the spread of {s.name} (more members)" for s in made if len(s.members) < 2]


def _stack(rows: list[xr.Dataset], dim: str, labels: list[str]) -> xr.Dataset:
    """What a row lacks is missing."""
    rows = list(xr.align(*rows, join="outer"))
    axes = {name: axis for row in rows for name, axis in row.coords.items()}
    return xr.concat(
        [row.assign_coords(axes) for row in rows], xr.DataArray(labels, dims=dim), "all"
    )

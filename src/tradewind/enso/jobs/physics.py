"""The release's evidence on ENSO physics, put together from the jobs that measured it."""

import xarray as xr

from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs
from tradewind.enso import fidelity
from tradewind.enso.jobs.networks import gather
from tradewind.enso.jobs.oceans import future_of
from tradewind.enso.settings import EnsoSettings


def character(
    inputs: Inputs, models: tuple[str, ...], observed: xr.Dataset, skill: xr.DataArray
) -> xr.Dataset:
    """Nonlinearity and SST trends of the models and of the observations."""
    modelled = gather(inputs, "character", "character", "model", models)
    bias = fidelity.nonlinearity_bias(modelled.nonlinearity, observed.nonlinearity, skill)
    return modelled.assign(bias).assign(
        observed_nonlinearity=observed.nonlinearity,
        observed_principal_components=observed.principal_components,
        observed_sst_trend=observed.sst_trend,
    )


def bjerknes(
    inputs: Inputs, settings: EnsoSettings, oceans: tuple[str, ...], skill: xr.DataArray
) -> xr.Dataset:
    """As much as the `oceans` allow. A model that has none is missing."""
    found = {label: inputs.dataset(f"enso/ocean/{label}", "ocean") for label in oceans}
    result = xr.Dataset()
    if reanalysis := found.get(settings.ocean.reanalysis):
        result["reanalysis_bjerknes_terms"] = reanalysis.terms
        result["reanalysis_bjerknes_index"] = reanalysis.terms.sum(skipna=False)
    if not (models := [model for model in settings.models if model in found]):
        return result
    now = along("model", models, found.__getitem__).reindex(model=list(settings.models))
    result = result.assign(
        bjerknes_terms=now.terms,
        bjerknes_index=now.terms.sum("term", skipna=False),
        upwelling_from_divergence=now.diagnosed,
        coupling=now.coupling,
    )
    if reanalysis:
        result = result.assign(fidelity.bjerknes_bias(now.terms, reanalysis.terms, skill))
    if continued := [model for model in models if future_of(model) in found]:
        change = along("model", continued, lambda model: found[future_of(model)]) - now
        result = result.assign(fidelity.coupling_and_warming(change.coupling, change.temperature))
        result = result.assign(
            coupling_change=change.coupling, mixed_layer_warming=change.temperature
        )
    return result

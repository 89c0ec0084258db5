"""`tradewind teleconnection` for Python users."""

from collections.abc import Sequence

import xarray as xr
from pydantic import ValidationError

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.climate.reader import Data
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.enso_events import classify
from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.bootstrap import interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.reading import Reduced, read_winters
from tradewind.diagnostics.teleconnection.responses import difference, response
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.spectrum import QUIET, spectrum
from tradewind.diagnostics.teleconnection.winters import Winters, event_years
from tradewind.errors import TradewindError, about
from tradewind.settings import problems
from tradewind.store.metadata import global_attributes


def teleconnection_composite(
    sst: Data,
    height: Data,
    winters: Years | None = None,
    variable: str | Sequence[str] | None = None,
    reference_height: Data | None = None,
    reference_sst: Data | None = None,
    north_of: float = 20,
    samples: int = 2000,
    seed: int = 0,
) -> xr.Dataset:
    """The December-February Z500 `composite` of El Nino less La Nina, with tests and intervals.

    Parameters
    ----------
    sst, height
        An xarray object, or the paths, URLs or patterns of monthly or daily files.
    winters
        The years of the first and last December of the SST to classify; by default all.
    variable
        Needed only for an ambiguous file. Each name applies to the files that have it.
    reference_height
        A reanalysis to score `height` against. All of Z500 is then on its grid.
    reference_sst
        The reanalysis' SST, if `sst` is a free run's. Otherwise both follow the events of `sst`.
    north_of
        The latitude beyond which the scores are taken.
    """
    try:
        settings = Statistics(north_of=north_of, samples=samples, seed=seed)
    except ValidationError as error:
        raise TradewindError(f"{problems(error)}.") from None
    if reference_sst is not None and reference_height is None:
        raise TradewindError("a reference SST needs a reference height. Give both, or neither.")
    names = [variable] if isinstance(variable, str) else list(variable or ())
    ocean, air = read_winters(sst, names, is_sst=True), read_winters(height, names, is_sst=False)
    seen = None if reference_height is None else read_winters(reference_height, names, is_sst=False)
    forcing = ocean if reference_sst is None else read_winters(reference_sst, names, is_sst=True)
    inputs = [part for part in (ocean, air, seen, forcing) if part]
    if unused := {name.lower() for name in names} - {part.name.lower() for part in inputs}:
        raise TradewindError(
            f"neither {ocean.label} nor {air.label} has an SST or height '{min(unused)}'. "
            "Check the variable's name."
        )

    events = _events(ocean, winters)
    with about(air.label):
        maps = regrid(air.winters, Grid.of(seen.winters)) if seen else air.winters
        ours = Winters.of(maps, events, forced=forcing is ocean)
    result = xr.merge([events, response(ours, "composite")], combine_attrs="override")
    result.composite.attrs = event_years(ours.events.phase[0])
    if seen:
        its_events = events if forcing is ocean else _events(forcing, None)
        with about(seen.label):
            result = result.assign(_against(ours, Winters.of(seen.winters, its_events), settings))
    else:
        result = result.assign(interval(ours, ours.counts, settings))
    same_winters = Winters.of(ocean.winters, events.sel(winter=ours.maps.winter))
    result = result.assign(variables.on_ocean(response(same_winters, "sst_composite")))
    result = result.assign(spectrum([ocean.nino34], settings.spectrum_years))

    result = variables.describe(variables.of_one_record(variables.single_precision(result)))
    synthetic = any("synthetic" in part.winters.attrs for part in inputs)
    attrs = global_attributes("ENSO teleconnection", synthetic)
    return result.assign_attrs(attrs, settings=settings.model_dump_json())


def _against(ours: Winters, observed: Winters, settings: Statistics) -> xr.Dataset:
    observed = observed.alongside(ours)
    theirs = response(observed, "composite").assign(interval(observed, observed.counts, settings))
    theirs.composite.attrs = event_years(observed.events.phase[0])
    scores = evaluate(ours, observed, settings).assign(difference(ours, observed, "difference"))
    return scores.assign(variables.prefixed(theirs, "observed"))


def _events(ocean: Reduced, winters: Years | None) -> xr.Dataset:
    with about(ocean.label):
        if winters and winters[0] > winters[1]:
            raise TradewindError("the winters are out of order. Give the first, then the last.")
        events = classify(ocean.nino34, winters).sel(winter=slice(*winters or (None,)))
        if events["index"].attrs["threshold"] < QUIET:
            raise TradewindError("its Nino3.4 does not vary, so it has no events. Give other SST.")
    return events

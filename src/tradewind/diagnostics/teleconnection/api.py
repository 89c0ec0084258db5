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
    """Composite December-February Z500, El Nino minus La Nina, with tests and bootstrap ranges.

    Parameters
    ----------
    sst, height
        Monthly, daily or sub-daily data: an xarray object, or paths, URLs or patterns.
    winters
        The years of the first and last December of the SST to classify; by default all.
    variable
        The variables to read, needed only for an ambiguous file. Each name applies to the files
        that have it.
    reference_height
        A reanalysis to score `height` against. All Z500 results are then on its grid.
    reference_sst
        The reanalysis' SST, if `sst` is that of a free run. Without it, both heights are composited
        on the events of `sst`.
    north_of
        The scores cover the region north of this latitude.
    samples
        The number of bootstrap composites.
    seed
        The seed of the bootstrap.

    Returns
    -------
    xarray.Dataset
        `composite` in m and `sst_composite` in K with their p- and q-values, the 5-95% range
        (`lower`, `upper`, `width`), the events and the Nino3.4 spectrum. A reference adds
        `observed_*`, `difference` and the scores. docs/teleconnection.md lists every variable.

    Raises
    ------
    TradewindError
        If an input is not the field that it should be, the SST has fewer than 10 winters, or the
        height has fewer than two events of each phase.
    """
    try:
        settings = Statistics(north_of=north_of, samples=samples, seed=seed)
    except ValidationError as error:
        raise TradewindError(f"{problems(error)}.") from None
    if reference_sst is not None and reference_height is None:
        raise TradewindError("a reference SST needs a reference height. Add one, or omit the SST.")
    names = [variable] if isinstance(variable, str) else list(variable or ())
    ocean, heights = (
        read_winters(sst, names, is_sst=True),
        read_winters(height, names, is_sst=False),
    )
    reference = (
        None if reference_height is None else read_winters(reference_height, names, is_sst=False)
    )
    forcing = ocean if reference_sst is None else read_winters(reference_sst, names, is_sst=True)
    inputs = [part for part in (ocean, heights, reference, forcing) if part]
    if unused := set(map(str.lower, names)) - {str(part.winters.name).lower() for part in inputs}:
        raise TradewindError(
            f"neither {ocean.label} nor {heights.label} has an SST or height '{min(unused)}'. "
            "Check the variable's name."
        )

    events = _events(ocean, winters)
    with about(heights.label):
        maps = regrid(heights.winters, Grid.of(reference.winters)) if reference else heights.winters
        ours = Winters.of(maps, events, forced=forcing is ocean)
    result = xr.merge([events, response(ours, "composite")], combine_attrs="override")
    result.composite.attrs = event_years(ours.events.phase[0])
    if reference:
        reference_events = events if forcing is ocean else _events(forcing, None)
        with about(reference.label):
            result = result.assign(
                _compare(ours, Winters.of(reference.winters, reference_events), settings)
            )
    else:
        result = result.assign(interval(ours, ours.counts, settings))
    same_winters = Winters.of(ocean.winters, events.sel(winter=ours.maps.winter))
    result = result.assign(variables.on_ocean(response(same_winters, "sst_composite")))
    result = result.assign(spectrum([ocean.nino34], settings.spectrum_years))

    result = variables.describe(variables.of_one_record(variables.single_precision(result)))
    synthetic = any("synthetic" in part.winters.attrs for part in inputs)
    attrs = global_attributes("ENSO teleconnection", synthetic)
    return result.assign_attrs(attrs, settings=settings.model_dump_json())


def _compare(ours: Winters, observed: Winters, settings: Statistics) -> xr.Dataset:
    """Return the scores, the difference, and the reference's own composite as `observed_*`."""
    observed = observed.alongside(ours)
    theirs = response(observed, "composite").assign(interval(observed, observed.counts, settings))
    theirs.composite.attrs = event_years(observed.events.phase[0])
    scores = evaluate(ours, observed, settings).assign(difference(ours, observed, "difference"))
    return scores.assign(variables.prefixed(theirs, "observed"))


def _events(ocean: Reduced, winters: Years | None) -> xr.Dataset:
    with about(ocean.label):
        if winters and winters[0] > winters[1]:
            raise TradewindError("the winters are out of order. Give the earlier year first.")
        events = classify(ocean.nino34, winters).sel(winter=slice(*winters or (None,)))
        if events["index"].attrs["threshold"] < QUIET:
            raise TradewindError("its Nino3.4 does not vary, so it has no events. Use other SST.")
    return events

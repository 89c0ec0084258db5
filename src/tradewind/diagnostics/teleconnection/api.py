"""`tradewind teleconnection` for Python users."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.climate.heights import require_z500_or_anomaly
from tradewind.climate.indices import Edges
from tradewind.climate.members import share_selection, stack_members
from tradewind.climate.monthly_reader import index_names
from tradewind.climate.reader import Data, Selection, Stamps
from tradewind.climate.record import as_attribute, corrections
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.bootstrap import interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.fields import in_units_of, is_height
from tradewind.diagnostics.teleconnection.inputs import Inputs, Run, only, paired
from tradewind.diagnostics.teleconnection.reading import Ocean, read_events, read_seasons
from tradewind.diagnostics.teleconnection.responses import difference, responses
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.spectrum import spectrum
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.diagnostics.teleconnection.winters import Winters, event_years
from tradewind.errors import TradewindError, about
from tradewind.store.metadata import global_attributes
from tradewind.store.provenance import recorded


@recorded("sst", "height", "field", "reference_height", "reference_field", "reference_sst")
def teleconnection_composite(
    sst: Data,
    height: Data | None = None,
    winters: Years | None = None,
    variable: str | Sequence[str] | None = None,
    reference_height: Data | None = None,
    reference_sst: Data | None = None,
    north_of: float | None = None,
    samples: int = 2000,
    seed: int = 0,
    *,
    field: Data | None = None,
    reference_field: Data | None = None,
    level: float | None = None,
    season: str = "DJF",
    index: str | None = None,
    box: Edges | None = None,
    index_season: str | None = None,
    region: Edges | None = None,
    detrend: bool = True,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.Dataset:
    r"""Composite and regress a seasonal mean on an SST index, with tests and bootstrap ranges.

    Parameters
    ----------
    sst, height
        SST or a ready index, and 500 hPa height. Each is monthly, daily or sub-daily data: an
        xarray object, or paths, URLs or patterns. They may hold only the season.
    winters
        The first and last year to classify, each that of the season's first month; by default all.
    variable
        The variables to read, needed only for an ambiguous file. Each name applies to the files
        that have it.
    reference_height
        A reanalysis to score `height` against. All its results are then on the reanalysis' grid.
    reference_sst
        The reanalysis' SST, if `sst` is that of a free run. Without it, both fields are composited
        on the events of `sst`.
    north_of
        The scores cover the region north of this latitude.
    samples
        The number of bootstrap composites.
    seed
        The seed of the bootstrap.
    field, reference_field
        Any variable, in place of `height` and `reference_height`.
    level
        The pressure to pick, in hPa. Of several levels, 500 is the default.
    season
        The initials of the months to average.
    index, box
        The name of the SST index, or the south, north, west and east edges of a box of SST in
        degrees. By default Nino3.4.
    index_season
        The months of the index. By default NDJ for DJF, and otherwise `season`.
    region
        The edges of the region of the scores. By default north of 20N for a height, else the globe.
    detrend
        Whether to remove a linear trend that is fitted jointly with the index.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.Dataset
        `composite` in the field's units, `regression` in those per K, and the same of SST, each
        with its p- and q-values; the 5-95% range (`lower`, `upper`, `width`); the events and the
        index's spectrum. A reference adds `observed_*`, `difference` and the scores. An ensemble
        gives one result for each `member`. docs/reference/variables.md lists every variable.

    Raises
    ------
    TradewindError
        If an input is not the field that it should be, the SST has fewer than 10 years, or the
        field has fewer than two events of each phase.

    Notes
    -----
    Each cell's seasonal means $Z_y$ are fitted to the year $y$ and the index $x_y$ together. The
    regression is $\beta$. The composite $C$ is the mean of the El Nino years minus that of the
    La Nina years, without the trend:

    $$
    Z_y = a + b y + \beta x_y + e_y
    $$

    $$
    C = \overline{Z - b y}^{+} - \overline{Z - b y}^{-}
    $$

    References
    ----------
    Hua et al., Extratropical Atmospheric Circulation Response to ENSO in Deep Learning Pacific
    Pacemaker Experiments.

    Examples
    --------
    >>> result = tradewind.teleconnection_composite("sst.nc", "z500.nc", samples=200)
    >>> significant = result.composite.where(result.composite_q_value <= 0.05)
    >>> significant.dims, significant.units
    (('lat', 'lon'), 'm')
    """
    settings = Statistics.of(
        season=season,
        index=index,
        box=box,
        index_season=index_season,
        detrend=detrend,
        region=region,
        north_of=north_of,
        samples=samples,
        seed=seed,
    )
    if (height is None) == (field is None):
        raise TradewindError("give one of --height and --field, or of `height` and `field`.")
    if reference_height is not None and reference_field is not None:
        raise TradewindError(
            "both a reference height and a reference field were given. Choose one."
        )
    data = field if height is None else height
    reference = reference_field if reference_height is None else reference_height
    if reference_sst is not None and reference is None:
        raise TradewindError("a reference SST needs a reference field. Add one, or omit the SST.")
    z500 = height is not None and level in (None, 500)
    given = [each for each in (data, sst, reference, reference_sst) if each is not None]
    selections = share_selection(select, *given)
    usual = index_names(settings.sst_index)
    with ExitStack() as stack:
        inputs = Inputs(stack, variable, 500 if z500 else level, stamps)
        runs = inputs.field(given[0], selections[0])
        theirs = None
        if reference is not None:
            theirs = only(inputs.field(reference, selections[2], runs[0]))
        oceans = inputs.sst(sst, selections[1], usual)
        forcing = (
            None if reference_sst is None else only(inputs.sst(reference_sst, selections[3], usual))
        )
        inputs.require_all_names()

        job = _Job(settings, winters, z500)
        if theirs:
            events = read_events(forcing, settings) if forcing else None
            job = replace(job, reference=job.read(theirs), forcing=events)
        pairs = paired(runs, oceans)
        # One SST that serves all members is read once.
        shared = job.ocean(oceans[0]) if len(oceans) == 1 else None
        results = [job.diagnose(run, *(shared or job.ocean(own))) for run, own in pairs]
        members = [(run if len(runs) > 1 else own).member for run, own in pairs]
        result = stack_members(results, members)
    return result.assign_attrs(settings=settings.model_dump_json())


@dataclass(frozen=True)
class _Job:
    """What every member is diagnosed with."""

    settings: Statistics
    winters: Years | None
    z500: bool
    """Whether the fields must be 500 hPa height."""
    reference: tuple[xr.DataArray, str] | None = None
    forcing: Ocean | None = None
    """The events of the reference, unless it shares the members'."""

    def read(self, run: Run) -> tuple[xr.DataArray, str]:
        maps, label = read_seasons(run, self.settings.months)
        if self.z500:
            with about(label):
                require_z500_or_anomaly(maps)
            maps.attrs["standard_name"] = "geopotential_height"  # whatever it is called
        return maps, label

    def ocean(self, run: Run) -> tuple[Ocean, xr.DataArray | None]:
        """Return the events and, unless the SST is a ready index or lacks the season, its maps."""
        ocean = read_events(run, self.settings, self.winters)
        return ocean, read_seasons(run, self.settings.months)[0] if ocean.has_maps else None

    def diagnose(self, run: Run, ocean: Ocean, sst: xr.DataArray | None) -> xr.Dataset:
        (maps, label), settings = self.read(run), self.settings
        read = [maps, *([] if sst is None else [sst]), *(self.reference or ())[:1]]
        with about(label):
            if self.reference:
                maps = in_units_of(regrid(maps, Grid.of(self.reference[0])), self.reference[0])
            ours = Winters.of(maps, ocean.events, self.forcing is None, settings.detrend)
        result = xr.merge([ocean.events, responses(ours)], combine_attrs="override")
        result.composite.attrs = event_years(ours.events.phase[0])
        if self.reference:
            with about(self.reference[1]):
                events = (self.forcing or ocean).events
                observed = Winters.of(self.reference[0], events, detrend=settings.detrend)
                result = result.assign(_compare(ours, observed, settings))
        else:
            result = result.assign(interval(ours, ours.counts, settings))
        if sst is not None:
            events = ocean.events.sel(winter=ours.maps.winter)
            same = Winters.of(sst, events, detrend=settings.detrend)
            result = result.assign(variables.on_ocean(responses(same, "sst_")))
        if ocean.series is not None:
            result = result.assign(spectrum([ocean.series], settings.spectrum_years))

        subject = Subject.of(maps, settings, ocean.season)
        result = variables.of_one_record(variables.single_precision(result))
        result = variables.describe(result, variables.descriptions(subject))
        synthetic = ocean.synthetic or any("synthetic" in each.attrs for each in read)
        attrs = global_attributes(f"{subject.mode} teleconnection", synthetic) | subject.attrs
        return result.assign_attrs(attrs | as_attribute(corrections(each.attrs for each in read)))


def _compare(ours: Winters, observed: Winters, settings: Statistics) -> xr.Dataset:
    """Return the scores, the difference, and the reference's own response as `observed_*`."""
    observed = observed.alongside(ours)
    theirs = responses(observed).assign(interval(observed, observed.counts, settings))
    theirs.composite.attrs = event_years(observed.events.phase[0])
    scores = evaluate(ours, observed, settings, settings.scored_region(is_height(observed.maps)))
    scores = scores.assign(difference(ours, observed, "difference"))
    return scores.assign(variables.prefixed(theirs, "observed"))

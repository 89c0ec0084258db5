"""`tradewind enso amplitude` and `tradewind enso events` as Python functions."""

import xarray as xr
from pydantic import ValidationError

from tradewind.climate import windows
from tradewind.climate.calendars import Years, monthly
from tradewind.climate.monthly_reader import read_months
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.reader import Data
from tradewind.climate.regions import nino34
from tradewind.diagnostics.enso_events import classify
from tradewind.enso.amplitude import amplitude
from tradewind.errors import TradewindError, about
from tradewind.settings import Period, Settings, problems
from tradewind.store.metadata import global_attributes
from tradewind.store.provenance import recorded


class _Winters(Settings):
    """Validates `winters` as the configuration validates a period."""

    winters: Period | None


@recorded("sst")
def enso_amplitude(sst: Data, variable: str | None = None) -> xr.Dataset:
    """Compute ENSO amplitude: the standard deviation of Nino3.4 in each 30-year window.

    The index is averaged on the data's own grid. Each window's climatology and trend are removed.

    Parameters
    ----------
    sst
        Monthly or daily SST: an xarray object, or the paths, URLs or patterns of files.
    variable
        The variable to read. By default it is found by the usual names of SST.

    Returns
    -------
    `amplitude` (year) in K, where `year` is the last year of the window.

    Raises
    ------
    TradewindError
        If the record cannot be read, or has fewer than 30 consecutive complete years.
    """
    index, label = _index(sst, variable)
    with about(label):
        result = windows.describe(amplitude(index).to_dataset())
    return result.assign_attrs(global_attributes("ENSO amplitude", "synthetic" in index.attrs))


@recorded("sst")
def enso_events(sst: Data, winters: Years | None = None, variable: str | None = None) -> xr.Dataset:
    """Classify winters as El Nino, La Nina or neutral.

    An event is a winter whose smoothed, detrended November-January Nino3.4 anomaly lies beyond one
    standard deviation.

    Parameters
    ----------
    sst
        Monthly or daily SST: an xarray object, or the paths, URLs or patterns of files.
    winters
        The years of the first and last December. These winters also set the climatology, the trend
        and the threshold. By default all complete winters are used.
    variable
        The variable to read. By default it is found by the usual names of SST.

    Returns
    -------
    `phase` (winter), which is 1 for El Nino, -1 for La Nina and otherwise 0, and the `index` behind
    it in K. `winter` is the year of the December.

    Raises
    ------
    TradewindError
        If the record cannot be read, lacks one of the winters, or has too few of them.
    """
    try:
        winters = _Winters(winters=winters).winters
    except ValidationError as error:
        raise TradewindError(
            f"{problems(error)}. Give two years, such as 1950 and 2000."
        ) from error
    index, label = _index(sst, variable)
    with about(label):
        result = classify(index, winters).sel(winter=slice(*winters or (None,)))
    return result.assign_attrs(global_attributes("ENSO events", "synthetic" in index.attrs))


def _index(sst: Data, variable: str | None) -> tuple[xr.DataArray, str]:
    index, label = read_months(sst, variable, SST_NAMES, reduce=nino34)
    with about(label):
        return monthly(index), label

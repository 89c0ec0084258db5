"""`tradewind enso` for Python users."""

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


class _Choice(Settings):
    winters: Period | None


def enso_amplitude(sst: Data, variable: str | None = None) -> xr.Dataset:
    """`amplitude(year)` in K for each 30 complete years, on the data's own grid.

    `sst` is an xarray object, or the paths, URLs or patterns of monthly or daily files.
    """
    index, label = _index(sst, variable)
    with about(label):
        result = windows.describe(amplitude(index).to_dataset())
    return result.assign_attrs(global_attributes("ENSO amplitude", "synthetic" in index.attrs))


def enso_events(sst: Data, winters: Years | None = None, variable: str | None = None) -> xr.Dataset:
    """`phase(winter)`, 1 for El Nino and -1 for La Nina, and the `index` behind it.

    `winters` gives the years of the first and last December; by default all complete winters.
    """
    try:
        winters = _Choice(winters=winters).winters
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

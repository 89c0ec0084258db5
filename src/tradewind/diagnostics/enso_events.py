"""El Nino and La Nina winters, by the definition of Deser et al. (2017)."""

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate.calendars import (
    Years,
    climatology,
    month_numbers,
    name_years,
    season_means,
    select_years,
)
from tradewind.errors import TradewindError

FEWEST_WINTERS = 10


def classify(
    nino34: xr.DataArray, baseline: Years | None = None, label: str = "Nino3.4"
) -> xr.Dataset:
    r"""Classify each winter as El Nino, La Nina or neutral, following Deser et al. (2017).

    Anomalies are smoothed 1-2-1, averaged over November to January and detrended. An event lies
    more than one standard deviation from zero. A winter is labelled by the year of its December,
    and needs the months from October to February.

    Parameters
    ----------
    nino34
        The monthly Nino3.4 SST or its anomaly, in degC or K, along `time`.
    baseline
        The first and last winter that set the climatology, trend and threshold; by default all.
        With a fixed baseline, adding later winters does not reclassify earlier ones.
    label
        The index's name, if it is another one, for the result's `long_name`.

    Returns
    -------
    xarray.Dataset
        By `winter`: `index` in K, with the attribute `threshold`, and `phase`, which is 1 for El
        Nino, -1 for La Nina and otherwise 0.

    Raises
    ------
    TradewindError
        If the record lacks a winter of the baseline, or the baseline has fewer than 10 winters.

    Notes
    -----
    With :math:`x_y` the index of winter :math:`y` and :math:`\sigma` its standard deviation over
    the baseline, the phase is the sign of :math:`x_y` where

    .. math:: |x_y| > \sigma

    References
    ----------
    Deser et al. (2017), J. Climate 30, 5059-5082.

    Examples
    --------
    Twelve years of constant SST, but for one warm and one cold winter:

    >>> time = xr.date_range("2000", periods=144, freq="MS")
    >>> nino34 = xr.DataArray(np.full(144, 27.0), {"time": time}, attrs={"frequency": "mon"})
    >>> nino34.loc["2004-10":"2005-02"], nino34.loc["2006-10":"2007-02"] = 29, 25
    >>> phase = classify(nino34).phase.to_series()
    >>> phase[phase != 0].to_dict()
    {2004: 1, 2006: -1}
    """
    winters = season_means(nino34, 10, 5, "winter").winter.values  # October to February
    limits.YEARS.check(max(map(abs, baseline or [0])), "a winter's year", "Check the years.")
    wanted = np.arange(baseline[0], baseline[1] + 1) if baseline else winters
    if (absent := np.setdiff1d(wanted, winters)).size:
        raise TradewindError(
            f"the record lacks October to February of the winters {name_years(absent)}. "
            "Choose winters within the record."
        )
    if wanted.size < FEWEST_WINTERS:
        raise TradewindError(
            f"{wanted.size} winters are too few to set a threshold. Give {FEWEST_WINTERS} or more."
        )
    normal = climatology(select_years(nino34, (wanted[0], wanted[-1] + 1)))
    anomaly = nino34.values - normal[month_numbers(nino34) % 12]
    # The first and last smoothed values are wrong, but October and February are not averaged.
    smooth = nino34.copy(data=np.convolve(anomaly, [0.25, 0.5, 0.25], "same"))
    index = season_means(smooth, 11, 3, "winter").sel(winter=winters).values
    used = np.isin(winters, wanted)
    index = index - np.polynomial.Polynomial.fit(winters[used], index[used], 1)(winters)
    threshold = float(index[used].std())
    phase = (np.sign(index) * (np.abs(index) > threshold)).astype("int8")
    about_index = {"long_name": f"detrended November-January {label} anomaly", "units": "K"}
    about_phase = {
        "long_name": "ENSO phase",
        "flag_values": [-1, 0, 1],
        "flag_meanings": "la_nina neutral el_nino",
    }
    return xr.Dataset(
        {
            "index": ("winter", index, about_index | {"threshold": threshold}),
            "phase": ("winter", phase, about_phase),
        },
        {"winter": ("winter", winters, {"long_name": "year of the winter's December"})},
    )

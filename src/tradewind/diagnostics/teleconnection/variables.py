"""The long name and units of each diagnostic."""

import numpy as np
import xarray as xr

from tradewind.climate.descriptions import described
from tradewind.climate.grids import Grid

Descriptions = dict[str, tuple[str, str]]


def _tested(name: str, quantity: str, units: str) -> Descriptions:
    return {
        name: (quantity, units),
        f"{name}_p_value": (f"two-sided t-test of {quantity}", "1"),
        f"{name}_q_value": (f"false discovery rate at which {quantity} is significant", "1"),
        f"{name}_pooled_p_value": (f"t-test of {quantity}, pooling all members' winters", "1"),
    }


OF_ONE: Descriptions = {
    **_tested("composite", "DJF Z500, El Nino minus La Nina", "m"),
    **_tested("sst_composite", "DJF SST, El Nino minus La Nina", "K"),
    "sst_climatology": ("mean SST", "degC"),
    "lower": ("5th percentile of resampled Z500 composites", "m"),
    "upper": ("95th percentile of resampled Z500 composites", "m"),
    "width": ("width of the 5-95% range of resampled Z500 composites", "m"),
    "phase": ("ENSO phase", "1"),
    "index": ("detrended November-January Nino3.4 anomaly", "K"),
    "own_phase": ("ENSO phase by the run's own SST", "1"),
    "own_index": ("detrended November-January Nino3.4 anomaly of the run's own SST", "K"),
    "spectrum": ("power spectral density of Nino3.4", "K2 year"),
    "spectrum_spread": ("standard deviation over members of the Nino3.4 spectrum", "K2 year"),
    "red_noise": ("spectrum of red noise with Nino3.4's variance and autocorrelation", "K2 year"),
    "normalised_spectrum": ("Nino3.4 spectrum per unit variance", "year"),
    "normalised_spectrum_spread": ("standard deviation of members' normalised spectra", "year"),
    "normalised_red_noise": ("red-noise spectrum per unit variance", "year"),
    "autocorrelation": ("one-month autocorrelation of Nino3.4 anomalies", "1"),
    "pattern_correlation": ("pattern correlation with the observed Z500 composite", "1"),
}
"""The variables of one record. A result with several prefixes `observed_` or `experiment_`."""

SIDES: Descriptions = {
    "observed_outside_range": ("observed composite against the model's 5-95% range", "1"),
    "observed_outside_members": ("observed composite against those of all members", "1"),
    "observed_width_outside_members": ("observed 5-95% width against those of all members", "1"),
}
"""Flags that are -1 where the observations lie below the model's range, 1 above it, else 0."""
SCORES: Descriptions = {
    "share_outside_range": ("share of the area where the observed composite is outside 5-95%", "1"),
    "share_biased": ("share of the area where the composites differ, q at most 0.05", "1"),
    "amplitude_ratio": ("noise-corrected RMS of the composite over that of the observed", "1"),
    "amplitude_ratio_lower": ("lower end of the amplitude ratio's 90% interval", "1"),
    "amplitude_ratio_upper": ("upper end of the amplitude ratio's 90% interval", "1"),
    "variability_ratio": ("standard deviation of winters apart from ENSO over the observed", "1"),
    "width_ratio": ("mean width of the 5-95% range over the observed", "1"),
}
VARIABLES: Descriptions = {
    **OF_ONE,
    **{f"observed_{name}": (f"observed: {text}", u) for name, (text, u) in OF_ONE.items()},
    **{f"experiment_{name}": (f"each experiment: {text}", u) for name, (text, u) in OF_ONE.items()},
    **SIDES,
    **SCORES,
    **_tested("difference", "DJF Z500 response of the first minus the second", "m"),
    **_tested("sst_difference", "DJF SST response of the first minus the second", "K"),
    "width_difference": ("width of the 5-95% range minus the observed, for the same events", "m"),
    "sst_bias": ("mean SST of the first minus the second", "K"),
}
_AXES: Descriptions = {
    "lat": ("latitude", ""),
    "lon": ("longitude", ""),
    "ocean_lat": ("latitude of SST", ""),
    "ocean_lon": ("longitude of SST", ""),
    "time": ("month", ""),
    "member": ("ensemble member", "1"),
    "winter": ("year of the winter's December", "1"),
    "run": ("member of an experiment", "1"),
    "run_winter": ("year of the winter's December in an experiment", "1"),
    "frequency": ("frequency", "year-1"),
    "experiment": ("experiment of the emulator, or another model", ""),
    "pair": ("the two experiments that are subtracted", ""),
    "events": ("anomaly in El Nino or La Nina winters, or their difference", ""),
}


def on_ocean(maps: xr.Dataset) -> xr.Dataset:
    """Prefix the horizontal axes with `ocean_`, so that SST and Z500 can share a dataset.

    Parameters
    ----------
    maps
        Results on the SST's grid, which may be curvilinear.
    """
    grid = Grid(maps.lat.values, maps.lon.values)
    return maps.rename({name: f"ocean_{name}" for name in ("lat", "lon", *grid.dims)})


def prefixed(result: xr.Dataset, prefix: str) -> xr.Dataset:
    """Prefix the variables that `OF_ONE` lists, and leave the others as they are.

    Parameters
    ----------
    result
        The diagnostics of one record, or of several along `experiment`.
    prefix
        "observed" or "experiment". An underscore is added.
    """
    return result.rename({name: f"{prefix}_{name}" for name in result.data_vars if name in OF_ONE})


def of_one_record(result: xr.Dataset) -> xr.Dataset:
    """Drop the variables that are only meaningful for an ensemble.

    Parameters
    ----------
    result
        The diagnostics of a record with one member.
    """
    endings = ("_spread", "_pooled_p_value", "_outside_members")
    return result.drop_vars([name for name in result if str(name).endswith(endings)])


def describe(result: xr.Dataset, variables: Descriptions = VARIABLES) -> xr.Dataset:
    """Give every axis and variable its long name, units and flags, and drop global attributes.

    Parameters
    ----------
    result
        The diagnostics.
    variables
        The long name and units of each variable. It must list every data variable.
    """
    result = described(result.drop_attrs(deep=False), variables | _AXES)
    for name, variable in result.data_vars.items():
        if name in SIDES or str(name).endswith("phase"):
            meanings = "below within above" if name in SIDES else "la_nina neutral el_nino"
            values = np.array([-1, 0, 1], variable.dtype)
            variable.attrs |= {"flag_values": values, "flag_meanings": meanings}
    return result


def single_precision(result: xr.Dataset) -> xr.Dataset:
    """Convert maps to float32, which halves their size in the store.

    Parameters
    ----------
    result
        The diagnostics. Scalars and 1-D variables keep their precision.
    """
    maps = {n: v for n, v in result.data_vars.items() if v.dtype == float and v.ndim > 1}
    return result.assign({name: values.astype(np.float32) for name, values in maps.items()})

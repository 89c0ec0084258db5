"""What IOOS's compliance checker and plain xarray make of a Zarr store. Both run offline."""

import warnings

import numpy as np
import xarray as xr
from compliance_checker.base import BaseCheck
from compliance_checker.suite import CheckSuite

CHECKER = "cf:1.11"


def faults(store, scratch):
    """Every CF requirement and recommendation that a store misses, and xarray's warnings."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        xr.open_zarr(store, chunks=None).load()
    found = [f"xarray: {warning.message}" for warning in raised]

    copy = scratch / "copy.nc"  # the checker reads NetCDF: the same values and attributes
    raw = xr.open_zarr(store, chunks=None, decode_cf=False).drop_encoding()
    assert "standard_name_vocabulary" not in raw.attrs  # the checker would download it
    for variable in raw.variables.values():
        if "flag_values" in variable.attrs:  # JSON has no types of number
            variable.attrs["flag_values"] = np.array(variable.attrs["flag_values"], variable.dtype)
        if variable.dtype.kind == "M":  # Zarr's own dates, which NetCDF must hold as CF times
            variable.attrs["units_metadata"] = "leap_seconds: none"
        if variable.dtype.kind in "OTU":  # labels, which CF holds as arrays of characters
            variable.encoding["dtype"] = "S1"
        if "_FillValue" not in variable.attrs:
            variable.encoding["_FillValue"] = None
    raw.to_netcdf(copy)
    suite = CheckSuite()
    suite.load_all_available_checkers()
    with suite.load_dataset(str(copy)) as dataset, warnings.catch_warnings(action="ignore"):
        results, crashes = suite.run_all(dataset, [CHECKER])[CHECKER]
    found += [f"{check} crashed: {error}" for check, (error, _) in crashes.items()]
    return found + [
        f"{result.name}: {message}"
        for result in results
        if result.weight >= BaseCheck.MEDIUM and result.value[0] < result.value[1]
        for message in result.msgs or ["failed"]
    ]

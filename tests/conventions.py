"""What IOOS's compliance checker and plain xarray make of a Zarr store. Both run offline."""

import re
import warnings

import numpy as np
import xarray as xr
from compliance_checker.base import BaseCheck
from compliance_checker.suite import CheckSuite

from tests.fields import make_field, months, save

CHECKER = "cf:1.11"
_AT_ONCE = 8
"""Variables. The checker's time grows much faster than their number."""
_CURVILINEAR = re.compile(r"are time \(T\), (\w+ \(Z\), )?y \(A\), x \(A\) \(")
"""The checker cannot tell that these are in the recommended order."""


def faults(store, scratch):
    """Every CF requirement and recommendation that a store misses, and xarray's warnings."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        xr.open_zarr(store, chunks=None).load()
    found = [f"xarray: {warning.message}" for warning in raised]

    raw = xr.open_zarr(store, chunks=None, decode_times=False, mask_and_scale=False).drop_encoding()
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
    names = sorted(raw.data_vars, key=lambda name: raw[name].dims)
    for first in range(0, len(names), _AT_ONCE):
        raw[names[first : first + _AT_ONCE]].to_netcdf(copy := scratch / "copy.nc")
        found += _check(copy)
    return found


def _check(copy):
    """The checker reads NetCDF, so it is given the same values and attributes in that form."""
    suite = CheckSuite()
    suite.load_all_available_checkers()
    with suite.load_dataset(str(copy)) as dataset, warnings.catch_warnings(action="ignore"):
        results, crashes = suite.run_all(dataset, [CHECKER])[CHECKER]
    found = [f"{check} crashed: {error}" for check, (error, _) in crashes.items()]
    return found + [
        f"{result.name}: {message}"
        for result in results
        if result.weight >= BaseCheck.MEDIUM and result.value[0] < result.value[1]
        for message in result.msgs or ["failed"]
        if not _CURVILINEAR.search(message)
    ]


def outputs(root, folder):
    """The demo's releases, a run and a dataset of each kind, and each command's output on them."""
    from tradewind_flows.cli import main

    def stored(name):
        return next(root.glob(f"datasets/{name}/releases/*.zarr"))

    sst, air, height = map(stored, ("ersstv5", "gistemp", "ncep"))
    days = np.arange("2000-01-01", "2000-01-13", dtype="datetime64[D]").astype("datetime64[s]")
    lat, lon = np.arange(20, 90, 5), np.arange(0, 360, 5)
    block = 200.0 * np.outer(abs(lat - 60) < 10, abs(lon - 180) < 15)
    daily = save(make_field(block, lat, lon, days, "z", "m"), folder / "daily.nc")
    distant = save(make_field(20, [0, 5], [0, 5], months("2299-01", 24)), folder / "distant.nc")
    geopotential = make_field(55_000, [0, 5], [0, 5], name="z", units="m2 s-2")
    named = save(geopotential.assign_attrs(standard_name="geopotential"), folder / "z.nc")
    few = ["--samples", 200]
    commands = [
        ["convert", distant],
        ["convert", named],
        ["convert", air, "--grid", "global"],
        ["enso", "amplitude", sst],
        ["enso", "project", sst, "--root", root],
        ["feedback", "estimate", air, "--root", root],
        ["teleconnection", "--sst", sst, "--height", height, "--winters", 1995, 2023, *few],
        ["blocking", daily, "--anomaly", "--threshold", 100],
    ]
    for number, command in enumerate(commands):
        output = folder / f"{number}-{command[0]}.zarr"
        main([*map(str, command), "-o", str(output)], standalone_mode=False)
        yield output
    yield from root.glob("results/*/releases/*.zarr")
    yield from {path.name: path for path in root.glob("runs/**/*.zarr")}.values()
    yield from {p.parents[1].name: p for p in root.glob("datasets/**/releases/*.zarr")}.values()

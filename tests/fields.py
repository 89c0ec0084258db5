"""Small fields and files for tests."""

import numpy as np
import xarray as xr


def months(first, count):
    return (np.datetime64(first, "M") + np.arange(count)).astype("datetime64[s]")


def make_field(values, lat, lon, time=None, name="sst", units="degC"):
    """A field of `values` broadcast to (time, lat, lon), monthly from January 2000 by default."""
    time = months("2000-01", 2) if time is None else time
    shape = (len(time), len(lat), len(lon))
    return xr.DataArray(
        np.broadcast_to(values, shape).astype(float),
        {"time": time, "lat": np.array(lat, float), "lon": np.array(lon, float)},
        ("time", "lat", "lon"),
        name,
        {"units": units},
    )


def series(values, first="1900-01"):
    """A canonical monthly index."""
    coords = {"time": months(first, len(values))}
    return xr.DataArray(np.array(values, float), coords, name="sst", attrs={"frequency": "mon"})


def save(field, path, **options):
    field.to_netcdf(path, **options)
    return str(path)

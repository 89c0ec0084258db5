"""Writing a field as providers write theirs: their axes, their time units, their formats."""

import gzip
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
_LONG_AGO = 1_600_000_000


def put(path, content):
    """Write bytes as a provider would have long ago. A file changes its date only if it changes."""
    if path.exists() and path.read_bytes() == content:
        return path
    stamp = min(path.stat().st_mtime + 1, time.time()) if path.exists() else _LONG_AGO
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (stamp, stamp))
    return path


def plain(field):
    """A field of the synthetic world, with its axes ascending and its months as datetime64."""
    if field.time.dtype == object:
        months = [f"{date.year}-{date.month:02d}" for date in field.time.values]
        field = field.assign_coords(time=np.array(months, "datetime64[s]"))
    return field.assign_coords(lon=field.lon % 360).sortby(["lat", "lon"])


def arrange(field, name, units, *, north_first=False, west=0, axes=("lat", "lon")):
    """A dataset of one variable, labelled synthetic, on a provider's horizontal axes."""
    lon = (field.lon.values - west) % 360 + west
    field = field.assign_coords(lat=("lat", field.lat.values, NORTH), lon=("lon", lon, EAST))
    field = field.sortby("lon").sortby("lat", ascending=not north_first)
    field = field.rename(dict(zip(("lat", "lon"), axes, strict=True))).astype("float32")
    field.attrs = {"units": units}
    return field.to_dataset(name=name).assign_attrs(synthetic="true")


def count_time(dataset, unit, epoch, offset=0, dtype="float64"):
    """Times as numbers since an epoch, `offset` units after each stamp."""
    elapsed = (dataset.time.values - np.datetime64(epoch)) / pd.Timedelta(1, unit).to_numpy()
    attrs = {"units": f"{unit} since {epoch} 00:00:00"}
    return dataset.assign_coords(time=("time", (elapsed + offset).astype(dtype), attrs))


def netcdf(dataset, fill=None, *, classic=False, zipped=False):
    """The bytes of a file. `fill` stands for missing values."""
    dataset = dataset.copy()
    for variable in dataset.data_vars.values() if fill else ():
        variable.encoding["_FillValue"] = np.float32(fill)
    with tempfile.NamedTemporaryFile() as file:  # in memory, NetCDF4 is padded with stray bytes
        dataset.to_netcdf(file.name, engine="scipy" if classic else "netcdf4")
        content = Path(file.name).read_bytes()
    return gzip.compress(content, compresslevel=1, mtime=0) if zipped else content


def each_month(dataset):
    """The first instant of each month, and a dataset of that month alone."""
    for step, start in enumerate(pd.DatetimeIndex(dataset.time.values)):
        yield start, dataset.isel(time=[step])


def grib(height, hours=range(0, 24, 3), levels=(500, 850)):
    """Daily height as GRIB 1 geopotential: a daily cycle of mean zero, on several levels."""
    import eccodes

    height = height.sortby("lat", ascending=False)
    lat, lon = height.lat.values, height.lon.values
    message = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib1")
    grid = {
        "Ni": lon.size,
        "Nj": lat.size,
        "latitudeOfFirstGridPointInDegrees": lat[0],
        "latitudeOfLastGridPointInDegrees": lat[-1],
        "longitudeOfFirstGridPointInDegrees": lon[0],
        "longitudeOfLastGridPointInDegrees": lon[-1],
        "iDirectionIncrementInDegrees": lon[1] - lon[0],
        "jDirectionIncrementInDegrees": lat[0] - lat[1],
    }
    eccodes.codes_set_key_vals(message, grid | {"paramId": 129, "bitsPerValue": 24})
    content = []
    for day, values in zip(pd.DatetimeIndex(height.time.values), height.values, strict=True):
        for hour in hours:
            for level in levels:
                keys = {"dataDate": int(f"{day:%Y%m%d}"), "dataTime": hour * 100, "level": level}
                eccodes.codes_set_key_vals(message, keys)
                metres = values.astype(float) + daily_cycle(hour) - 12 * (level - 500)
                eccodes.codes_set_values(message, metres.ravel() * 9.80665)
                content.append(eccodes.codes_get_message(message))
    eccodes.codes_release(message)
    return b"".join(content)


def daily_cycle(hour):
    return 20 * np.cos(2 * np.pi * hour / 24)

"""Writing fields in the file layouts of CMIP6, NOAA PSL and NASA GISS.

Monthly fields must begin with a January. Each writer returns the path of its file.
"""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.synthetic.axes import SYNTHETIC, month_bounds

_PSL_MISSING = np.float32(-9.96921e36)
_HOURS = "hours since 1800-01-01 00:00:0.0"
_DAYS = "days since 1800-1-1 00:00:00"
_STANDARD_NAMES = {
    "tos": "sea_surface_temperature",
    "tas": "air_temperature",
    "ts": "surface_temperature",
    "rsdt": "toa_incoming_shortwave_flux",
    "rsut": "toa_outgoing_shortwave_flux",
    "rlut": "toa_outgoing_longwave_flux",
    "rsutcs": "toa_outgoing_shortwave_flux_assuming_clear_sky",
    "rlutcs": "toa_outgoing_longwave_flux_assuming_clear_sky",
}
_ACTIVITIES = {
    "historical": "CMIP",
    "piControl": "CMIP",
    "piClim-histall": "RFMIP",
    **dict.fromkeys(("amip-piForcing", "amip-ensemble", "amip-noPatches"), "CFMIP"),
}


def write_cmip6(
    folder: Path, field: xr.DataArray, model: str, experiment: str, member: int
) -> Path:
    """Write one variable as a CMIP6 file, with mid-month times and time bounds.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    field
        Complete years of a monthly field, under its CMIP6 name.
    model, experiment
        The file's `source_id` and `experiment_id`.
    member
        The realisation number in its `variant_label`.
    """
    name = str(field.name)
    table, variant = "Omon" if name == "tos" else "Amon", f"r{member}i1p1f1"
    units = f"days since {'0001' if experiment == 'piControl' else '1850'}-01-01"
    first = field.time.values[0]
    bounds = month_bounds(field.time, units)
    field = field.assign_attrs(standard_name=_STANDARD_NAMES[name])
    dataset = _dataset(field, f"{model} {experiment}", bounds.mean(axis=1), units, first.calendar)
    dataset["time_bnds"] = (("time", "bnds"), bounds)
    dataset.time.attrs["bounds"] = "time_bnds"
    dataset.attrs |= {
        "mip_era": "CMIP6",
        "activity_id": _ACTIVITIES.get(experiment, "ScenarioMIP"),
        "institution_id": f"{model}-LAB",
        "source_id": model,
        "experiment_id": experiment,
        "variant_label": variant,
        "table_id": table,
        "variable_id": name,
        "grid_label": "gn",
        "frequency": "mon",
    }
    path = cmip6_path(folder, field, table, model, experiment, variant)
    return _write_netcdf4(path, dataset, name, np.float32(1e20))


def cmip6_path(
    folder: Path, field: xr.DataArray, table: str, model: str, experiment: str, variant: str
) -> Path:
    """Return the path of a CMIP6 file, `cmip6/<model>/` followed by its standard file name.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    field
        Provides the variable's name and the first and last year.
    table, model, experiment, variant
        The `table_id`, `source_id`, `experiment_id` and `variant_label`.
    """
    first, last = field.time.dt.year.values[[0, -1]]
    name = f"{field.name}_{table}_{model}_{experiment}_{variant}_gn_{first:04}01-{last:04}12.nc"
    return folder / "cmip6" / model / name


def write_plain(path: Path, field: xr.DataArray, description: str) -> Path:
    """Write one monthly variable as generic NetCDF, dated on the first of each month.

    Parameters
    ----------
    path
        The file to write. Its folder is created if needed.
    field
        A named monthly field or series with cftime dates.
    description
        What the file holds, for its title.
    """
    starts, calendar = month_bounds(field.time, _DAYS)[:, 0], field.time.dt.calendar
    dataset = _dataset(
        field, description, starts, _DAYS, None if calendar == "standard" else calendar
    )
    return _write_netcdf4(path, dataset, str(field.name), _PSL_MISSING)


def write_ersst(folder: Path, field: xr.DataArray) -> Path:
    """Write `sst` in the layout of ERSSTv5, dated on the first of each month.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    field
        Monthly sea surface temperature in degC.
    """
    field = field.rename("sst").assign_attrs(long_name="Monthly mean sea surface temperature")
    description = "sea surface temperature in the layout of ERSSTv5"
    return write_plain(folder / "ersstv5" / "sst.mnmean.nc", field, description)


def write_gistemp(folder: Path, anomaly: xr.DataArray) -> Path:
    """Write `tempanomaly` in the layout of GISTEMP: gzipped NetCDF3, packed in steps of 0.01 K.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    anomaly
        Monthly temperature anomalies in K, with NaN in the gaps.
    """
    field = anomaly.rename("tempanomaly").assign_attrs(long_name="Surface temperature anomaly")
    bounds = month_bounds(field.time, _DAYS).astype("int32")
    dataset = _dataset(field, "anomalies in the layout of GISTEMP", bounds[:, 0] + 14, _DAYS)
    dataset["time_bnds"] = (("time", "nv"), bounds)
    dataset.time.attrs["bounds"] = "time_bnds"
    dataset.tempanomaly.encoding = {
        "dtype": "int16",
        "scale_factor": np.float32(0.01),
        "_FillValue": 32767,
    }
    content = dataset.to_netcdf(engine="scipy", format="NETCDF3_CLASSIC")
    path = folder / "gistemp" / "gistemp1200_GHCNv4_ERSSTv5.nc.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed modification time keeps the bytes reproducible.
    path.write_bytes(gzip.compress(content, compresslevel=1, mtime=0))
    return path


def write_ncep_monthly(folder: Path, height: xr.DataArray) -> Path:
    """Write monthly `hgt` in the layout of NCEP, dated on the first of each month.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    height
        Monthly 500 hPa height in m. An 850 hPa level is added.
    """
    return _write_ncep(folder, "mon.mean", height, month_bounds(height.time, _HOURS)[:, 0])


def write_ncep_daily(folder: Path, height: xr.DataArray) -> Path:
    """Write one year of daily `hgt` in the layout of NCEP.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    height
        Daily 500 hPa height in m, with datetime64 times. An 850 hPa level is added.
    """
    hours = (height.time.values - np.datetime64("1800-01-01")) / np.timedelta64(1, "h")
    return _write_ncep(folder, str(int(height.time.dt.year[0])), height, hours)


def labels(description: str) -> dict[str, str]:
    """Return the global attributes that mark a file as synthetic.

    Parameters
    ----------
    description
        What the file holds, for its title.
    """
    title = f"Synthetic data from Tradewind, not the real climate: {description}"
    return {"Conventions": "CF-1.7", "title": title, **SYNTHETIC}


def _write_ncep(folder: Path, period: str, height: xr.DataArray, hours: np.ndarray) -> Path:
    # The 850 hPa level is only an offset of 500 hPa. It makes a reader select the right level.
    levels = xr.DataArray(
        np.array([850, 500], "float32"),
        dims="level",
        attrs={"standard_name": "air_pressure", "units": "millibar", "positive": "down"},
    )
    field = xr.concat([height.copy(data=height.values - 4200), height], "level")
    field = field.assign_coords(level=levels).transpose("time", "level", ...)
    field.attrs["long_name"] = "Geopotential height"
    dataset = _dataset(field, "geopotential height in the layout of NCEP", hours, _HOURS)
    return _write_netcdf4(folder / "ncep" / f"hgt.{period}.nc", dataset, "hgt", _PSL_MISSING)


def _dataset(
    field: xr.DataArray, description: str, time: np.ndarray, units: str, calendar: str | None = None
) -> xr.Dataset:
    """Return `field` as a dataset with numeric times and the attributes of a synthetic file."""
    attrs = {"standard_name": "time", "axis": "T", "units": units}
    if calendar:
        attrs["calendar"] = calendar
    dataset = field.assign_coords(time=("time", time, attrs)).to_dataset()
    return dataset.assign_attrs(labels(description))


def _write_netcdf4(path: Path, dataset: xr.Dataset, name: str, missing: np.float32) -> Path:
    steps, *others = dataset[name].shape
    encoding: dict[Any, dict[str, Any]] = {key: {"_FillValue": None} for key in dataset.variables}
    encoding[name] = {
        "_FillValue": missing,
        "missing_value": missing,
        "zlib": True,
        "complevel": 1,
        "shuffle": True,
        "chunksizes": (min(steps, 12), *others),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path, engine="netcdf4", encoding=encoding)
    return path

"""Files laid out as CMIP6, NOAA PSL and NASA GISS lay theirs out."""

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
    """Write whole years of one variable, stamped at mid-month and with time bounds."""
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
    first, last = field.time.dt.year.values[[0, -1]]
    name = f"{field.name}_{table}_{model}_{experiment}_{variant}_gn_{first:04}01-{last:04}12.nc"
    return folder / "cmip6" / model / name


def write_plain(path: Path, field: xr.DataArray, subject: str) -> Path:
    """Write one monthly variable in no provider's layout, stamped on the first of the month."""
    starts, calendar = month_bounds(field.time, _DAYS)[:, 0], field.time.dt.calendar
    dataset = _dataset(field, subject, starts, _DAYS, None if calendar == "standard" else calendar)
    return _write_netcdf4(path, dataset, str(field.name), _PSL_MISSING)


def write_ersst(folder: Path, field: xr.DataArray) -> Path:
    """Write `sst`, stamped on the first of the month."""
    field = field.rename("sst").assign_attrs(long_name="Monthly mean sea surface temperature")
    subject = "sea surface temperature in the layout of ERSSTv5"
    return write_plain(folder / "ersstv5" / "sst.mnmean.nc", field, subject)


def write_gistemp(folder: Path, anomaly: xr.DataArray) -> Path:
    """Write `tempanomaly` as gzipped NetCDF3, packed in steps of 0.01 K."""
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
    path.write_bytes(gzip.compress(content, compresslevel=1, mtime=0))
    return path


def write_ncep_monthly(folder: Path, height: xr.DataArray) -> Path:
    """Write monthly `hgt`, stamped on the first of the month."""
    return _write_ncep(folder, "mon.mean", height, month_bounds(height.time, _HOURS)[:, 0])


def write_ncep_daily(folder: Path, height: xr.DataArray) -> Path:
    """Write one year of daily `hgt`."""
    hours = (height.time.values - np.datetime64("1800-01-01")) / np.timedelta64(1, "h")
    return _write_ncep(folder, str(int(height.time.dt.year[0])), height, hours)


def labels(subject: str) -> dict[str, str]:
    """The global attributes by which a file says that it is synthetic."""
    title = f"Synthetic data from Tradewind, not the real climate: {subject}"
    return {"Conventions": "CF-1.7", "title": title, **SYNTHETIC}


def _write_ncep(folder: Path, period: str, height: xr.DataArray, hours: np.ndarray) -> Path:
    # The second level, which is only an offset of the first, makes a reader choose.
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
    field: xr.DataArray, subject: str, time: np.ndarray, units: str, calendar: str | None = None
) -> xr.Dataset:
    """`field` with a time axis of numbers, under a title that says that it is synthetic."""
    attrs = {"standard_name": "time", "axis": "T", "units": units}
    if calendar:
        attrs["calendar"] = calendar
    dataset = field.assign_coords(time=("time", time, attrs)).to_dataset()
    return dataset.assign_attrs(labels(subject))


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

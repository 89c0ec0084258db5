"""Real monthly SST of 21 CMIP6 models and of ERSSTv5, and global mean fluxes of six models.

Andreas Groth compressed the SST to EOFs, at 5 degrees from 60S to 60N, and Hege-Beate Fredriksen
computed the global means. Both are under the MIT licence; CMIP6 is CC BY 4.0 or CC0.

The files are read from the folder TRADEWIND_CMIP6_SST, by default `../shared/cmip6-sst`. Without
that folder they are downloaded to the user's cache, from fixed commits, and checked against
`cmip6_sst.sha256`.
"""

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch
import xarray as xr

CITATION = "ERSSTv5 (Huang et al. 2017), projected on CMIP6 EOFs by A. Groth"
HOST = "https://raw.githubusercontent.com"
_HISTORICAL = "andr-groth/VAE-precip-predict/1290166df3196f0119772ca9f2c1ce1f6fa18caa/data"
_SCENARIOS = "andr-groth/VAE-SSP/7a36fedc98073a77a948d992cd9681e498776796/data"
_FLUXES = "Hegebf/CMIP6-forcing/576f0882fa71b6c4dd1e100247c009a1cb84bd14"


class Run(NamedTuple):
    """One model run, by the parts of its CMIP6 file name."""

    model: str
    experiment: str
    member: str
    grid: str

    @property
    def stem(self) -> str:
        """The file name without its years and suffix."""
        return "_".join(("tos_Omon", *self))


@cache
def hashes() -> dict[str, str]:
    """Return the SHA-256 of each file, by its path within the collection."""
    lines = Path(__file__).with_suffix(".sha256").read_text(encoding="utf-8").splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def address(name: str) -> str:
    """Return the URL of a file at its pinned commit."""
    folder, file = name.split("/")
    kind = "mean" if file.startswith("mean_") else "pcs"
    if folder == "historical":
        place = f"{_HISTORICAL}/cmip6/historical/tos/{kind}"
    elif folder == "ssp":
        place = f"{_SCENARIOS}/cmip6/ssp/tos/{kind}"
    elif folder == "ersstv5":
        place = f"{_HISTORICAL}/ersst/{'mean' if kind == 'mean' else 'prj'}"
    elif file.endswith("ERF.csv"):
        place = f"{_FLUXES}/Estimates/piClim-histall_forcing"
    else:
        model, experiment = file.split("_")[:2]
        place = f"{_FLUXES}/Processed_data/Global_annual_means/{model}/{experiment}"
    return f"{HOST}/{place}/{file}"


def local_folder() -> Path:
    """Return the folder that may hold the collection. It need not exist."""
    default = Path(__file__).parents[2] / "shared" / "cmip6-sst"
    return Path(os.environ.get("TRADEWIND_CMIP6_SST", default))


def path(name: str) -> Path:
    """Return one file of the collection, such as `ssp/eofs.nc`, downloading it if need be."""
    if local_folder().is_dir():
        return local_folder() / name
    cached = Path(pooch.os_cache("tradewind")) / "cmip6-sst" / name
    return Path(pooch.retrieve(address(name), hashes()[name], cached.name, cached.parent))


def runs(model: str = "*", experiment: str = "*") -> list[Run]:
    """List the runs whose model and experiment match these shell patterns."""
    stems = (Path(name).stem for name in hashes() if "/pcs_anom_tos_" in name)
    found = (Run(*stem.split("_")[4:]) for stem in stems)
    return [r for r in found if fnmatch(r.model, model) and fnmatch(r.experiment, experiment)]


def sst(run: Run) -> xr.DataArray:
    """Rebuild a run's monthly SST (time, lat, lon) in degC."""
    folder = "historical" if run.experiment == "historical" else "ssp"
    return _rebuild(folder, run.stem, "tos", folder)


def observed_sst() -> xr.DataArray:
    """Rebuild ERSSTv5 from 1854 to March 2023, in degC. It is truncated as the models are."""
    return _rebuild("ersstv5", "ersstv5", "sst", "historical")


def _rebuild(folder: str, stem: str, variable: str, basis: str) -> xr.DataArray:
    def load(name: str) -> xr.Dataset:
        return xr.load_dataset(path(name), decode_times=False)

    eofs = load(f"{basis}/eofs.nc").tos
    normal = load(f"{folder}/mean_{stem}.nc")[variable]
    components = load(f"{folder}/pcs_anom_{stem}.nc")[variable].reset_coords(drop=True)
    coder = xr.coders.CFDatetimeCoder(use_cftime=True)
    time = xr.decode_cf(components.to_dataset(), decode_times=coder).time
    time.attrs.pop("bounds", None)
    anomaly = np.tensordot(components.values, eofs.values, 1)
    return xr.DataArray(
        anomaly + normal.values[time.dt.month.values - 1],
        {"time": time, "lat": eofs.lat, "lon": eofs.lon},
        name=variable,
        attrs={"standard_name": "sea_surface_temperature", "units": "degC"},
    )


def write_runs(folder: Path, chosen: Iterable[Run]) -> str:
    """Write runs under CMIP6's file names, and return the pattern for the setting `cmip6.files`."""
    folder.mkdir(parents=True, exist_ok=True)
    for run in chosen:
        if not any(folder.glob(f"{run.stem}_*.nc")):
            field = sst(run)
            months = "-".join(field.time[[0, -1]].dt.strftime("%Y%m").values)
            _save(field, folder / f"{run.stem}_{months}.nc")
    return str(folder / "tos_*.nc")


def write_observed(folder: Path) -> dict[str, str]:
    """Write ERSSTv5, and return its entry for the setting `sources`."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (file := folder / "ersstv5.nc").exists():
        _save(observed_sst(), file)
    return {"files": str(file), "citation": CITATION}


def _save(field: xr.DataArray, file: Path) -> None:
    """Write atomically, so that a kept folder never holds half a file."""
    field.to_netcdf(draft := file.with_suffix(".part"))
    draft.rename(file)

"""The programs that the reader is compared with: CDO and xESMF, from conda-forge."""

import os
import shutil
import subprocess
from pathlib import Path

_PREFIX = Path(os.environ.get("TRADEWIND_PEERS", Path(__file__).parents[1] / ".peers"))
_PACKAGES = ("cdo=2.5", "xesmf", "netcdf4", "dask-core", "zarr", "fsspec", "aiohttp")


def program(name: str) -> Path:
    """The path of `cdo`, or of the `python` that has xESMF. They are installed on first use."""
    if not (path := _PREFIX / "bin" / name).exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if not conda:
            raise SystemExit(
                "this benchmark needs CDO and xESMF. Install micromamba, or set TRADEWIND_PEERS "
                f"to a conda environment with {', '.join(_PACKAGES)}."
            )
        channel = ("--override-channels", "--channel", "conda-forge")
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(_PREFIX), *channel]
        subprocess.run([*command, *_PACKAGES], check=True, stdout=subprocess.DEVNULL)
    return path


def cdo(*words: str | Path) -> str:
    """Run CDO quietly, and return what it prints."""
    command = [program("cdo"), "-s", "-w", *words]
    done = subprocess.run(command, capture_output=True, text=True)  # HDF5 prints harmless errors
    if done.returncode:
        raise SystemExit(f"cdo failed: {done.stderr}")
    return done.stdout


def cdo_version() -> str:
    """Such as "CDO 2.5.0"."""
    return "CDO " + cdo("--version").partition("version ")[2].split()[0]

"""The code, libraries and device that a job ran with, for its manifest."""

import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "xarray", "zarr", "torch", "numba"),
    *("shap", "keras", "earth2studio"),
)


def describe(uses_gpu: bool) -> dict[str, str]:
    """Return the `commit`, the `device`, and the versions of Python and the numerical libraries.

    Parameters
    ----------
    uses_gpu
        Whether the job that has just run would take a GPU if it found one.
    """
    torch = sys.modules.get("torch")  # a job that did not import it used no GPU
    on_gpu = uses_gpu and torch and torch.cuda.is_initialized()
    device = torch.cuda.get_device_name() if torch and on_gpu else f"cpu ({platform.machine()})"
    return {"commit": commit(), "device": device, **_versions()}


@cache
def commit() -> str:
    """Return Tradewind's git commit, with "-dirty" if files were edited, or else "unknown"."""
    if (built := _PACKAGE / "commit.txt").exists():  # hatch_build.py puts it in a wheel
        return built.read_text(encoding="ascii")
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    if (clone := _PACKAGE.parents[1]).joinpath(".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                command, cwd=clone, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return "unknown"


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found

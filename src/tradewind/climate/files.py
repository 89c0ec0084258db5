"""Opening NetCDF 3 and 4, gzip and Zarr at any fsspec URL, lazily and with times undecoded."""

import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import fsspec
import xarray as xr
from fsspec.implementations.local import LocalFileSystem

from tradewind import limits
from tradewind.errors import TradewindError, about, place_in_user_code
from tradewind.redaction import conceal, redact
from tradewind.urls import file_name, filesystem

_AS_STORED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
_OPEN_FILES = 2
"""How many files stay open; xarray reopens others. Each open HDF5 file caches up to 64 MB."""


def is_zarr(url: str) -> bool:
    """Tell whether an address is taken for a Zarr store, without opening it.

    Parameters
    ----------
    url
        A path or URL. It is Zarr if it is a local folder, or ends in `.zarr` or a slash.
    """
    return redact(url).lower().endswith((".zarr", "/")) or Path(url).is_dir()


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn the errors of reading a file into a `TradewindError` that names it.

    Parameters
    ----------
    label
        The file's name, without credentials.
    """
    try:
        with about(label):
            yield
    except FileNotFoundError as error:
        if Path(label).is_dir():
            raise TradewindError(
                f"{label}: is a folder, not a Zarr store. Use a pattern, such as '{label}/*.nc'."
            ) from error
        raise TradewindError(f"{label}: not found, or not a dataset. Check the path.") from error
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        cause = conceal(str(error))
        if place := place_in_user_code(error):
            cause += f"; at {place}"
        raise TradewindError(
            f"{label}: cannot be read ({cause}). If it is truncated or damaged, download it again."
        ) from error


@contextmanager
def local_copy(url: str) -> Iterator[str]:
    """Yield a local path to a file's uncompressed bytes.

    Parameters
    ----------
    url
        A path or URL. A remote or compressed file is copied to a temporary folder, which is deleted
        on exit. Any other is used where it is.
    """
    compression = fsspec.utils.infer_compression(file_name(url))
    file = fsspec.core.OpenFile(*filesystem(url), compression=compression)
    if isinstance(file.fs, LocalFileSystem) and not compression:
        yield file.path
        return
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        if not isinstance(file.fs, LocalFileSystem):
            file.fs.get_file(file.path, f"{folder}/fetched")
            file = fsspec.core.OpenFile(*filesystem(f"{folder}/fetched"), compression=compression)
        if compression == "zip" and len(zipfile.ZipFile(file.path).namelist()) > 1:
            raise TradewindError("is an archive of several files. Unpack it and name them.")
        if compression:
            with file as packed, Path(folder, "unpacked").open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        yield f"{folder}/unpacked" if compression else file.path


@contextmanager
def open_dataset(url: str) -> Iterator[xr.Dataset]:
    """Open one file or store lazily, and close it on exit.

    Times stay undecoded. Values are unpacked and masked when they are read.

    Parameters
    ----------
    url
        The path or URL of a NetCDF file, which may be compressed, or of a Zarr store.
    """
    with ExitStack() as stack:
        stack.enter_context(xr.set_options(file_cache_maxsize=_OPEN_FILES))
        path = url if is_zarr(url) else stack.enter_context(local_copy(url))
        engine = "zarr" if is_zarr(url) else _netcdf_engine(path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "variable .* has multiple fill values")
            warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated")
            dataset = open_lazily(path, engine=engine)
        yield stack.enter_context(dataset)


def open_lazily(source: Any, **options: Any) -> xr.Dataset:
    """Open a dataset with times undecoded, checking each axis's length before it is read.

    Parameters
    ----------
    source
        Anything that `xr.open_dataset` accepts.
    **options
        Passed to `xr.open_dataset`.
    """
    # Building an index reads the axis, and a corrupt header may state an enormous length.
    dataset = xr.open_dataset(source, create_default_indexes=False, **_AS_STORED, **options)
    axes = {name: c.variable for name, c in dataset.coords.items() if c.dims == (name,)}
    for name, axis in axes.items():
        limits.AXIS.check(axis.size, f"'{name}' of {axis.size:,}", "Check the file's header.")
    indexed = dataset.assign_coords(xr.Coordinates(axes))
    indexed.set_close(dataset.close)
    return indexed


def _netcdf_engine(path: str) -> str:
    with Path(path).open("rb") as file:
        start = file.read(20)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        return "scipy"  # the C library reads the lost end of a truncated classic file as zeros
    if start.startswith((b"\x89HDF", b"CDF\x05")):
        return "netcdf4"
    raise TradewindError(
        f"is not NetCDF or Zarr: it starts with {start.decode('ascii', 'replace')!r}. "
        "If it is an error page or a failed download, fetch it again."
    )

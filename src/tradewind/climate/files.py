"""Opening NetCDF 3 and 4, gzip, zip and Zarr at any fsspec URL, lazily and with times undecoded."""

import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import fsspec
import xarray as xr
from fsspec.implementations.local import LocalFileSystem

from tradewind import limits
from tradewind.climate import chunks, tables
from tradewind.errors import TradewindError, about, place_in_user_code
from tradewind.redaction import conceal, redact
from tradewind.urls import file_name, filesystem

T = TypeVar("T")

_NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_PACKED = {b"PK\x03\x04": "zip", b"\x1f\x8b\x08": "gzip"}
IN_PLACE = "#mode=bytes"
"""After an HTTP address, it makes the NetCDF library request only the bytes that it needs."""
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

    Raises
    ------
    TradewindError
        If it is an archive of several data files.
    """
    with _local_copies(url) as paths:
        yield _only(paths)


def _only(found: dict[str, T]) -> T:
    if len(found) > 1:
        raise TradewindError("is an archive of several files. Unpack it and name them.")
    return next(iter(found.values()))


@contextmanager
def _local_copies(url: str) -> Iterator[dict[str, str]]:
    """Yield the path of each file in an archive by its name, or else the one path under ""."""
    fs, path = filesystem(url)
    with ExitStack() as stack:

        def temporary() -> str:
            return stack.enter_context(tempfile.TemporaryDirectory(prefix="tradewind-")) + "/file"

        def unpack(packed: IO[bytes]) -> str:
            with packed, Path(target := temporary()).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            return target

        if not isinstance(fs, LocalFileSystem):
            fs.get_file(path, path := temporary())
        # The CDS sends a zip archive under whatever name was asked for, such as download.nc.
        start = _start(path)
        compression = next(
            (kind for magic, kind in _PACKED.items() if start.startswith(magic)), None
        )
        if not start.startswith(_NETCDF):
            compression = compression or fsspec.utils.infer_compression(file_name(url))
        if compression == "zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [name for name in archive.namelist() if not name.endswith("/")]
            # Archives also hold licences, provenance and previews.
            fields = [name for name in names if archive.open(name).read(4) in _NETCDF]
            if not names:
                raise TradewindError("is an empty archive. Fetch it again.")
            yield {
                name: unpack(archive.open(name))
                for name in sorted(fields or [_only({n: n for n in names})])
            }
        elif compression:
            yield {
                "": unpack(fsspec.core.OpenFile(*filesystem(path), compression=compression).open())
            }
        else:
            yield {"": path}


@contextmanager
def open_dataset(url: str) -> Iterator[xr.Dataset]:
    """Open one file or store lazily, and close it on exit.

    Times stay undecoded. Values are unpacked and masked when they are read.

    Parameters
    ----------
    url
        The path or URL of a NetCDF file, which may be compressed, or of a Zarr store.
    """
    with open_datasets(url) as datasets:
        yield _only(datasets)


@contextmanager
def open_datasets(url: str) -> Iterator[dict[str, xr.Dataset]]:
    """Open all that an address holds, as `open_dataset` does, and yield it by name.

    Parameters
    ----------
    url
        The path or URL of a file or a store. Only an archive holds several datasets.
    """
    with ExitStack() as stack:
        stack.enter_context(xr.set_options(file_cache_maxsize=_OPEN_FILES))
        if url.endswith(IN_PLACE):
            yield {"": stack.enter_context(open_lazily(url, engine="netcdf4"))}
            return
        paths = {"": url} if is_zarr(url) else stack.enter_context(_local_copies(url))
        datasets = {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "variable .* has multiple fill values")
            warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated")
            for name, path in paths.items():
                if not is_zarr(url) and tables.is_table(name or url, path):
                    datasets[name] = tables.open_table(path)
                    continue
                engine = "zarr" if is_zarr(url) else _netcdf_engine(path)
                datasets[name] = stack.enter_context(open_lazily(path, engine=engine))
        yield datasets


def open_lazily(
    source: Any, prepare: Callable[[xr.Dataset], None] | None = None, **options: Any
) -> xr.Dataset:
    """Open a dataset with times undecoded, checking each axis's length before it is read.

    Parameters
    ----------
    source
        Anything that `xr.open_dataset` accepts.
    prepare
        Changes the dataset in place before its values are unpacked and masked.
    **options
        Passed to `xr.open_dataset`.
    """
    # Building an index reads the axis, and a corrupt header may state an enormous length.
    raw = xr.open_dataset(
        source, create_default_indexes=False, decode_cf=False, cache=False, **options
    )
    for name, axis in raw.coords.items():
        if axis.dims == (name,):
            limits.AXIS.check(axis.size, f"'{name}' of {axis.size:,}", "Check the file's header.")
    if options.get("engine") == "netcdf4" and not str(source).endswith(IN_PLACE):
        chunks.accelerate(raw, source)
    if prepare:
        prepare(raw)
    return xr.decode_cf(raw, decode_times=False, decode_timedelta=False)


def is_netcdf(url: str) -> bool:
    """Tell from its first bytes whether a file is NetCDF, whatever its name.

    Parameters
    ----------
    url
        A path or URL.
    """
    fs, path = filesystem(url)
    return bool(fs.cat_file(path, 0, 4).startswith(_NETCDF))


def _start(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(20)


def _netcdf_engine(path: str) -> str:
    start = _start(path)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        return "scipy"  # the C library reads the lost end of a truncated classic file as zeros
    if start.startswith(_NETCDF):
        return "netcdf4"
    if start.startswith(b"GRIB"):
        raise TradewindError("is GRIB. Convert it first, as with `cdo -f nc4 copy IN OUT.nc`.")
    raise TradewindError(
        f"is not NetCDF or Zarr: it starts with {start.decode('ascii', 'replace')!r}. "
        "If it is an error page or a failed download, fetch it again."
    )

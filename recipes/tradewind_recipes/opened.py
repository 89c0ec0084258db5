"""Staging a dataset that a user's pipeline has already opened, and perhaps changed.

It is not written to a file again, since its old packing and time units may no longer fit its
values. The reader's header is kept, and the values are copied as plain float32.
"""

import hashlib
import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import reading
from tradewind.climate.grids import Part
from tradewind.climate.time_units import Instants
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.urls import filesystem
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import NETCDF_LOCK, StagedFile, move_to_scratch, select_variable

_BLOCK_CELLS = 4_000_000
_VALUE = np.dtype("<f4")


def origin(dataset: xr.Dataset) -> str | None:
    """Return the address that a dataset was opened from, without secrets, if xarray kept it.

    Parameters
    ----------
    dataset
        The opened file.
    """
    parts: list[xr.Dataset | xr.Variable] = [dataset, *dataset.variables.values()]
    for source in (str(part.encoding["source"]) for part in parts if "source" in part.encoding):
        if remote := re.fullmatch(r"<File-like object \w+, (.*)>", source):  # one of fsspec's
            return redact(remote[1])
        # A temporary copy is gone by now, and has another name at each run.
        if "://" in source or Path(source).exists():
            return redact(source)
    return None


def stage(dataset: xr.Dataset, label: str, recipe: Recipe, scratch: str) -> StagedFile:
    """Check a dataset's field and copy it to `scratch`, a block of time steps at a time.

    Parameters
    ----------
    dataset
        The opened file, with times decoded or not.
    label
        Its name in messages and in the manifest.
    recipe
        The recipe that chooses the field.
    scratch
        The URL of a folder that all workers can reach.
    """
    sha256 = hashlib.sha256()
    notes: set[str] = set()
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        with reading(label), NETCDF_LOCK, (path := Path(folder, "values")).open("wb") as file:
            variable = select_variable(dataset, label, recipe)
            header = replace(variable.header, zarr=False)  # its values are copied
            size = math.prod(_shape(header))
            copied = np.zeros(header.time_axis.months.size, bool)
            for steps, values, corrected in _blocks(variable, recipe, _BLOCK_CELLS // size or 1):
                copied[steps], notes = True, notes | corrected
                for step, one in zip(steps, values.astype(_VALUE, copy=False), strict=True):
                    file.seek(int(step) * size * _VALUE.itemsize)
                    file.write(data := one.tobytes())
                    sha256.update(data)
        kept = move_to_scratch(str(path), scratch)
    digest, made = sha256.hexdigest(), tuple(sorted(notes))
    return _StagedValues(label, None, digest, kept, header=header, corrections=made, copied=copied)


def _blocks(
    variable: FileVariable, recipe: Recipe, length: int
) -> Iterator[tuple[np.ndarray, np.ndarray, set[str]]]:
    """Yield the positions, values and corrections of the steps that may lie in the wanted years."""
    time = variable.header.time_axis
    dates = Instants(time.months, time.seconds, time.calendar).names()
    inside, just_after = (
        np.array([recipe.wants((month - back) // 12) for month in time.months]) for back in (0, 1)
    )
    wanted = np.flatnonzero(inside)
    for start in range(0, wanted.size, length):
        steps = wanted[start : start + length]
        yield steps, *variable.read(steps, dates[steps])
    # Only the whole record will tell whether these are means that are stamped at their end.
    for steps in np.flatnonzero(just_after & ~inside)[:, None]:
        with suppress(TradewindError):
            yield steps, *variable.read(steps, dates[steps])


def _shape(header: Header) -> tuple[int, ...]:
    """Return the shape of one time step."""
    levels = () if header.vertical is None else header.vertical.shape
    return (*levels, *(header.grid.shape if header.grid else ()))


@dataclass(frozen=True, kw_only=True)
class _StagedValues(StagedFile):
    """A copy that `stage` made. It serves as its own `FileVariable`."""

    copied: np.ndarray
    """Whether it holds each of the file's time steps."""

    @contextmanager
    def open(self, recipe: Recipe) -> Iterator[tuple[Any, xr.Dataset]]:
        yield self, xr.Dataset()

    def read(
        self, steps: np.ndarray, dates: np.ndarray, part: Part | None = None
    ) -> tuple[np.ndarray, set[str]]:
        assert self.header
        if (absent := ~self.copied[steps]).any():
            raise TradewindError(
                f"the step of {str(dates[absent][0])[:10]} has no valid data. Change `years`."
            )
        (fs, path), shape = filesystem(self.path), _shape(self.header)
        first, size = int(steps.min()), math.prod(shape) * _VALUE.itemsize
        data = fs.cat_file(path, start=first * size, end=(int(steps.max()) + 1) * size)
        values = np.frombuffer(data, _VALUE).reshape(-1, *shape)[steps - first]
        for axis, kept in enumerate(part or (), -len(part or ())):
            values = values.take(kept, axis)
        return values, set()

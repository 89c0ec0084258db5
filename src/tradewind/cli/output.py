"""Putting a command's result in place without ever losing what was there."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click
import xarray as xr
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError, explain
from tradewind.store.root import Root
from tradewind.urls import expand, redact

MARK = "tradewind_command"
"""The global attribute of a command's output, which alone may be replaced."""


@contextmanager
def replacing(output: str, inputs: Sequence[str]) -> Iterator[str]:
    """Yield a draft's URL, and move the draft to `output` once it is whole."""
    fs, path = url_to_fs(output, use_listings_cache=False)
    path = path.rstrip("/")
    if any(url_to_fs(url)[1].rstrip("/") == path for url in expand(inputs)):
        raise TradewindError(f"{redact(output)} is also an input. Choose another output.")
    occupied = fs.exists(path) and (fs.isfile(path) or bool(fs.ls(path)))
    if occupied and (
        fs.isfile(path) or MARK not in json.loads(Root(output).read(".zattrs") or "{}")
    ):
        raise TradewindError(
            f"{redact(output)} exists and is not the output of a Tradewind command. "
            "Remove it, or choose another name."
        )
    if path.lower().endswith((".nc", ".nc4", ".csv")):
        raise TradewindError(
            f"{redact(output)}: outputs are Zarr. End the name in .zarr; "
            "xarray's to_netcdf can convert the result."
        )
    draft = f"{path}.{uuid.uuid4().hex[:8]}.draft"
    local = isinstance(fs, LocalFileSystem)
    try:
        yield draft if local else fs.unstrip_protocol(draft)
        if fs.exists(path):
            fs.rm(path, recursive=True)
        if local:
            fs.mv(draft, path)
        else:
            objects = fs.find(draft)
            fs.copy(objects, [path + name.removeprefix(draft) for name in objects])
        click.echo(f"Wrote {redact(output)}", err=True)
    finally:
        if fs.exists(draft):
            fs.rm(draft, recursive=True)


def draw(result: xr.Dataset, path: str | None) -> None:
    """Carry out `--plot`, once the result is in place."""
    if path is None:
        return
    from tradewind.report.plots import plot

    try:
        plot(result, path)
    except Exception as error:
        raise TradewindError(
            f"{redact(path)} could not be drawn ({explain(error)}). The result itself is whole."
        ) from error

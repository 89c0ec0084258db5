"""`tradewind blocking`."""

from typing import TYPE_CHECKING, Any

import click

from tradewind.cli_support import options

if TYPE_CHECKING:
    import xarray as xr

    from tradewind.store.outputs import Draft

_CHUNK_CELLS = 2_000_000
_CHUNKS_AT_ONCE = 10
"""The number of chunks that are uploaded to a bucket together."""


def _csv_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name and not name.lower().endswith(".csv"):
        raise click.BadParameter(f"{name} does not end in .csv. Choose a name that does.")
    return name


@click.command()
@options.files
@options.variable
@click.option("--anomaly", is_flag=True, help="The files hold anomalies: track them as they are.")
@click.option(
    "--threshold",
    type=float,
    metavar="M",
    help="Smallest blocked anomaly. By default each hemisphere's winter 90th percentile.",
)
@click.option(
    "--overlap",
    default=0.5,
    show_default=True,
    metavar="F",
    help="Drop a contour that the day before or after overlaps by less than this fraction.",
)
@click.option(
    "--persistence", default=5, show_default=True, metavar="DAYS", help="The shortest event."
)
@click.option(
    "--season",
    metavar="DJF",
    help="Initials of months, or winter, spring, summer or autumn for each hemisphere's own. "
    "By default all days.",
)
@click.option("--level", default=500.0, metavar="HPA", help="The pressure level. By default 500.")
@click.option(
    "--climatology",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Years of a fixed climatology. By default it follows the slow change.",
)
@click.option("--csv", metavar="FILE", callback=_csv_name, help="Also write the event table here.")
@options.output
@options.plot
def blocking(
    files: tuple[str, ...], output: str, csv: str | None, plot: str | None, **settings: Any
) -> None:
    """Track blocks in daily or sub-daily geopotential height.

    Writes event_id(time, lat, lon), frequency(lat, lon) and the table of events.
    """
    from tradewind.cli_support.output import draw, replacing
    from tradewind.diagnostics.blocking import api
    from tradewind.progress import log, working
    from tradewind.urls import write_file

    with replacing(output, files) as draft, working("blocking") as report:
        result = api.blocking(files, progress=report, **settings)
        _write(result, draft)
    if csv:
        write_file(csv, api.blocking_events(result).round(2).to_csv().encode())
    if result.attrs["notes"]:
        log.warning("Note: %s.", result.attrs["notes"])
    log.warning(
        "%s: %d event(s) of at least %.1f m in %d days.",
        *(result.attrs["title"], result.event.size, result.threshold, result.time.size),
    )
    draw(result, plot)


def _write(result: "xr.Dataset", draft: "Draft") -> None:
    """Write the result, computing `event_id` a few chunks at a time to save memory."""
    import numpy as np
    from numcodecs import Blosc

    from tradewind.store import zarrs
    from tradewind.store.outputs import MARK, STORE

    maps, codec = result.event_id.variable, Blosc("lz4", 3, Blosc.NOSHUFFLE)
    days = min(max(_CHUNK_CELLS // result.frequency.size, 1), len(maps))
    for first in range(0, len(maps), _CHUNKS_AT_ONCE * days):
        chunks = {}
        for start in range(first, min(first + _CHUNKS_AT_ONCE * days, len(maps)), days):
            values = np.ascontiguousarray(maps[start : start + days].values)
            # Zarr stores the last chunk at full size, even where the array ends within it.
            if short := days - len(values):
                values = np.pad(values, [(0, short), (0, 0), (0, 0)])
            chunks[f"event_id/{start // days}.0.0"] = codec.encode(values)
        draft.put_all(STORE, chunks)
    shape = {str(dim): size for dim, size in maps.sizes.items()} | {"time": days}
    attrs, rest = result.attrs | {MARK: "blocking"}, result.drop_vars("event_id")
    draft.put_all(STORE, zarrs.frame("event_id", rest, shape, codec, maps.attrs, attrs, maps.dtype))


COMMANDS = [blocking]

"""`tradewind blocking`."""

import os
from typing import TYPE_CHECKING, Any

import click

from tradewind.cli_support import options

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from tradewind.store.outputs import Draft

_CHUNK_CELLS = 2_000_000
_CHUNKS_AT_ONCE = 32
"""The number of chunks that are uploaded to a bucket together."""


def _csv_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name and not name.lower().endswith(".csv"):
        raise click.BadParameter(f"{name} does not end in .csv. Choose a name that does.")
    return name


@click.command()
@options.files
@options.variable
@options.select
@options.stamps
@click.option("--anomaly", is_flag=True, help="The files hold anomalies: track them as they are.")
@click.option(
    "--threshold",
    type=float,
    metavar="M",
    help="The smallest anomaly of a blocked cell, in m, for both hemispheres. By default each "
    "hemisphere's 90th percentile of winter anomalies.",
)
@click.option(
    "--overlap",
    default=0.5,
    show_default=True,
    metavar="F",
    help="Drop a contour if the day before or after covers some of it, but under this fraction.",
)
@click.option(
    "--persistence", default=5, show_default=True, metavar="DAYS", help="The shortest event."
)
@click.option(
    "--season",
    metavar="DJF",
    help="Initials of months, or winter, spring, summer or autumn for each hemisphere's own. "
    "All days are tracked, and then cut to the complete seasons. By default all days count.",
)
@click.option("--level", default=500.0, metavar="HPA", help="The pressure level. By default 500.")
@click.option(
    "--climatology",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="The years of a fixed climatology, such as the pacemaker paper's 1980 2009. By default "
    "the climatology follows the slow change of the climate.",
)
@click.option("--csv", metavar="FILE", callback=_csv_name, help="Also write the event table here.")
@options.output
@options.plot
def blocking(
    files: tuple[str, ...], output: str | None, csv: str | None, plot: str | None, **settings: Any
) -> None:
    """Track blocks in daily or sub-daily geopotential height.

    Gives event_id(time, lat, lon), frequency(lat, lon) and the table of events. A CSV output holds
    only the table. Without an output, the events, thresholds and mean frequencies are printed.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.diagnostics.blocking import api
    from tradewind.progress import log, working
    from tradewind.urls import write_file

    with replacing(output, files) as draft:
        with working("blocking") as report:
            result = api.blocking(files, progress=report, **settings)
        if draft is None:
            write(draft, result, "blocking", text=_as_text(result))
        elif draft.format == "zarr":
            _write_zarr(result, draft)
        else:
            write(draft, result, "blocking", _table(result))
    if csv:
        write_file(csv, _table(result).to_csv(index=False).encode())
    if result.attrs["notes"]:
        log.warning("Note: %s.", result.attrs["notes"])
    log.warning(
        "%s: %d event(s) of at least %.1f m in %d days.",
        *(result.title, result.event.size, result.hemisphere_threshold.min(), result.time.size),
    )
    draw(result, plot)


def _table(result: "xr.Dataset") -> "pd.DataFrame":
    from tradewind.diagnostics.blocking.api import blocking_events

    return blocking_events(result).round(2).reset_index()


def _as_text(result: "xr.Dataset") -> str:
    """Return the events without their tracks, and then the thresholds and mean frequencies."""
    from tradewind.cli_support.tables import as_text

    parts = [as_text(result, _table(result).drop(columns="track"))]
    for names in (["hemisphere_threshold", "hemisphere_frequency"], ["sector_frequency"]):
        table = result[names].to_dataframe()
        table.columns = [f"{name.split('_')[1]} ({result[name].units})" for name in names]
        parts.append(table.reset_index().to_string(index=False, float_format="{:.2f}".format))
    return "\n\n".join([*parts, f"Frequencies are means at 50-80 degrees, for {result.season}."])


def _write_zarr(result: "xr.Dataset", draft: "Draft") -> None:
    """Write the result, computing `event_id` a few chunks at a time to save memory."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    from numcodecs import Blosc

    from tradewind.store.outputs import MARK, STORE

    maps, codec = result.event_id.variable, Blosc("lz4", 3, Blosc.NOSHUFFLE)
    *members, total, rows, columns = maps.shape
    days = min(max(_CHUNK_CELLS // (rows * columns), 1), total)
    shape = dict(zip(map(str, maps.dims), (*[1] * len(members), days, rows, columns), strict=True))

    def all_but_the_maps() -> dict[str, bytes]:
        from tradewind.store import zarrs

        attrs, rest = result.attrs | {MARK: "blocking"}, result.drop_vars("event_id")
        return zarrs.frame("event_id", rest, shape, codec, maps.attrs, attrs, maps.dtype)

    def chunk(index: tuple[int, ...]) -> bytes:
        values = maps[*index[:-1], index[-1] * days : (index[-1] + 1) * days].values
        # Zarr stores the last chunk at full size, even where the array ends within it.
        if short := days - len(values):
            values = np.pad(values, [(0, short), (0, 0), (0, 0)])
        return bytes(codec.encode(np.ascontiguousarray(values)))

    indices = list(np.ndindex(*members, -(-total // days)))
    # Importing Zarr takes as long as compressing ten years of maps, so the two run side by side.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8) + 1) as pool:
        frame = pool.submit(all_but_the_maps)
        for first in range(0, len(indices), _CHUNKS_AT_ONCE):
            batch = indices[first : first + _CHUNKS_AT_ONCE]
            names = ("event_id/" + ".".join(map(str, (*index, 0, 0))) for index in batch)
            draft.put_all(STORE, dict(zip(names, pool.map(chunk, batch), strict=True)))
        draft.put_all(STORE, frame.result())


COMMANDS = [blocking]

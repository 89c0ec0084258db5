"""`tradewind blocking`."""

from typing import TYPE_CHECKING, Any

import click

from tradewind.cli import options

if TYPE_CHECKING:
    import xarray as xr

_CHUNK_CELLS = 2_000_000
_CHUNKS_AT_ONCE = 10
"""As many as Zarr sends to a bucket together."""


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
    help="The least anomaly. By default the 90th percentile of winter days at 50-80 degrees.",
)
@click.option(
    "--overlap",
    default=0.5,
    show_default=True,
    metavar="F",
    help="The least share of a contour that the day before or after may cover.",
)
@click.option(
    "--persistence", default=5, show_default=True, metavar="DAYS", help="The shortest event."
)
@click.option("--season", metavar="DJF", help="Initials of months. By default all days.")
@click.option(
    "--level", default=500.0, metavar="HPA", help="Which of several levels. By default 500."
)
@click.option(
    "--climatology",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Its years. By default 1980-2009, or all if the record lacks some.",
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
    import fsspec

    from tradewind.api import blocking as api
    from tradewind.cli.output import MARK, draw, replacing
    from tradewind.progress import log, working

    with replacing(output, files) as draft, working("blocking") as report:
        result = api.blocking(files, progress=report, **settings)
        _write(result.assign_attrs({MARK: "blocking"}), draft)
    if csv:
        with fsspec.open(csv, "w", encoding="utf-8", newline="") as file:
            api.blocking_events(result).round(2).to_csv(file)
    if result.attrs["notes"]:
        log.warning("Note: %s.", result.attrs["notes"])
    log.warning(
        "%s: %d event(s) of at least %.1f m in %d days.",
        *(result.attrs["title"], result.event.size, result.threshold, result.time.size),
    )
    draw(result, plot)


def _write(result: "xr.Dataset", url: str) -> None:
    """Write `event_id` a chunk at a time. It has no fill value, or xarray would mask its zeros."""
    import zarr
    from numcodecs import Blosc

    from tradewind.store import zarrs

    maps = result.event_id.variable
    zarrs.write(result.drop_vars("event_id"), url)
    chunk = min(max(_CHUNK_CELLS // result.frequency.size, 1), len(maps))
    array = zarr.create_array(
        url,
        name="event_id",
        shape=maps.shape,
        chunks=(chunk, *maps.shape[1:]),
        dtype=maps.dtype,
        fill_value=None,
        compressors=Blosc("lz4", 3, Blosc.NOSHUFFLE),
        attributes={"_ARRAY_DIMENSIONS": list(map(str, maps.dims))},
        zarr_format=2,
        config={"write_empty_chunks": True},
    )
    batch = _CHUNKS_AT_ONCE * chunk
    for start in range(0, len(maps), batch):
        array[start : start + batch] = maps[start : start + batch].values
    zarrs.finish_field(url, "event_id", maps.attrs, result.attrs)

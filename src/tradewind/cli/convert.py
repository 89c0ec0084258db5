"""`tradewind convert`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import click

from tradewind.cli_support import options


@click.command()
@options.files
@options.variable
@click.option(
    "--grid",
    type=click.Choice(["pacific", "global"], case_sensitive=False),
    help="Regrid to the 50 x 165 Pacific or the 64 x 128 global grid.",
)
@click.option("--level", type=float, metavar="HPA", help="Keep one pressure level.")
@options.output
@options.plot
def convert(
    files: tuple[str, ...],
    variable: str | None,
    grid: Literal["pacific", "global"] | None,
    level: float | None,
    output: str,
    plot: str | None,
) -> None:
    """Turn gridded NetCDF, gzip or Zarr FILES into one canonical Zarr store."""
    from tradewind.cli_support.output import draw, replacing
    from tradewind.climate.grids import Grid
    from tradewind.climate.reader import open_record
    from tradewind.climate.record import as_attribute, corrections
    from tradewind.errors import about
    from tradewind.progress import log, working
    from tradewind.store.fields import FieldWriter
    from tradewind.store.metadata import global_attributes
    from tradewind.store.outputs import MARK, STORE
    from tradewind.store.strict_zarr import IN_SECONDS, open_strict
    from tradewind.store.zarrs import split

    select = {"level": level} if level else None
    with (
        replacing(output, files) as draft,
        open_record(files, variable, grid, select) as record,
        working("convert") as report,
        ThreadPoolExecutor(1) as thread,
    ):
        if not draft or draft.format != "zarr":
            raise click.UsageError("Give -o OUT.zarr.")
        chunks, notes = record.slices(), set()
        writer = FieldWriter(draft, STORE, chunks[0].stop)
        writing = None
        for done, steps in enumerate(chunks, 1):
            block = record.read(steps)
            with about(record.label):
                Grid.of(block)
            if writing:  # a chunk is compressed and stored while the next is read
                writing.result()
            writing = thread.submit(writer.write, block, steps.start)
            notes |= corrections([block.attrs])
            report(done, len(chunks))
        assert writing
        writing.result()
        attrs = record.attrs | as_attribute(notes)
        title = global_attributes(str(block.name), "synthetic" in attrs) | {MARK: "convert"}
        writer.finish(block, record.timeline.time, attrs, title)
    if notes:
        log.warning("Note: %s.", attrs["corrections"])
    if plot:
        draw(open_strict(*split(output), decode_times=IN_SECONDS), plot)

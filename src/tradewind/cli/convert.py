"""`tradewind convert`."""

from typing import Literal

import click

from tradewind.cli import options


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
    from tradewind.cli.output import MARK, draw, replacing
    from tradewind.climate.files import reading
    from tradewind.climate.grids import Grid
    from tradewind.climate.reader import open_record
    from tradewind.climate.record import corrections
    from tradewind.progress import log, working
    from tradewind.store import zarrs
    from tradewind.store.metadata import global_attributes

    select = {"level": level} if level else None
    with (
        replacing(output, files) as draft,
        open_record(files, variable, grid, select) as record,
        working("convert") as report,
    ):
        chunks, notes = record.slices(), []
        for done, steps in enumerate(chunks, 1):
            block = record.read(steps)
            if done == 1:
                with reading(record.headers[0].label):
                    Grid.of(block)
                zarrs.create_field(draft, block, record.timeline.time, steps.stop)
            zarrs.write_steps(draft, block, steps)
            notes.append(block.attrs)
            report(done, len(chunks))
        attrs = record.attrs | corrections(notes)
        about = global_attributes(str(block.name), "synthetic" in attrs) | {MARK: "convert"}
        zarrs.finish_field(draft, str(block.name), attrs, about)
    if "corrections" in attrs:
        log.warning("Note: %s.", attrs["corrections"])
    if plot:
        with zarrs.open_store(output) as written:
            draw(written, plot)

"""`tradewind convert`."""

from typing import Literal

import click

from tradewind.cli_support import options


@click.command()
@options.files
@options.variable
@click.option(
    "--grid",
    type=click.Choice(["pacific", "global", "mean"], case_sensitive=False),
    help="Regrid to the 50 x 165 Pacific or the 64 x 128 global grid, or take the global mean.",
)
@click.option("--level", type=float, metavar="HPA", help="Keep one pressure level.")
@options.select
@options.stamps
@options.output
@options.plot
def convert(
    files: tuple[str, ...],
    variable: str | None,
    grid: Literal["pacific", "global", "mean"] | None,
    level: float | None,
    select: dict[str, float | str] | None,
    stamps: Literal["start", "end"] | None,
    output: str | None,
    plot: str | None,
) -> None:
    """Turn NetCDF, gzip or Zarr FILES into one Zarr store or NetCDF file.

    The result has Tradewind's standard dates, coordinates and units. Without -o, the command checks
    every value and prints a summary.
    """
    from tradewind.cli_support import conversion
    from tradewind.cli_support.output import draw, replacing

    if level:
        if (select or {}).get("level", level) != level:
            raise click.UsageError("--level and --select name different levels. Give one of them.")
        select = {**(select or {}), "level": level}
    with replacing(output, files) as draft:
        result = conversion.write_converted(draft, files, variable, grid, select, stamps)
    draw(result, plot)

"""The `tradewind feedback` commands."""

from typing import Literal

import click

from tradewind.cli_support import options


@click.group()
def feedback() -> None:
    """Estimate the radiative feedback of your own temperature files."""


@feedback.command()
@options.files
@options.variable
@click.option("--root", required=True, metavar="URL", help="A root with a feedback release.")
@options.release
@click.option(
    "--hold",
    multiple=True,
    metavar="REGION",
    help="Keep a region at its reference mean: northeast-pacific, southeast-pacific, warm-pool, "
    "nino3, nino4, southern-ocean, ocean or land. May be repeated.",
)
@click.option(
    "--hold-box",
    multiple=True,
    type=float,
    nargs=4,
    metavar="SOUTH NORTH WEST EAST",
    help="Keep all cells of a box, land included, at their reference mean. May be repeated.",
)
@click.option(
    "--regress-out",
    metavar="INDEX",
    help="Regress out an index, before any region is held: enso for the record's own Nino3.4, a "
    "source in the root such as pdo, or a NetCDF or Zarr series.",
)
@click.option(
    "--global-temperature",
    multiple=True,
    metavar="FILE",
    help="For an SST monitor: the air temperature that goes with the SST, as maps or a global "
    "mean, or a source in the root such as gistemp. May be repeated.",
)
@options.reference_years
@options.reference_run
@click.option(
    "--window",
    type=int,
    metavar="YEARS",
    help="The length of a window, at least 10. By default the release's.",
)
@options.select
@options.stamps
@options.output
@options.plot
def estimate(
    files: tuple[str, ...],
    variable: str | None,
    root: str,
    release: str | None,
    hold: tuple[str, ...],
    hold_box: tuple[tuple[float, float, float, float], ...],
    regress_out: str | None,
    global_temperature: tuple[str, ...],
    reference_years: tuple[int, int] | None,
    reference_run: tuple[str, ...],
    window: int | None,
    select: dict[str, float | str] | None,
    stamps: Literal["start", "end"] | None,
    output: str | None,
    plot: str | None,
) -> None:
    """Estimate the feedback of a temperature record, and map where it comes from.

    FILES hold daily, monthly or annual temperature on any global grid, as absolute values or
    anomalies. The networks are those of a feedback release.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.feedback.api import feedback_estimate

    inputs = [*files, *global_temperature, *reference_run, *filter(None, [regress_out])]
    # A single value may name a source in the root, which a list of files cannot.
    air = global_temperature[0] if len(global_temperature) == 1 else global_temperature or None
    with replacing(output, inputs) as draft:
        result = feedback_estimate(
            files,
            root,
            variable,
            hold=[*hold, *hold_box],
            regress_out=regress_out,
            global_temperature=air,
            reference_years=reference_years,
            reference_run=reference_run or None,
            window=window,
            select=select,
            stamps=stamps,
            release=release,
        )
        write(draft, result, "feedback estimate")
    if "corrections" in result.attrs:
        click.echo(f"Note: {result.attrs['corrections']}.", err=True)
    click.echo(result.attrs["summary"])
    draw(result, plot)


COMMANDS = [feedback]

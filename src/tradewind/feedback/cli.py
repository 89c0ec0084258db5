"""The `tradewind feedback` commands."""

import click

from tradewind.cli_support import options


@click.group()
def feedback() -> None:
    """Estimate the radiative feedback of your own temperature files."""


@feedback.command()
@options.files
@options.variable
@click.option("--root", required=True, metavar="URL", help="A root with a feedback release.")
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
    help="Regress out an index: enso, a source in the root such as pdo, or a file.",
)
@options.output
@options.plot
def estimate(
    files: tuple[str, ...],
    variable: str | None,
    root: str,
    hold: tuple[str, ...],
    hold_box: tuple[tuple[float, float, float, float], ...],
    regress_out: str | None,
    output: str,
    plot: str | None,
) -> None:
    """Write feedback(year) and attribution(year, lat, lon), using the latest networks."""
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.feedback.api import feedback_estimate

    with replacing(output, [*files, *filter(None, [regress_out])]) as draft:
        result = feedback_estimate(
            files, root, variable, hold=[*hold, *hold_box], regress_out=regress_out
        )
        write(draft, result, "feedback estimate")
    click.echo(result.attrs["summary"])
    draw(result, plot)


COMMANDS = [feedback]

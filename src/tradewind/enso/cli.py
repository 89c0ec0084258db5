"""The `tradewind enso` commands. Each imports its work late, which keeps `--help` fast."""

import json

import click

from tradewind.cli_support import options


@click.group()
def enso() -> None:
    """Compute ENSO statistics and projections from your own SST files."""


@enso.command()
@options.files
@options.variable
@options.output
@options.plot
def amplitude(files: tuple[str, ...], variable: str | None, output: str, plot: str | None) -> None:
    """Write the 30-year standard deviation of Nino3.4, by the last year of each window."""
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.statistics import enso_amplitude

    with replacing(output, files) as draft:
        result = enso_amplitude(files, variable)
        write(draft, result, "enso amplitude")
    draw(result, plot)


@enso.command()
@options.files
@options.variable
@click.option(
    "--winters",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Years of the first and last December. By default, every complete winter is used.",
)
@options.as_json
@options.plot
def events(
    files: tuple[str, ...],
    variable: str | None,
    winters: tuple[int, int] | None,
    as_json: bool,
    plot: str | None,
) -> None:
    """List El Nino and La Nina winters by the year of their December."""
    from tradewind.cli_support.output import draw
    from tradewind.enso.api.statistics import enso_events
    from tradewind.store.metadata import SYNTHETIC

    result = enso_events(files, winters, variable)
    warm, cold = (result.winter[result.phase == sign].values.tolist() for sign in (1, -1))
    synthetic = "synthetic" in result.attrs
    if as_json:
        label = {"synthetic": True} if synthetic else {}
        click.echo(json.dumps({"el_nino": warm, "la_nina": cold, **label}))
    else:
        if synthetic:
            click.echo(SYNTHETIC)
        for name, years in (("El Nino", warm), ("La Nina", cold)):
            click.echo(f"{name} ({len(years)}): {' '.join(map(str, years))}")
    draw(result, plot)


@enso.command()
@options.files
@options.variable
@click.option(
    "--root", required=True, metavar="URL", help="The root that holds the `enso` release."
)
@options.output
@options.plot
def project(
    files: tuple[str, ...], variable: str | None, root: str, output: str, plot: str | None
) -> None:
    """Write the released ensemble's amplitude for your own model run or warming pattern.

    A run is monthly or daily SST that covers the release's reference period. A pattern is one map
    of the warming in K since that period.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.projection import enso_project

    with replacing(output, files) as draft:
        result = enso_project(files, root, variable)
        write(draft, result, "enso project")
    click.echo(result.attrs["summary"])
    draw(result, plot)


COMMANDS = [enso]

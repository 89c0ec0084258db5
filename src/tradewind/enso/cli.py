"""The `tradewind enso` commands. Each imports its work late, which keeps `--help` fast."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from tradewind.cli_support import options

if TYPE_CHECKING:
    import xarray as xr


@click.group()
def enso() -> None:
    """Compute ENSO statistics and projections from your own SST files."""


def _on_an_index(command: Callable) -> Callable:
    """Add the arguments of every command that works on an SST index."""
    shared = (options.files, options.variable, options.index, options.box)
    for add in reversed((*shared, options.select, options.stamps, options.output, options.plot)):
        command = add(command)
    return command


@enso.command()
@_on_an_index
@click.option(
    "--reference-years",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Years of the climatology that the anomaly is taken from. By default all.",
)
def index(files: tuple[str, ...], output: str | None, plot: str | None, **choices: Any) -> None:
    """Give the monthly series of Nino3.4 or another SST index, and its anomaly."""
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.statistics import enso_index

    with replacing(output, files) as draft:
        result = enso_index(files, **choices)
        write(draft, result, "enso index")
    _note_corrections(result)
    draw(result, plot)


@enso.command()
@_on_an_index
@click.option(
    "--window",
    default=30,
    show_default=True,
    metavar="YEARS",
    help="The length of a window, at least 10.",
)
def amplitude(files: tuple[str, ...], output: str | None, plot: str | None, **choices: Any) -> None:
    """Give the running standard deviation of Nino3.4 or another index, with its sampling interval.

    FILES hold maps of SST or a ready series. A window is labelled with its last year.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.statistics import enso_amplitude

    with replacing(output, files) as draft:
        result = enso_amplitude(files, **choices)
        write(draft, result, "enso amplitude")
    _note_corrections(result)
    draw(result, plot)


@enso.command()
@_on_an_index
@click.option(
    "--winters",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Years of the first and last December. By default, every complete winter is used.",
)
@options.as_json
def events(
    files: tuple[str, ...], output: str | None, plot: str | None, as_json: bool, **choices: Any
) -> None:
    """List El Nino and La Nina winters by the year of their December.

    FILES hold maps of SST or a ready series.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.statistics import enso_events

    with replacing(output, files) as draft:
        result = enso_events(files, **choices)
        if draft:
            write(draft, result, "enso events")
    if as_json or not output:
        click.echo(_list_events(result, as_json))
    _note_corrections(result)
    draw(result, plot)


def _list_events(result: "xr.Dataset", as_json: bool) -> str:
    from tradewind.store.metadata import SYNTHETIC

    def winters(run: "xr.Dataset") -> dict[str, list[int]]:
        signs = {"el_nino": 1, "la_nina": -1}
        return {name: run.winter[run.phase == sign].values.tolist() for name, sign in signs.items()}

    labels = result.member.values.tolist() if "member" in result.dims else []
    members = {str(label): winters(result.sel(member=label)) for label in labels}
    synthetic = "synthetic" in result.attrs
    if as_json:
        found = {"members": members} if members else winters(result)
        return json.dumps({**found, **({"synthetic": True} if synthetic else {})})
    lines = [SYNTHETIC] * synthetic
    for label, phases in (members or {"": winters(result)}).items():
        lines += [f"Member {label}"] * bool(members)
        for name, years in zip(("El Nino", "La Nina"), phases.values(), strict=True):
            lines.append(f"{name} ({len(years)}): {' '.join(map(str, years))}")
    return "\n".join(lines)


def _note_corrections(result: "xr.Dataset") -> None:
    if notes := result.attrs.get("corrections"):
        click.echo(f"Note: {notes}.", err=True)


@enso.command()
@options.files
@options.variable
@click.option(
    "--root", required=True, metavar="URL", help="The root that holds the `enso` release."
)
@options.release
@options.reference_years
@options.reference_run
@options.select
@options.stamps
@options.output
@options.plot
def project(
    files: tuple[str, ...],
    reference_run: tuple[str, ...],
    output: str | None,
    plot: str | None,
    **choices: Any,
) -> None:
    """Give the released ensemble's amplitude for your own model run or warming pattern.

    A run is monthly or daily SST. It must cover the release's reference period, unless another
    reference is given. A pattern is one map of the warming in K since that period.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.enso.api.projection import enso_project

    with replacing(output, [*files, *reference_run]) as draft:
        result = enso_project(files, reference_run=reference_run or None, **choices)
        write(draft, result, "enso project")
    click.echo(result.attrs["summary"])
    draw(result, plot)


COMMANDS = [enso]

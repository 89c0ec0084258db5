"""`tradewind teleconnection`."""

from typing import Any

import click

from tradewind.cli_support import options

_RECORDS = ("sst", "height", "reference_height", "reference_sst")


def _files(name: str, text: str, required: bool = False) -> Any:
    return click.option(name, multiple=True, required=required, metavar="FILE...", help=text)


class _Command(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Let a file option take all the names after it, as when a shell expands a pattern."""
        # click has no option with a variable number of values, so repeat the option for each.
        spread, files = list[str](), None
        for word in arguments:
            if word.startswith("-"):
                files = word if word[2:].replace("-", "_") in _RECORDS else None
            elif files and spread[-1] != files:
                spread.append(files)
            spread.append(word)
        return super().parse_args(context, spread)


@click.command(cls=_Command)
@_files("--sst", "One record of sea surface temperature.", required=True)
@_files("--height", "500 hPa height or geopotential, monthly or daily.", required=True)
@click.option(
    "--variable",
    multiple=True,
    metavar="NAME",
    help="Needed only if a file is ambiguous. Repeat it for SST and height.",
)
@click.option(
    "--winters",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Years of the first and last December. By default every complete winter of the SST.",
)
@_files("--reference-height", "A reanalysis to score the height against.")
@_files("--reference-sst", "The reanalysis' SST, if --sst is that of a free run.")
@click.option("--north-of", default=20.0, show_default=True, help="Southern edge of the scores.")
@click.option("--samples", default=2000, show_default=True, help="Number of bootstrap samples.")
@click.option("--seed", default=0, show_default=True, help="Seed of the bootstrap.")
@options.output
@options.plot
def teleconnection(output: str, plot: str | None, **given: Any) -> None:
    """Composite winter Z500, El Nino minus La Nina, with significance tests and ranges.

    Writes composite(lat, lon) and, given a reference, the scores against it.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
    from tradewind.diagnostics.teleconnection.api import teleconnection_composite
    from tradewind.progress import log

    given = {name: value for name, value in given.items() if value != ()}
    with replacing(output, [file for name in _RECORDS for file in given.get(name, ())]) as draft:
        result = teleconnection_composite(**given)
        write(draft, result, "teleconnection")
    counts = (len(result.composite.attrs[name]) for name in ("el_nino", "la_nina"))
    log.warning("%s: %d El Nino and %d La Nina winters.", result.attrs["title"], *counts)
    if "amplitude_ratio" in result:
        ratio = (float(result[f"amplitude_ratio{end}"]) for end in ("", "_lower", "_upper"))
        log.warning(
            "Its pattern correlation with the reference is %.2f, and its amplitude ratio %s.",
            *(result.pattern_correlation, describe_ratio(*ratio)),
        )
    draw(result, plot)


COMMANDS = [teleconnection]

"""`tradewind teleconnection`, and the options that `tradewind score` shares with it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from tradewind.cli_support import options

if TYPE_CHECKING:
    import xarray as xr

_RECORDS = ("sst", "height", "field", "reference_height", "reference_field", "reference_sst")


def files(name: str, text: str, required: bool = False) -> Any:
    """Return an option that takes the files of one input, for a `FilesCommand`.

    Parameters
    ----------
    name
        The option, with its dashes.
    text
        Its help.
    required
        Whether it must be given.
    """
    return click.option(name, multiple=True, required=required, metavar="FILE...", help=text)


def switch_off(name: str, text: str) -> Any:
    """Return the flag `--no-NAME`, which makes a parameter false.

    Parameters
    ----------
    name
        The parameter.
    text
        The flag's help.
    """
    return click.option(f"--no-{name}", name, is_flag=True, callback=lambda *a: not a[2], help=text)


class FilesCommand(click.Command):
    """A command whose `files` options take all the names after them, as a shell expands them."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Repeat such an option for each name, since click has none with any number of values.

        Parameters
        ----------
        context, arguments
            As for click's method. A word NAME=FILES ends an option's names.
        """
        takers = {p.opts[0] for p in self.params if p.metavar == "FILE..."}
        has_models = any(isinstance(p, click.Argument) for p in self.params)
        spread, option = list[str](), None
        for word in arguments:
            if word.startswith("-"):
                option = word if word in takers else None
            elif option and spread[-1] != option:
                option = None if has_models and is_named(word) else option
                spread += [option] if option else []
            spread.append(word)
        return super().parse_args(context, spread)


def is_named(word: str) -> bool:
    """Return whether a word is NAME=FILES, as opposed to a path or URL that holds an equals sign.

    Parameters
    ----------
    word
        A word of the command line.
    """
    name, equals, rest = word.partition("=")
    return bool(name and equals and rest) and "/" not in name


_RESPONSE = [
    click.option(
        "--variable",
        multiple=True,
        metavar="NAME",
        help="The variable to read from an ambiguous file. Repeat it to name both the field and "
        "the SST: each name applies to the files that have it.",
    ),
    click.option(
        "--level",
        type=float,
        metavar="HPA",
        help="The pressure level to pick. Of several levels, 500 is the default.",
    ),
    click.option(
        "--season", default="DJF", show_default=True, help="Initials of the months to average."
    ),
    options.index,
    options.box,
    click.option(
        "--index-season",
        metavar="TEXT",
        help="The months of the index. By default NDJ for DJF, and otherwise the season.",
    ),
    click.option(
        "--winters",
        type=int,
        nargs=2,
        metavar="FIRST LAST",
        help="The first and last year to classify and use, each that of the season's first month. "
        "By default all of the SST's years.",
    ),
    click.option(
        "--region",
        type=float,
        nargs=4,
        metavar="S N W E",
        help="The region of the scores and of the plot; the maps are not cut. By default north of "
        "20N for a height, and otherwise the globe.",
    ),
    switch_off("detrend", "Keep the linear trend, as the paper does."),
    click.option("--samples", default=2000, show_default=True, help="Number of resamples."),
    click.option("--seed", default=0, show_default=True, help="Seed of the resampling."),
    options.select,
    options.stamps,
]


def response(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say which response to compute, and how.

    Parameters
    ----------
    command
        The command's function.
    """
    for option in reversed(_RESPONSE):
        command = option(command)
    return command


@click.command(cls=FilesCommand)
@files("--sst", "Sea surface temperature, or an index computed from it.", required=True)
@files("--height", "500 hPa height or geopotential, or an anomaly of either.")
@files("--field", "Any variable, in place of --height. The results keep its units.")
@files("--reference-height", "A reanalysis to score the height against, on its grid.")
@files("--reference-field", "A reference to score the field against, on its grid and in its units.")
@files(
    "--reference-sst",
    "The reference's SST, if --sst is that of a free run. Without it both fields follow --sst.",
)
@click.option("--north-of", type=float, help="Southern edge of the scores, in place of --region.")
@response
@options.output
@options.plot
def teleconnection(output: str | None, plot: str | None, **given: Any) -> None:
    """Composite and regress a field on ENSO or another SST index, with significance tests.

    Writes composite(lat, lon), regression(lat, lon) and, given a reference, the scores against it.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.diagnostics.teleconnection.api import teleconnection_composite

    given = {name: value for name, value in given.items() if value != ()}
    with replacing(output, [file for name in _RECORDS for file in given.get(name, ())]) as draft:
        result = teleconnection_composite(**given)
        write(draft, result, "teleconnection")
    _summarise(result)
    draw(result, plot)


def _summarise(result: "xr.Dataset") -> None:
    from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
    from tradewind.diagnostics.teleconnection.variables import Subject
    from tradewind.progress import log

    if "member" in result.dims:
        log.warning(
            "%s: one result for each of %d members. `tradewind score` pools them.",
            *(result.attrs["title"], result.member.size),
        )
        return
    warm, cold = (len(result.composite.attrs[name]) for name in ("el_nino", "la_nina"))
    subject = Subject.recorded_in(result)
    years = "winters" if subject.season == "DJF" else f"{subject.season} seasons"
    log.warning(
        "%s: %d %s and %d %s %s.",
        *(result.attrs["title"], warm, subject.phases[0], cold, subject.phases[1], years),
    )
    if "amplitude_ratio" in result:
        ratio = (float(result[f"amplitude_ratio{end}"]) for end in ("", "_lower", "_upper"))
        log.warning(
            "Its pattern correlation with the reference is %.2f, and its amplitude ratio %s.",
            *(result.pattern_correlation, describe_ratio(*ratio)),
        )


COMMANDS = [teleconnection]

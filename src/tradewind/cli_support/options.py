"""Arguments that several commands share."""

import re

import click


def _checked(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    from tradewind.plotting.formats import format_of

    if path is not None:
        format_of(path)
    return path


def _selection(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, float | str] | None:
    chosen: dict[str, float | str] = {}
    for pair in pairs:
        axis, _, label = (part.strip() for part in pair.partition("="))
        if not axis or not label:
            raise click.BadParameter(f"'{pair}' is not AXIS=LABEL. Write it as member=r1i1p1f1.")
        if axis in chosen:
            raise click.BadParameter(f"'{axis}' is given twice. Pick one label along each axis.")
        # A label such as 001 or 1181.010 is a name, which would not survive as a number.
        number = re.fullmatch(r"-?(?:0|[1-9]\d*)(\.(?:0?|\d*[1-9]))?", label)
        chosen[axis] = label if not number else float(label) if number[1] else int(label)
    return chosen or None


files = click.argument("files", nargs=-1, required=True)
variable = click.option(
    "--variable", metavar="NAME", help="The field to read, if the files hold several."
)
select = click.option(
    "--select",
    multiple=True,
    metavar="AXIS=LABEL",
    callback=_selection,
    help="Pick one label along an axis, such as member=r1i1p1f1. May be repeated.",
)
stamps = click.option(
    "--stamps",
    type=click.Choice(["start", "end"], case_sensitive=False),
    help="Which end of its period a mean is dated at. Needed only if the files do not show it.",
)
index = click.option(
    "--index",
    metavar="NAME",
    help="nino34 (the default), nino3, nino4, relative-nino34, atlantic-nino or iod.",
)
box = click.option(
    "--box",
    type=float,
    nargs=4,
    metavar="S N W E",
    help="Use the mean SST of this box, in degrees north and east, in place of --index.",
)
output = click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A path or URL, ending in .zarr, .nc or, for series and tables, .csv. "
    "Without it the result is printed.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
plot = click.option(
    "--plot", metavar="FILE", callback=_checked, help="Also draw the result, as PNG, PDF or SVG."
)
reference_years = click.option(
    "--reference-years",
    type=int,
    nargs=2,
    metavar="FIRST LAST",
    help="Take anomalies from the mean of these years, instead of the release's reference period.",
)
reference_run = click.option(
    "--reference-run",
    multiple=True,
    metavar="FILE",
    help="Take anomalies from the mean of this run, such as piControl. May be repeated.",
)
release = click.option(
    "--release", metavar="NUMBER", help="Take this release, such as 7, and not the current one."
)

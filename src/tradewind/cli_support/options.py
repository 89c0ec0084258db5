"""Arguments that several commands share."""

import click


def _checked(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    from tradewind.plotting.formats import format_of

    if path is not None:
        format_of(path)
    return path


files = click.argument("files", nargs=-1, required=True)
variable = click.option("--variable", metavar="NAME", help="Needed only if a file is ambiguous.")
output = click.option("-o", "--output", required=True, metavar="OUT.zarr", help="A path or URL.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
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

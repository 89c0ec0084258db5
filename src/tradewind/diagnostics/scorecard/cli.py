"""`tradewind score`."""

from typing import Any

import click

from tradewind.cli_support import options
from tradewind.diagnostics.teleconnection.cli import (
    FilesCommand,
    files,
    is_named,
    response,
    switch_off,
)
from tradewind.redaction import redact


def _by_name(
    context: click.Context, parameter: click.Parameter, words: tuple[str, ...]
) -> dict[str, list[str]]:
    """Group NAME=FILES by name. A word without a name continues the files before it."""
    named: dict[str, list[str]] = {}
    name = None
    for word in words:
        if is_named(word):
            name, _, word = word.partition("=")
        elif name is None:
            raise click.BadParameter(f"'{redact(word)}' has no name. Write it as ace='ace/*.nc'.")
        named.setdefault(name, []).append(word)
    return named


@click.command(cls=FilesCommand)
@click.argument("models", nargs=-1, required=True, metavar="NAME=FILES...", callback=_by_name)
@files("--reference", "The same field of a reanalysis or of observations.", required=True)
@files("--sst", "The observed SST, unless the reference holds it.")
@click.option(
    "--model-sst",
    multiple=True,
    metavar="NAME=FILES",
    callback=_by_name,
    help="The SST of a free-running model, unless its files hold it. May be repeated.",
)
@response
@switch_off("blocking", "Do not score blocking, which reads every day of daily heights.")
@options.output
@click.option("--report", metavar="FILE.html", help="Also write a page with the scores and maps.")
@options.plot
def score(output: str | None, report: str | None, plot: str | None, **given: Any) -> None:
    """Score models' teleconnections, mean state and blocking against a reference.

    Each score stands beside the range that a perfect model with as many members and years would
    get. Quote each pattern, as in ace='ace/*.nc'. The field is a height unless --variable names
    another. A CSV output has one row for each model, and --plot draws the portrait plot.
    """
    from tradewind.cli_support.output import draw, replacing, write
    from tradewind.diagnostics.scorecard import api, table

    api.check_report(report)
    given = {name: value for name, value in given.items() if value != ()}
    lists = [*given["models"].values(), *given["model_sst"].values(), given["reference"]]
    with replacing(
        output, [file for each in (*lists, given.get("sst", ())) for file in each]
    ) as draft:
        result = api.score(**given)
        write(draft, result, "score", table.as_frame(result), table.as_text(result))
    if output:
        click.echo(table.as_text(result), err=True)
    if report:
        api.write_page(result, report)
        click.echo(f"Wrote {redact(report)}", err=True)
    draw(result, plot)


COMMANDS = [score]

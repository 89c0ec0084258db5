"""`tradewind report`."""

import click

from tradewind.cli_support import options
from tradewind.studies import STUDIES


@click.command()
@click.argument("study", type=click.Choice(STUDIES, case_sensitive=False))
@click.option("--root", required=True, metavar="URL", help="Where the release is.")
@click.option("--as-of", metavar="DATE", help="Take the release that was current then.")
@options.release
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A path or URL.")
def report(study: str, root: str, as_of: str | None, release: str | None, output: str) -> None:
    """Write a release's report, figures, numbers and BibTeX entry."""
    from tradewind.export import export_report

    click.echo("\n".join(export_report(root, study, output, as_of, release=release)))

"""`tradewind report`."""

import click

from tradewind.cli_support import options
from tradewind.studies import STUDIES


@click.command()
@click.argument("study", type=click.Choice(STUDIES, case_sensitive=False))
@click.option("--root", required=True, metavar="URL", help="The folder or bucket of the store.")
@click.option("--as-of", metavar="DATE", help="Take the release that was current then.")
@options.release
@click.option(
    "--no-notes",
    is_flag=True,
    help="Leave out the notes at the foot of each figure. Legends and warnings stay.",
)
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A path or URL.")
def report(
    study: str, root: str, as_of: str | None, release: str | None, output: str, *, no_notes: bool
) -> None:
    """Write a release's report, figures, numbers and BibTeX entry."""
    from tradewind.export import export_report

    written = export_report(root, study, output, as_of, release=release, notes=not no_notes)
    click.echo("\n".join(written))

"""Commands on a user's own files. Each imports what it needs when it runs, so help is instant."""

from typing import Any

import click

from tradewind import __version__
from tradewind.cli.blocking import blocking
from tradewind.cli.convert import convert
from tradewind.cli.enso import enso
from tradewind.cli.feedback import feedback
from tradewind.cli.report import report
from tradewind.cli.teleconnection import teleconnection
from tradewind.errors import TradewindError


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TradewindError, OSError) as error:
            from tradewind.urls import redact

            raise click.ClickException(redact(str(error))) from None


@click.group(
    cls=_Main,
    commands=[blocking, convert, enso, feedback, report, teleconnection],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Keep an ENSO projection, pacemaker experiments and the radiative feedback current."""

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

_ON_FILES = [blocking, convert, enso, feedback, report, teleconnection]


class _Main(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In two groups, each command with its whole first sentence."""
        suite = [command for command in self.commands.values() if command not in _ON_FILES]
        for title, commands in (("On files and releases", _ON_FILES), ("The suite", suite)):
            if rows := sorted((str(c.name), c.get_short_help_str(200)) for c in commands):
                with formatter.section(title):
                    formatter.write_dl(rows)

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
    commands=_ON_FILES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Keep an ENSO projection, pacemaker experiments and the radiative feedback current."""

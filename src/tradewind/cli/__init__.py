"""Commands on a user's own files. Each imports what it needs when it runs, so help is instant."""

import atexit
import gc
import logging
import sys
from typing import Any

import click

from tradewind.cli.convert import convert
from tradewind.cli.report import report
from tradewind.errors import TradewindError, debug_log, explain
from tradewind.redaction import conceal
from tradewind.studies import modules_named
from tradewind.version import __version__

_ON_FILES = [convert, report, *(c for module in modules_named("cli") for c in module.COMMANDS)]


class _Main(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the console script, which owns its process."""
        # Imports create many long-lived objects. Scanning them for cycles again and again, and
        # once more at exit, would take a sixth of a short command's time.
        gc.set_threshold(50_000, 20, 100)
        atexit.register(gc.freeze)
        if any(sys.argv[1:2] == [command.name] for command in _ON_FILES):
            # These commands read in blocks, without dask. xarray would still spend 0.2 s importing
            # it for its type checks, and this is Python's way to mark a module as absent.
            # Likewise pandas loads pyarrow if it can, for nothing but faster text.
            for unused in ("dask", "pyarrow"):
                sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
        return super().__call__(*args, **kwargs)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In two groups, each command with its full first sentence."""
        suite = [command for command in self.commands.values() if command not in _ON_FILES]
        for title, commands in (("On files and releases", _ON_FILES), ("The suite", suite)):
            if rows := sorted((str(c.name), c.get_short_help_str(200)) for c in commands):
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            message = explain(error)
            if isinstance(error, OSError) and error.errno:  # such as a full disk: no fault of ours
                message = conceal(str(error))
            elif not isinstance(error, TradewindError) and not debug_log.level:
                message += ". --debug gives the traceback."
            raise click.ClickException(message) from None

    def add_command(self, command: click.Command, name: str | None = None) -> None:
        super().add_command(_with_debug(command), name)


def _with_debug(command: click.Command) -> click.Command:
    """Let `--debug` stand anywhere on the command line."""
    for inner in getattr(command, "commands", {}).values():
        _with_debug(inner)
    return _debug(command)


def _turn_on_debugging(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not debug_log.level:
        debug_log.addHandler(handler := logging.StreamHandler())
        debug_log.setLevel(logging.DEBUG)
        debug_log.propagate = False
        context.find_root().call_on_close(lambda: debug_log.removeHandler(handler))
        context.find_root().call_on_close(lambda: debug_log.setLevel(logging.NOTSET))


_debug = click.option(
    "--debug",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_turn_on_debugging,
    help="Print the traceback of each error.",
)


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@_debug
def main() -> None:
    """Keep an ENSO projection, pacemaker experiments and the radiative feedback current."""


for _command in _ON_FILES:
    main.add_command(_command)

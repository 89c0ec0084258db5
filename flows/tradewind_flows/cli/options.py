"""What the suite's commands share: their first arguments, and printing as text or JSON."""

import json
from collections.abc import Callable
from typing import Any, Protocol

import click

from tradewind.cli import main
from tradewind.cli_support import options

_root = click.option(
    "--root",
    metavar="URL",
    help="A folder or bucket to use in place of the configuration's `root`.",
)


class _Printable(Protocol):
    def model_dump(self, *, mode: str) -> Any: ...
    def lines(self) -> list[str]: ...


def suite_command(function: Callable[..., None]) -> click.Command:
    """Add a command to the console script.

    Parameters
    ----------
    function
        Takes `config`, `root` and `as_json`, besides its own options.
    """
    return main.command()(click.argument("config")(_root(options.as_json(function))))


def echo(result: _Printable, as_json: bool) -> None:
    """Print a command's result.

    Parameters
    ----------
    result
        A pydantic model with a `lines` method.
    as_json
        Print its fields in place of its lines.
    """
    if as_json:
        click.echo(json.dumps(result.model_dump(mode="json"), indent=1))
    else:
        click.echo("\n".join(result.lines()))

"""What the suite's commands share: their first arguments, and printing."""

import json
from collections.abc import Callable
from typing import Any

import click

from tradewind.cli import main
from tradewind.cli_support import options

root = click.option("--root", metavar="URL", help="A folder or bucket, in place of the file's.")


def suite_command(function: Callable[..., None]) -> click.Command:
    """Add a command that takes `config`, `root` and `as_json` to the console script."""
    return main.command()(click.argument("config")(root(options.as_json(function))))


def echo(data: Any, lines: Callable[[Any], list[str]], as_json: bool) -> None:
    click.echo(json.dumps(data, indent=1) if as_json else "\n".join(lines(data)))

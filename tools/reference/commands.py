"""The reference of the commands, from their help texts."""

import inspect
import re
from collections.abc import Iterator

import click

from tools.reference import page, table
from tradewind_flows.cli import main


def commands(group: click.Group = main, path: str = "tradewind") -> dict[str, click.Command]:
    """Return every command that does something, by its full name."""
    found = {}
    for name, command in sorted(group.commands.items()):
        inner = f"{path} {name}"
        found |= commands(command, inner) if isinstance(command, click.Group) else {inner: command}
    return found


def _markdown(words: str) -> str:
    """Set options as code, and keep a `*` or `<` of a help text from being read as markup."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--[a-z][\w-]*)", words.replace("\b\n", ""))
    for at, part in enumerate(parts):
        parts[at] = f"`{part.strip('`')}`" if at % 2 else re.sub(r"([*<])", r"\\\1", part)
    return "".join(parts)


def _section(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command, info_name=name, show_default=True)
    yield f"## {name}"
    yield f"```text\n{name} {' '.join(command.collect_usage_pieces(context))}\n```"
    yield _markdown(inspect.cleandoc(command.help or ""))
    options = [p for p in command.params if isinstance(p, click.Option) and p.name != "debug"]
    records = (option.get_help_record(context) for option in options)
    if rows := [(f"`{form}`", _markdown(words)) for form, words in filter(None, records)]:
        yield table(("Option", "Meaning"), rows)


def text() -> str:
    """Return the page."""
    overview = [
        (f"[`{name}`](#{name.replace(' ', '-')})", _markdown(command.get_short_help_str(200)))
        for name, command in commands().items()
    ]
    return page(
        "Commands",
        "`tradewind COMMAND --help` prints the same text, and every command takes `--debug`. "
        "[Using the commands](../commands.md) says what they have in common.",
        table(("Command", "What it does"), overview),
        *(part for name, command in commands().items() for part in _section(name, command)),
    )

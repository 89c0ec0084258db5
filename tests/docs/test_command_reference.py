"""The manual's commands and functions are those of the code."""

import inspect
import re
import shlex

import click
import pytest

import tradewind
from tests.docs.manual import PAGES, read, shell_lines
from tradewind_flows.cli import main

REFERENCE = read("docs/commands.md")


def commands(group=main, path="tradewind"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


COMMANDS = dict(commands())


def options(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def command_of(line):
    return next((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), None)


def test_the_reference_gives_each_command_with_exactly_its_options():
    """The text above a table gives those that its commands share."""
    shared = {
        "CONFIG": {"--json", "--root"},
        "FILE...": {"--variable", "--plot", "--select", "--stamps"},
    }
    assert set().union(*shared.values()) <= options(" ".join(REFERENCE.spans))
    listed = {
        command_of(span): options(span).union(*(shared.get(word, ()) for word in span.split()))
        for table in REFERENCE.tables
        for row in table
        if "Command" in row
        for span in row["Command"].spans
    }
    assert listed == {
        name: {option.opts[0] for option in command.params if isinstance(option, click.Option)}
        - {"--debug"}
        for name, command in COMMANDS.items()
    }


def test_the_reference_gives_each_function_with_its_parameters():
    listed = dict(re.findall(r"^tradewind\.(\w+)\((.*)\)$", "\n".join(REFERENCE.spans), re.M))
    functions = [name for name in dir(tradewind) if inspect.isfunction(getattr(tradewind, name))]
    assert listed == {name: _parameters(getattr(tradewind, name)) for name in functions}


def _parameters(function):
    empty = inspect.Parameter.empty
    given = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=empty, default=empty) for p in given]))[1:-1]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_line_parses(page):
    """In a sentence it may stop short, as `tradewind plan` does."""
    for line in shell_lines(read(page)):
        line = line.rpartition("&& ")[2]
        if not line.startswith("tradewind ") or re.search(r"\[|COMMAND|^tradewind --", line):
            continue
        name = command_of(line)
        assert name, line
        line = line.replace("FIRST LAST", "1 2").replace("RELEASE", "1").replace("STUDY", "enso")
        try:
            COMMANDS[name].make_context(name, shlex.split(line.removeprefix(name)))
        except click.MissingParameter:
            assert line not in "".join(read(page).blocks("sh", "")).splitlines()


@pytest.mark.parametrize("page", PAGES)
def test_options_in_tables_and_named_functions_exist(page):
    known = {opt for command in COMMANDS.values() for p in command.params for opt in p.opts}
    rows = [row for table in read(page).tables for row in table if "Option" in row]
    assert options(" ".join(span for row in rows for span in row["Option"].spans)) <= known
    called = re.findall(r"\btradewind\.(\w+)\(", "\n".join(read(page).spans))
    assert set(called) <= set(dir(tradewind))

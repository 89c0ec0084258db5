"""The commands and functions that the manual shows are those of the code."""

import re
import shlex

import click
import pytest

import tradewind
from tests.docs.manual import PAGES, read, shell_lines
from tools.reference.commands import commands

COMMANDS = commands()


def options(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def command_of(line):
    return next((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), None)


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

"""The manual's settings are those of the code."""

import re
import textwrap

import pytest
import yaml
from pydantic import TypeAdapter, ValidationError

from tests import settings
from tests.docs.manual import PAGES, read
from tradewind.config import Config
from tradewind.sources import Ingest, Source
from tradewind.synthetic.world import World
from tradewind_recipes.sources import recipe_for

HOMES = {
    "": "configuration",
    "sources.options.": "sources cmip6",
    "ingest.": "pangeo-forge updates",
    "cmip6.": "cmip6",
    "deploy.": "deploy",
    "enso.": "enso",
    "enso.network.": "enso-networks",
    "feedback.": "feedback",
    "pacemaker.": "pacemaker",
    "pacemaker.emulator.": "pacemaker dlesym",
    "pacemaker.diagnostics.": "teleconnection",
    "pacemaker.diagnostics.blocking.": "blocking",
    "World.": "synthetic-world",
}
"""The pages that describe the settings under each key."""
INTERNAL = {"sources.options.member", "sources.options.equatorial"}
"""Set by the code, for one part of a source."""
FIELDS = [*settings.FIELDS, *settings.walk(World, "World.")]


def pages_of(path):
    """A section may be named on its parent's pages or on its own."""
    keys = (max(filter(each.startswith, HOMES), key=len) for each in (path, f"{path}."))
    return [f"docs/{name}.md" for key in keys for name in HOMES[key].split()]


def test_every_setting_is_named_on_its_page():
    def named(page):
        code = [span for span in read(page).spans if not span.startswith(("tradewind ", "--"))]
        return re.findall(r"\w+", " ".join([*code, *read(page).blocks("yaml")]))

    missing = {
        f"{path} in {pages_of(path)[0]}"
        for path, _ in FIELDS
        if path not in INTERNAL
        and not path.startswith("World.patches.")
        and not any(path.rpartition(".")[2] in named(page) for page in pages_of(path))
    }
    assert not missing


@pytest.mark.parametrize("page", PAGES)
def test_tables_of_settings_name_real_ones_with_their_defaults(page):
    faults, fields = [], [(f".{path}", field) for path, field in FIELDS if page in pages_of(path)]
    for row in (row for table in read(page).tables for row in table):
        heading, keys = next(iter(row.items()))
        if not re.match(r"Key|Setting|Under|deploy\.", heading):
            continue
        for key in keys.spans:
            ending = "." + key.replace(".NAME", "").lstrip(".")
            found = [field for path, field in fields if path.endswith(ending)]
            if not found:
                faults.append(f"{key} does not exist")
            elif "Default" in row and not any(_shows(row["Default"].plain, f) for f in found):
                faults.append(f"{key} is {found[0].default!r}, not {row['Default'].plain}")
    assert not faults


def _shows(cell, field):
    """Whether a cell has the default, if that is a number, a switch, a word or a pair of years."""
    default = field.default
    if isinstance(default, bool):
        return str(default).lower() in cell
    if isinstance(default, str):
        return default[:8] in cell
    values = default if isinstance(default, tuple) else (default,)
    numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", cell)}
    return {value for value in values if isinstance(value, int | float)} <= numbers


@pytest.mark.parametrize("page", PAGES)
def test_yaml_examples_are_valid_but_for_what_they_leave_out(page):
    for block in read(page).blocks("yaml"):
        if re.search(r"\w:[A-Z]", block):
            continue  # names the reader's own class, and is run with that class's example
        for key, section in yaml.safe_load(textwrap.dedent(block)).items():
            if key == "sources":
                for name, entry in section.items():
                    assert recipe_for(Ingest(name=name, source=Source(**entry or {}))).parts()
                continue
            if key == "cmip6":
                section.setdefault("esgf", True)
            try:
                TypeAdapter(Config.model_fields[key].annotation).validate_python(section)
            except ValidationError as error:
                assert {problem["type"] for problem in error.errors()} == {"missing"}, error

"""The configurations that the manual shows are valid."""

import re
import textwrap

import pytest
import yaml
from pydantic import TypeAdapter, ValidationError

from tests.docs.manual import PAGES, read
from tradewind.config import Config
from tradewind.sources import Ingest, Source
from tradewind_recipes.sources import recipe_for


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

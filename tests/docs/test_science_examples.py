"""The examples in the science's docstrings. Those of the API need the demo: see `test_demo.py`."""

import doctest
import inspect
from importlib import import_module

import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.conftest import REPOSITORY

SOURCE = REPOSITORY / "src"
OF_THE_API = {inspect.unwrap(getattr(tradewind, name)).__module__ for name in tradewind._PUBLIC}
WITH_EXAMPLES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in SOURCE.rglob("*.py")
    if ">>> " in path.read_text("utf-8")
}


@pytest.mark.parametrize("module", sorted(WITH_EXAMPLES - OF_THE_API))
def test_a_modules_examples_give_what_they_show(module):
    names = {"np": np, "xr": xr}
    failed, attempted = doctest.testmod(import_module(module), extraglobs=names)
    assert attempted and not failed

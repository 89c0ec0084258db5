"""What `help`, editors and type checkers see of the package."""

import inspect
import pydoc
import re
import subprocess
import sys

import yaml

import tradewind
from tests.conftest import REPOSITORY

FUNCTIONS = [name for name in tradewind.__all__ if name[0].islower()]


def test_help_lists_every_function_with_what_it_returns():
    assert set(FUNCTIONS) == set(tradewind._PUBLIC)
    listed = pydoc.render_doc(tradewind, renderer=pydoc.plaintext).partition("FUNCTIONS")[2]
    for name in FUNCTIONS:
        assert f"\n    {name}(" in listed or f"\n    {name} = " in listed
        assert "\nReturns\n-------\n" in inspect.getdoc(getattr(tradewind, name))


def test_importing_the_package_loads_none_of_them():
    code = "import sys, tradewind; assert not {'numpy', 'xarray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY, check=True)


def test_the_citation_and_the_changelog_are_of_this_version():
    citation = yaml.safe_load((REPOSITORY / "CITATION.cff").read_text("utf-8"))
    newest = re.search(r"^## (\S+)", (REPOSITORY / "CHANGELOG.md").read_text("utf-8"), re.M)
    assert citation["version"] == newest[1] == tradewind.__version__

"""The generated pages are current, and the site builds. `test_demo.py` checks the variables."""

import re
import subprocess
import sys

import pytest

import tradewind
from tests.conftest import REPOSITORY
from tools.reference import commands, settings


@pytest.mark.parametrize("module", [commands, settings])
def test_a_generated_page_is_current(module):
    page = REPOSITORY / f"docs/reference/{module.__name__.rpartition('.')[2]}.md"
    assert page.read_text("utf-8") == module.text(), "run `make reference`"


def test_the_site_builds_strictly_and_needs_no_network(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.rglob("*.html")}
    for name in tradewind.__all__:
        assert name == "__version__" or f'id="tradewind.{name}"' in pages["api.html"]
    assert all("<math" in pages[f"{study}.html"] for study in ("enso", "pacemaker", "feedback"))
    for name, text in pages.items():
        assert "arithmatex" not in text, name
        assert not re.search(r'(src|<link [^>]*href)="(https?:)?//', text), name

"""What the manual points to exists."""

import os
import re
import tomllib
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.docs.manual import PAGES, read, shell_lines


def links(page):
    """Its local links, as paths from the repository's top and anchors."""
    for node in read(page).find("link", "image"):
        target, _, anchor = str(node.attrs.get("href") or node.attrs["src"]).partition("#")
        if "://" not in target:
            yield os.path.normpath(Path(page).parent / target) if target else page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not (REPOSITORY / target).exists() or (anchor and anchor not in read(target).sections)
    ]
    assert not broken


def test_the_readme_links_every_page():
    assert set(PAGES) - {target for target, _ in links("README.md")} == {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_named_files_benchmarks_and_make_targets_exist(page):
    text = "\n".join(shell_lines(read(page)))
    folders = r"src|flows|recipes|tests|benchmarks|containers|infra|\.ci"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./-]*", text)
    benchmarks = re.findall(r"-m benchmarks[. ]([a-z][\w-]*)", text)
    paths += [f"benchmarks/{name.replace('-', '_')}.py" for name in benchmarks]
    assert not [path for path in paths if not (REPOSITORY / path).exists()]
    targets = re.findall(r"^([\w-]+):", (REPOSITORY / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make ([\w-]+)", text, re.MULTILINE)) <= set(targets)


def test_every_extra_is_listed():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    (table,) = read("docs/configuration.md#extras").tables
    listed = {name for row in table for name in row["Extra"].spans}
    assert listed == project["optional-dependencies"].keys()

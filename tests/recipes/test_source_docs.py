"""The pages on sources say what the code does."""

import re

import yaml

from tests.conftest import REPOSITORY
from tests.providers.observations import LAYOUTS
from tests.recipes.bench import first_cell, sst


def test_the_table_lists_every_source():
    page = (REPOSITORY / "docs" / "sources.md").read_text()
    table = page.partition("\n## ")[0]
    assert set(re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)) == {"files", *LAYOUTS}


def test_the_how_to_adds_a_working_source(bench, tmp_path, monkeypatch):
    page = (REPOSITORY / "docs" / "add-a-source.md").read_text()
    blocks = dict(re.findall(r"```(python|yaml)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "our_sources.py").write_text(blocks["python"])
    monkeypatch.syspath_prepend(tmp_path)
    for year in (1999, 2000):
        hundredths = sst([2750] * 12, f"{year}-01")
        hundredths.sst.attrs["units"] = "0.01 degC"
        bench.put(f"sst_{year}.nc", hundredths)
    ((name, settings),) = yaml.safe_load(blocks["yaml"])["sources"].items()
    dataset = bench.ingest(name, **settings, url=bench.server.url)
    assert (first_cell(bench.load(dataset)), dataset.licence) == ([27.5] * 12, "CC BY 4.0")
    assert bench.downloads() == ["sst_2000.nc"]

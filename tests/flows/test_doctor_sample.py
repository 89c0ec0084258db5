"""`doctor --sample` finds with a small download what only an ingest would otherwise show."""

import re

import numpy as np
import pytest
import yaml

from tests.providers import cesm2
from tests.providers.cmip6 import Provider
from tests.providers.observations import LAYOUTS, publish
from tests.recipes.bench import sst
from tests.recipes.cmip6.runs import run
from tests.recipes.conftest import bench, waits  # noqa: F401
from tradewind_flows.doctor import diagnose
from tradewind_flows.project import open_project
from tradewind_recipes import sampling

# ruff: noqa: F811


def samples(bench, **config):
    (path := bench.path.with_name("tradewind.yaml")).write_text(yaml.safe_dump(config))
    found = diagnose(*open_project(str(path), str(bench.path)), sample=True).root
    assert all(result.ok for result in found if not result.check.endswith("sample")), found
    assert not (bench.path / "datasets").exists()
    return {r.check.removesuffix(" sample"): r for r in found if r.check.endswith(" sample")}


def test_every_source_gives_a_sample_from_one_small_download(bench):
    world = bench.site("any").world
    early = {"deep-c": (1985, 1985), "era20c-z500": (1900, 1900), "soda": (1980, 1981)}
    years = dict.fromkeys(LAYOUTS, (2023, 2024)) | early | {"era5-initial-states": (1950, 1951)}
    sources = publish(world, bench.folder, bench.server, LAYOUTS, years)
    sources |= cesm2.publish(world, bench.folder, bench.server, (2014, 2014), members=1)
    found = samples(bench, sources=sources)
    assert {name: result.detail for name, result in found.items() if not result.ok} == {}
    assert set(found) == set(sources)
    assert re.fullmatch(r"z of 1900-12-02 runs from 5\d+ to 5\d+ m", found["era20c-z500"].detail)
    assert found["soda"].detail.count("runs from") == 6
    assert [len(order["month"]) for order in bench.server.orders] == [1, 1]
    downloads = bench.downloads()
    for start in ("soda3", "MERRA2", "ERA_20th", "hgt.20"):
        assert sum(name.startswith(start) for name in downloads) == 1


def test_a_changed_layout_fails_that_source_alone(bench):
    hot, renamed = sst([48] * 12), sst([20] * 12).rename(sst="temperature")
    urls = {"cobe-sst2": bench.put("hot.nc", hot), "ersstv5": bench.put("renamed.nc", renamed)}
    sources = {name: {"url": url} for name, url in urls.items()}
    found = samples(bench, sources=sources | {"own": {"files": urls["cobe-sst2"]}})
    assert "outside the physical range" in found["cobe-sst2"].detail
    assert "has no variable 'sst'" in found["ersstv5"].detail
    assert [name for name, result in found.items() if result.ok] == ["own"]


@pytest.mark.parametrize("engine", ["scipy", "netcdf4"])
def test_a_large_file_is_read_where_it_is(bench, monkeypatch, tmp_path, engine):
    monkeypatch.setattr(sampling, "LARGEST_DOWNLOAD", 1000)
    field = sst(np.linspace(10, 20, 240), lat=np.linspace(-80, 80, 2000))
    field.to_netcdf(tmp_path / "large.nc", engine=engine)
    content, sent = (tmp_path / "large.nc").read_bytes(), []

    def ranges(request):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["Range"] or "")
        body = content[int(asked[1]) : int(asked[2]) + 1] if asked else content
        sent.append(len(body) * (request.command == "GET"))
        return 206 if asked else 200, {"Accept-Ranges": "bytes"}, body

    bench.server.routes["/large.nc"] = ranges
    monkeypatch.setattr("tradewind_flows.doctor._plan", lambda *_: "not of interest here")
    found = samples(bench, sources={"own": {"files": f"{bench.server.url}/large.nc"}})
    assert found["own"].detail == "sst of 2019-12-01 runs from 20 to 20 degC"
    assert sum(sent) < len(content) / 4


def test_each_cmip6_model_is_checked_but_only_one_is_downloaded(bench):
    provider = Provider(bench.folder, bench.server)
    for model in "ABC":
        place = provider.on_esgf if model == "C" else provider.in_cloud
        place(run("historical", value=21).assign_attrs(source_id=model))
    for node in ("origin", "replica"):
        next((bench.folder / "thredds" / node).rglob("*.nc")).unlink()
    wanted = [{"models": list("ABC"), "variables": ["tos"]}]
    found = samples(bench, cmip6=provider.settings | {"datasets": wanted})
    assert found["A tos"].detail == "tos of 2014-12-01 runs from 21 to 21 degC"
    assert found["B tos"].ok and not found["C tos"].ok
    assert [name for name in bench.downloads() if name.endswith(".0.0")] == ["9.0.0"]

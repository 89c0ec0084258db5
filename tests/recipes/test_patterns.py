"""A recipe's files as a `FilePattern`, and a user's `FilePattern` as a source."""

import re
import sys
import types
import uuid
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pangeo_forge_recipes.patterns import ConcatDim, FilePattern, MergeDim
from pangeo_forge_recipes.patterns import pattern_from_file_sequence as sequence

from tests.commands import named, update
from tests.conftest import REPOSITORY
from tests.recipes.bench import first_cell, sst
from tradewind.config import parse
from tradewind.errors import TradewindError
from tradewind.sources import Ingest, Source
from tradewind_recipes.patterns import TIME, DatasetPattern
from tradewind_recipes.sources import recipe_for


@pytest.fixture
def declare(monkeypatch):
    """Put a pattern in a new module, and return the value of `pattern` that names it."""

    def declare(pattern):
        module = types.ModuleType(name := f"ours_{uuid.uuid4().hex}")
        module.pattern = pattern
        monkeypatch.setitem(sys.modules, name, module)
        return f"{name}:pattern"

    return declare


def test_a_recipes_pattern_merges_members_and_variables(tmp_path):
    def name(member, variable, dates):
        return str(tmp_path / f"f.goga.{member}.cam.h0.{variable}.{dates}.nc")

    spans = {"ens01": ["188001-194912", "195001-201912"], "ens02": ["188001-201912"]}
    files = [name(m, v, span) for m in spans for v in ("Z500", "SST") for span in spans[m]]
    for file in files:
        Path(file).touch()
    source = Source(files=f"{tmp_path}/*.nc", options={"members": 2})
    pattern = recipe_for(Ingest(name="cesm2-goga", source=source)).pattern()
    assert isinstance(pattern, FilePattern)
    assert (pattern.merge_dims, pattern.concat_dims) == (["member", "variable"], ["time"])
    assert [list(dim.keys) for dim in pattern.combine_dims[:2]] == [[*spans], ["z500", "sst"]]
    assert [url for _, url in pattern.items()] == files


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.from_regex(r"[ab](/[xy]){0,2}", fullmatch=True), st.integers(1, 3), min_size=1
    ),
    st.sampled_from([("member",), ("member", "variable")]),
)
def test_an_index_gives_each_files_dataset_and_position(counts, merge_dims):
    files = {name: [f"{name}#{n}" for n in range(count)] for name, count in counts.items()}
    pattern = DatasetPattern(files, merge_dims)
    found = [(f"{pattern.dataset(i)}#{i[TIME].value}", url) for i, url in pattern.items()]
    assert found == [(url, url) for urls in files.values() for url in urls]


def test_the_manuals_pattern_lies_beside_the_configuration(bench, tmp_path, monkeypatch):
    page = (REPOSITORY / "docs" / "pangeo-forge.md").read_text()
    module, config = re.findall(r"```(?:python|yaml)\n(.*?)```", page, re.DOTALL)[:2]
    (tmp_path / "our_pattern.py").write_text(module)
    (tmp_path / "ours.yaml").write_text(config.replace(", grid: pacific", ""))
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.chdir(bench.folder)
    bench.put("tos_historical_1.nc", sst([1, 2]))
    bench.put("tos_ssp585_1.nc", sst([3], "2000-03"))
    assert named(update(tmp_path / "ours.yaml", bench.path), "done") == {"mine"}
    assert first_cell(bench.load(bench.latest("mine"))) == [1, 2, 3]
    assert named(update(tmp_path / "ours.yaml", bench.path), "current") == {"mine"}


def test_a_pattern_that_grows_fetches_only_its_new_file(bench, declare):
    urls = [bench.put(f"{n}.nc", sst([n], f"2000-0{n}")) for n in (2, 1, 3)]
    bench.ingest(pattern=declare(sequence(urls[:2], "month")))
    bench.downloads()
    assert first_cell(bench.load(bench.ingest(pattern=declare(sequence(urls, "month"))))) == [
        1,
        2,
        3,
    ]
    assert bench.downloads() == ["3.nc"]


def test_other_dimensions_give_parts_unless_a_key_is_picked(bench, declare):
    def address(member, variable, time):
        value = 10 * member + time + 0.5 * (variable == "tos")
        fields = sst([value], f"2000-0{time}").rename(sst=variable)
        return bench.put(f"{member}{variable}{time}.nc", fields.assign(error=fields[variable] / 9))

    dims = ConcatDim("member", [1, 2]), MergeDim("variable", ["sst", "tos"])
    pattern = declare(FilePattern(address, *dims, ConcatDim("time", [1, 2])))
    parts = bench.parts("own", pattern=pattern)
    assert [part.name for part in parts] == ["own/1/sst", "own/1/tos", "own/2/sst", "own/2/tos"]
    assert first_cell(bench.load(bench.run(parts[2]))) == [21, 22]
    assert [p.name for p in bench.parts("own", pattern=pattern, variable="TOS")] == [
        "own/1",
        "own/2",
    ]
    picked = bench.ingest(pattern=pattern, variable="tos", select={"member": 1})
    assert (picked.name, first_cell(bench.load(picked))) == ("own", [11.5, 12.5])
    with pytest.raises(TradewindError, match=r"has no member 3\.0\. Choose one of: 1, 2"):
        bench.parts("own", pattern=pattern, select={"member": 3})


def test_a_patterns_login_and_secrets_are_sent_and_never_stored(bench, declare):
    def guard(request):
        login = "Bearer hidden"
        allowed = request.headers["Authorization"] == login and request.path.endswith("?k=hidden")
        return None if allowed else (403, {}, b"")

    bench.server.routes["/a.nc"] = guard
    options = {
        "fsspec_open_kwargs": {"headers": {"Authorization": "Bearer hidden"}, "block_size": 0}
    }
    urls = [bench.put("a.nc", sst([1, 2]))]
    pattern = declare(sequence(urls, "time", query_string_secrets={"k": "hidden"}, **options))
    assert first_cell(bench.load(bench.ingest(pattern=pattern))) == [1, 2]
    assert bench.survey(pattern=pattern).reason is None
    assert not any(b"hidden" in p.read_bytes() for p in bench.path.rglob("*") if p.is_file())


def test_a_patterns_file_type_is_followed(bench, declare):
    sst([1, 2]).to_zarr(bench.folder / "store", zarr_format=2)
    store = sequence([f"{bench.server.url}/store"], "time", file_type="zarr")
    assert first_cell(bench.load(bench.ingest(pattern=declare(store)))) == [1, 2]


def test_a_mistake_in_a_pattern_is_explained(bench, declare):
    keys = MergeDim("variable", ["a b", "a/b"]), ConcatDim("time", [1])
    for pattern, message in {
        "absent_module:pattern": "cannot be loaded: ModuleNotFoundError.*beside the configuration",
        declare(["a.nc"]): "is not a FilePattern",
        declare(FilePattern(lambda time: 1 / time, ConcatDim("time", [0]))): "ZeroDivisionError",
        declare(sequence(["a"], "time", file_type="opendap")): "is OPeNDAP",
        declare(FilePattern(lambda **_: "a.nc", *keys)): "two keys",
    }.items():
        with pytest.raises(TradewindError, match=message):
            bench.parts("own", pattern=pattern)
    for entry, message in {
        "pattern: '*.nc'": "belongs under `files`",
        "pattern: 'a:b', files: a.nc": "not both",
        "stored: true, grid: pacific": "`grid` has no effect",
        "stored: [../a]": "stored",
    }.items():
        with pytest.raises(TradewindError, match=message):
            parse(f"sources: {{own: {{{entry}}}}}", "ours.yaml")

"""A command deletes nothing but its own unchanged output, and no name of one is a pattern."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
import zarr

import tradewind
from tests.buckets import bucket
from tests.cli.test_commands import AMPLITUDE, LAT, LON, run
from tests.commands import named, update
from tests.fields import make_field, months, save
from tests.store.results import publish
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind.urls import expand


@pytest.fixture
def sst(tmp_path):
    index = 20 + np.cos(np.arange(372) * np.pi / 18)[:, None, None]
    return save(make_field(index, LAT, LON, months("1980-01", 372)), tmp_path / "sst.nc")


@pytest.fixture(scope="module", params=["folder", "minio", "gcs"])
def place(request, tmp_path_factory):
    with bucket(request.param, tmp_path_factory.mktemp("outputs")) as url:
        yield url


@pytest.fixture
def root(place, request):
    return Root(f"{place}/{request.node.originalname}")


def content(root, folder):
    names = list(root.objects(folder))
    return dict(zip(names, root.read_all(names), strict=True))


def test_a_name_that_looks_like_a_pattern_touches_nothing_else(root, sst):
    run("convert", sst, "-o", root.url("run1.zarr"))
    theirs = content(root, "run1.zarr")
    for name in ("run[1].zarr", "run*.zarr"):
        for command in (["convert"], ["enso", "amplitude"]):
            run(*command, sst, "-o", root.url(name))
        assert list(xr.open_zarr(root.url(name))) == AMPLITUDE
        assert not root.objects(f"{name}/sst")
    assert content(root, "run1.zarr") == theirs
    assert root.list("") == ["run*.zarr", "run1.zarr", "run[1].zarr"]
    assert expand(root.url("run[1].zarr"))[0].endswith("run[1].zarr")


def test_a_root_whose_name_looks_like_a_pattern_deletes_only_within_itself(root):
    for name in ("a1/b/c", "a[1]/b/c", "a[1]/b2"):
        root.put(name, b"x")
    Root(root.url("a[1]")).delete("b")
    assert root.objects("").keys() == {"a1/b/c", "a[1]/b2"}
    assert [url[-7:] for url in expand(root.url("a[1]/b*"))] == ["a[1]/b2"]


def test_an_output_that_was_changed_in_any_way_is_kept(root, sst):
    def add_variable(url):
        xr.Dataset({"mine": ("year", np.zeros(2))}).to_zarr(url, mode="a")

    def edit_values(url):
        zarr.open_array(f"{url}/amplitude", mode="r+", zarr_format=2)[0] = 7

    def edit_attributes(url):
        zarr.open_group(url, mode="r+", zarr_format=2, use_consolidated=False).attrs["by"] = "me"

    def add_file(url):
        Root(url).put("notes.txt", b"mine")

    for change in (add_variable, edit_values, edit_attributes, add_file):
        run("enso", "amplitude", sst, "-o", url := root.url(name := f"{change.__name__}.zarr"))
        change(url)
        before = content(root, name)
        assert "Remove it, or choose another" in run("convert", sst, "-o", url, ok=False)
        assert content(root, name) == before


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_store_that_xarray_saved_from_an_output_is_the_users(sst, tmp_path, zarr_format):
    run("enso", "amplitude", sst, "-o", tmp_path / "ours.zarr")
    copy = xr.open_zarr(tmp_path / "ours.zarr").drop_encoding().assign(mine=7)
    copy.to_zarr(theirs := tmp_path / "theirs.zarr", zarr_format=zarr_format)
    assert "exists" in run("enso", "amplitude", sst, "-o", theirs, ok=False)
    assert xr.open_zarr(theirs).mine == 7


@pytest.mark.parametrize("suffix", ["nc", "csv"])
def test_a_file_replaces_only_an_unchanged_output(root, sst, suffix):
    name, folder = f"{suffix}/out[1].{suffix}", suffix
    for window in (30, 20):
        run("enso", "amplitude", sst, "--window", window, "-o", root.url(name))
        ours = root.read(name)
    assert len(root.list(folder)) == 1 + (suffix == "csv")
    assert "also an input" in run("enso", "index", root.url(name), "-o", root.url(name), ok=False)
    run("enso", "amplitude", sst, "--window", 99, "-o", root.url(name), ok=False)
    assert root.read(name) == ours
    edited = ours[:99] + bytes([ours[99] ^ 1]) + ours[100:]
    for path, theirs in [(name, edited), (name, ours + b"1"), (f"mine.{suffix}", b"")]:
        root.put(path, theirs)
        assert "Remove it, or choose" in run("enso", "index", sst, "-o", root.url(path), ok=False)
        assert root.read(path) == theirs
    root.put(f"folder.{suffix}/a", b"")
    assert "a folder" in run("enso", "index", sst, "-o", root.url(f"folder.{suffix}"), ok=False)


def test_netcdf_that_another_program_saved_or_extended_is_the_users(sst, tmp_path):
    run("enso", "amplitude", sst, "-o", ours := tmp_path / "ours.nc")
    xr.load_dataset(ours).to_netcdf(copy := tmp_path / "copy.nc")
    xr.Dataset({"mine": 7}).to_netcdf(ours, mode="a")
    for theirs in (copy, ours):
        assert "exists" in run("enso", "amplitude", sst, "-o", theirs, ok=False)
    assert xr.load_dataset(ours).mine == 7


def test_a_users_description_of_a_table_is_kept(sst, tmp_path):
    (tmp_path / "a.csv-metadata.json").write_text("{}")
    assert "json exists" in run("enso", "index", sst, "-o", tmp_path / "a.csv", ok=False)


def test_a_release_is_no_commands_output(sst, tmp_path):
    publish(Root(tmp_path), 1.0)
    store = tmp_path / "results/enso/releases/000001.zarr"
    assert "not the output" in run("convert", sst, "-o", store, ok=False)


def test_an_output_that_is_changed_while_the_command_works_is_kept(sst, tmp_path, monkeypatch):
    run("enso", "amplitude", sst, "-o", out := tmp_path / "out.zarr")
    compute = tradewind.enso_amplitude

    def meanwhile(*arguments, **choices):
        (out / "notes.txt").touch()
        return compute(*arguments, **choices)

    monkeypatch.setattr("tradewind.enso.api.statistics.enso_amplitude", meanwhile)
    assert "notes.txt added" in run("enso", "amplitude", sst, "-o", out, ok=False)


def test_an_input_is_never_replaced_under_another_name(sst, tmp_path):
    run("convert", sst, "-o", store := tmp_path / "a.zarr")
    (link := tmp_path / "link.zarr").symlink_to(store)
    (tmp_path / "folder").symlink_to(tmp_path)
    for source, output in [
        (link, store),
        (store, link),
        (tmp_path / "folder/a.zarr", store),
        (f"file://{store}/", tmp_path / "x/../a.zarr"),
        (store, store / "inner.zarr"),
    ]:
        assert "also an input" in run("enso", "amplitude", source, "-o", output, ok=False)
    assert list(xr.open_zarr(store)) == ["sst"]
    run("enso", "amplitude", sst, "-o", link)
    assert link.is_symlink()
    assert list(xr.open_zarr(store)) == AMPLITUDE


def test_a_plot_is_written_under_exactly_its_name(sst, tmp_path):
    (tmp_path / "a0.png").write_text("mine")
    run("enso", "events", sst, "--plot", tmp_path / "a*.png")
    assert (tmp_path / "a0.png").read_text() == "mine"
    assert (tmp_path / "a*.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_whose_name_looks_like_a_pattern_holds_its_files(sst, tmp_path, monkeypatch):
    folder, decoy = tmp_path / "Climate [2026]", tmp_path / "Climate 2"
    World(models=1, ocean_spacing=10, air_spacing=15).write(folder)
    decoy.mkdir()
    for path in (folder / "x1.nc", decoy / "x2.nc", decoy / "absent.nc"):
        shutil.copy(sst, path)
    (config := folder / "tradewind.yaml").write_text(
        "sources: {own: {files: x*.nc}, absent: {files: absent.nc}}\n"
        "cmip6: {files: cmip6, datasets: [{models: SYNTH-A, variables: tas}]}"
    )
    scheduler = update(config, folder / "root")
    assert named(scheduler, "failed") == {"absent"}
    assert len(named(scheduler, "done")) == 2
    monkeypatch.chdir(folder)
    assert expand("x[0-9].nc") == [str(folder / "x1.nc")]


KILLED = """
import os, signal, sys
from tradewind.cli import main
from tradewind.store.root import Root

method, death, *arguments = sys.argv[1:]
work = getattr(Root, method)

def work_then_die(self, *given):
    work(self, *given)
    os.kill(os.getpid(), signal.Signals[death])

setattr(Root, method, work_then_die)
main(arguments)
"""


@pytest.mark.parametrize("method", ["put", "remove", "copy"])
def test_the_next_run_clears_away_what_a_killed_one_left(root, sst, method):
    if method != "put" and "://" not in str(root):
        return  # in a folder the move is a rename
    url = root.url(f"{method}/out.zarr")
    run("enso", "amplitude", sst, "-o", url)
    root.put(f"{method}/out.zarr.mine.draft/a", b"the user's")
    command = [sys.executable, "-c", KILLED, method, "SIGKILL", "convert", sst, "-o", url]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert len(root.list(method)) >= 2 + (method == "put")
    run("convert", sst, "-o", url)
    assert root.list(method) == ["out.zarr", "out.zarr.mine.draft"]
    assert xr.open_zarr(url).sst.notnull().all()
    assert not root.objects(f"{method}/out.zarr/amplitude")


def test_sigterm_leaves_no_draft(sst, tmp_path):
    command = [sys.executable, "-c", KILLED, "put", "SIGTERM", "convert", sst, "-o", "out.zarr"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 128 + signal.SIGTERM
    assert [path.name for path in tmp_path.iterdir()] == ["sst.nc"]

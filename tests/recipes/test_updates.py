"""What an update fetches, keeps and records."""

import gzip
import os

import pytest

from tests.providers import surface_temperature as surface
from tests.providers.observation_files import netcdf
from tests.recipes.bench import first_cell, months, sst
from tradewind.errors import TradewindError


def test_an_unchanged_file_is_not_downloaded(bench):
    url = bench.put("a.nc", sst([1, 2]))
    assert (found := bench.survey(files=url)).reason == "new"
    assert found.download_bytes == (bench.folder / "a.nc").stat().st_size
    assert bench.downloads() == []
    first = bench.ingest(files=url)
    assert bench.downloads() == ["a.nc"]
    assert (found := bench.survey(files=url)).reason is None
    assert found.download_bytes == 0
    assert bench.ingest(files=url) == first
    assert bench.downloads() == []


def test_only_new_or_changed_files_are_fetched_and_revisions_are_recorded(bench):
    bench.put("d/b.nc", sst([1, 2]))
    bench.put("d/c.nc", sst([3, 4], "2000-03"))
    bench.put("d/d.nc", sst([5], "2000-05"))
    files = f"{bench.server.url}/d/*.nc"
    assert bench.ingest(files=files).revised == []
    bench.downloads()
    bench.put("d/a.nc", sst([0], "1999-12"))
    bench.put("d/c.nc", sst([3, 9], "2000-03"))
    found = bench.survey(files=files)
    assert found.reason == "its files changed"
    assert found.download_bytes == sum((bench.folder / f"d/{n}.nc").stat().st_size for n in "ac")
    second = bench.ingest(files=files)
    assert bench.downloads() == ["a.nc", "c.nc"]
    assert first_cell(bench.load(second)) == [0, 1, 2, 3, 9, 5]
    assert second.revised == ["2000-04"]

    bench.put("d/b.nc", sst([7, 2]))  # the kept files' steps have moved since they were fetched
    third = bench.ingest(files=files)
    assert bench.downloads() == ["b.nc"]
    assert (first_cell(bench.load(third)), third.revised) == ([0, 7, 2, 3, 9, 5], ["2000-01"])
    assert first_cell(bench.load(second)) == [0, 1, 2, 3, 9, 5]


def test_a_file_outside_the_years_is_fetched_once(bench):
    files = [bench.put("old.nc", sst([1], "1999-12")), bench.put("new.nc", sst([2]))]
    bench.ingest(files=files, years=(2000, 2000))
    bench.put("new.nc", sst([2, 3]))
    bench.downloads()
    assert first_cell(bench.load(bench.ingest(files=files, years=(2000, 2000)))) == [2, 3]
    assert bench.downloads() == ["new.nc"]


def test_a_file_that_is_only_touched_adds_no_second_store(bench):
    url = bench.put("a.nc", sst([1, 2]))
    first = bench.ingest(files=url)
    os.utime(bench.folder / "a.nc", (1.7e9, 1.7e9))
    second = bench.ingest(files=url)
    assert (second.zarr, second.revised) == (first.zarr, [])
    assert len(list(bench.path.glob("datasets/own/releases/*.zarr"))) == 1
    assert bench.survey(files=url).reason is None


def test_a_server_that_gives_only_a_size_is_asked_every_time(bench):
    bench.server.routes["/a.nc"] = lambda _: (200, {}, netcdf(sst([1, 2])))
    first = bench.ingest(files=(url := f"{bench.server.url}/a.nc"))
    assert bench.survey(files=url).reason == "its server cannot say whether it changed"
    assert bench.ingest(files=url) == first


def test_changed_settings_read_everything_again(bench):
    url = bench.put("a.nc", sst([1, 2], "1999-12"))
    bench.ingest(files=url)
    assert bench.survey(files=url, years=(2000, 2000)).reason == "its settings changed"
    assert months(bench.load(bench.ingest(files=url, years=(2000, 2000)))) == ["2000-01"]


def test_a_changing_name_is_discovered(bench):
    _, settings = bench.publish("noaaglobaltemp", (2024, 2024), "2024-01")
    assert bench.ingest("noaaglobaltemp", **settings).last.startswith("2024-01")
    bench.publish("noaaglobaltemp", (2024, 2024), "2024-02")
    stem = "noaaglobaltemp/NOAAGlobalTemp_v6.1.0_gridded_s185001"
    bench.put(f"{stem}_e202402_c20240301T000000.nc", b"superseded")
    bench.put(f"{stem}_e202401_c20240401T000000.nc", b"made later, but shorter")
    assert bench.ingest("noaaglobaltemp", **settings).last.startswith("2024-02")


def test_ceres_takes_the_longest_of_its_files(bench):
    bench.publish("ceres-ebaf", (2024, 2024), "2024-01")
    _, settings = bench.publish("ceres-ebaf", (2024, 2024), "2024-02")
    (file,) = bench.folder.glob("ceres-ebaf/*202402.nc")
    assert bench.survey("ceres-ebaf", **settings).download_bytes == file.stat().st_size
    assert months(bench.load(bench.ingest("ceres-ebaf", **settings))) == ["2024-01", "2024-02"]


def test_a_new_month_of_jra3q_is_the_only_download(bench):
    _, settings = bench.publish("jra-3q", (2024, 2024), "2024-02")
    bench.ingest("jra-3q", **settings)
    bench.publish("jra-3q", (2024, 2024), "2024-03")
    bench.server.requests.clear()
    dataset = bench.ingest("jra-3q", **settings)
    assert (dataset.last[:7], dataset.revised) == ("2024-03", [])
    served = {path.name for path in bench.folder.rglob("*.nc")}
    assert [name[-13:] for name in bench.downloads() if name in served] == ["2024033118.nc"]


def test_a_higher_stream_of_merra2_replaces_the_lower(bench):
    _, settings = bench.publish("merra-2", (2024, 2024), "2024-02")
    before = bench.load(bench.ingest("merra-2", **settings))
    surface.merra2(bench.site("merra-2", (2024, 2024), "2024-01"), stream=401, warming=1)
    for source in (settings, {"files": f"{bench.folder}/merra-2/*/*.nc4"}):
        change = bench.load(bench.ingest("merra-2", **source)) - before
        assert change.mean(["lat", "lon"]).values == pytest.approx([1, 0], abs=1e-4)


def test_a_failed_ingest_of_bulky_files_resumes(bench):
    _, settings = bench.publish("ncep-z500")
    path = bench.folder / "ncep-z500" / "hgt.2024.nc"
    good = path.read_bytes()
    bench.put("ncep-z500/hgt.2024.nc", good[:1000])
    with pytest.raises(TradewindError, match=r"hgt\.2024\.nc: cannot be read"):
        bench.ingest("ncep-z500", **settings)
    bench.put("ncep-z500/hgt.2024.nc", good)
    earlier = {"hgt.2023.nc"} & set(bench.downloads())
    dataset = bench.ingest("ncep-z500", **settings)
    assert set(bench.downloads()) == {"hgt.2023.nc", "hgt.2024.nc"} - earlier
    assert all(len(file.sha256) == 64 for file in dataset.files)


@pytest.mark.parametrize("place", ["local", "served"])
@pytest.mark.parametrize("name", ["a.nc", "a.nc.gz", "a.zarr"])
def test_a_users_files_are_read_in_each_format(bench, name, place):
    source, path = sst([1, 2]), bench.folder / name
    if name.endswith(".zarr"):
        source.to_zarr(path, zarr_format=2)
    else:
        bench.put(name, gzip.compress(netcdf(source)) if name.endswith(".gz") else source)
    url = str(path) if place == "local" else f"{bench.server.url}/{name}"
    dataset = bench.ingest(files=url, licence="ours")
    assert (first_cell(bench.load(dataset)), dataset.licence) == ([1, 2], "ours")
    assert path.exists()
    asks_again = (name, place) == ("a.zarr", "served")
    assert bool(bench.survey(files=url, licence="ours").reason) == asks_again

"""The fast reader of deflated chunks gives what the NetCDF library gives."""

import pickle
import zipfile

import netCDF4
import numpy as np
import pytest
import xarray as xr

from tests.climate.test_reader import CLEAN, same
from tests.fields import save
from tradewind import TradewindError
from tradewind.climate import chunks
from tradewind.climate.files import open_dataset
from tradewind.climate.reader import read


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(chunks, "_SMALLEST_VARIABLE", 0)
    monkeypatch.setattr(chunks, "_SMALLEST_CHUNK", 0)


@pytest.mark.parametrize("chunk", [(1, 1, 7, 9), (2, 5, 3, 4), (3, 20, 7, 9)])
@pytest.mark.parametrize(
    ("dtype", "options", "written"),
    [
        ("f4", {}, 20),
        (">f8", {"endian": "big"}, 20),
        ("i2", {"shuffle": False}, 20),
        ("f4", {"fletcher32": True}, 20),
        ("f4", {}, 8),
    ],
)
def test_any_part_of_any_layout(tmp_path, chunk, dtype, options, written):
    random, sizes = np.random.default_rng(0), {"member": 3, "time": 20, "y": 7, "x": 9}
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w") as file:
        for name, size in sizes.items():
            file.createDimension(name, size)
        stored = file.createVariable(
            "v", dtype, sizes, "zlib", chunksizes=chunk, fill_value=5, **options
        )
        stored.scale_factor = 0.5
        stored[:, :written] = random.integers(0, 99, (3, written, 7, 9)) / 2
    expected = xr.load_dataset(path).v
    with open_dataset(str(path)) as dataset:
        for start in range(0, 20, 3):
            key = (1, slice(start, start + 3), slice(2, 6))
            np.testing.assert_array_equal(dataset.v[key], expected[key])
        for _ in range(15):
            key = tuple(
                [int(random.integers(n)), slice(*sorted(random.integers(n + 1, size=2))),
                 slice(None, None, -2), random.integers(n, size=3)][random.integers(4)]
                for n in sizes.values()
            )  # fmt: skip
            np.testing.assert_array_equal(dataset.v[key], expected[key])
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(dataset.v)), expected)


def test_a_damaged_chunk_is_refused(tmp_path):
    path = tmp_path / "a.nc"
    save(CLEAN, path, encoding={"sst": {"zlib": True, "chunksizes": (24, 5, 12)}})
    same(read(path))
    data = bytearray(path.read_bytes())
    data[data.rindex(b"\x78\x5e") + 200] ^= 1
    path.write_bytes(data)
    with pytest.raises(TradewindError, match=r"a\.nc: cannot be read .*does not inflate"):
        read(path)


def test_a_zip_is_read_whatever_its_name_and_its_other_contents(tmp_path):
    parts = {"2001.nc": CLEAN[12:], "2000.nc": CLEAN[:12], "accum.nc": CLEAN.rename("tp")}
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.writestr("provenance.json", "{}")
        for name, field in parts.items():
            archive.write(save(field, tmp_path / name), name)
    same(read(tmp_path / "download.nc", "sst"))

"""Tiny releases, and reading them as users do."""

import io
import json
from zipfile import BadZipFile

import fsspec
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tradewind.store import releases
from tradewind.store.artifacts import JobRecord


def origin(key="k", synthetic=False):
    return JobRecord(job="a/b", job_version=1, key=key, settings={}, inputs={}, synthetic=synthetic)


def result(value, **variables):
    attrs = {"title": "Test", "headline": f"It is {value}", "headline_value": value}
    variables = {"x": ("year", [value, np.nan]), **variables}
    return xr.Dataset(variables, {"year": [2000, 2001]}, attrs)


def page(result, *_):
    return {"html": result.attrs["headline"].encode()}


def publish(root, value, synthetic=False, provenance=None, study="enso"):
    made = origin(str(value), synthetic)
    return releases.publish(root, study, result(value), made, provenance or {}, page)


def pointer(root, study="enso"):
    fs, path = fsspec.url_to_fs(root.url(f"results/{study}/latest.json"))
    return json.loads(fs.cat_file(path, start=0))  # in one request


def assert_follows(root, value, study="enso"):
    """The fixed addresses and the index show the release with this value or, for None, none."""
    csv, page, index = (
        root.read(f"results/{path}").decode()
        for path in (f"{study}/latest.csv", f"{study}/latest.html", "index.html")
    )
    address = f"zip::{root.url(f'results/{study}/latest.zarr.zip')}"
    if value is None:
        with pytest.raises(BadZipFile):
            xr.open_zarr(address)
        assert all("Every release" in text and "withdrawn" in text for text in (csv, page, index))
        assert "It is" not in csv + page
    else:
        assert xr.open_zarr(address, chunks=None).identical(read_plainly(root, study))
        assert pd.read_csv(io.StringIO(csv)).value.item() == value
        assert page == f"It is {value}"
        assert f"<p>It is {value}</p>" in index


def read_plainly(root, study="enso"):
    return xr.open_zarr(root.url(f"results/{study}/{pointer(root, study)['zarr']}"))

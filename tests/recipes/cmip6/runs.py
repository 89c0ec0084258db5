"""Tiny model runs of known values, and the calls that every test makes."""

import numpy as np
import xarray as xr

from tests.providers.cmip6 import file_name
from tradewind.cmip6 import Archives, Request, Run
from tradewind.sources import Pipelines
from tradewind.store import datasets
from tradewind_recipes import update
from tradewind_recipes.cmip6.offers import monthly_table
from tradewind_recipes.cmip6.selection import find_runs

R1, R2, R3 = (f"r{n}i1p1f1" for n in (1, 2, 3))
HISTORICAL = {"historical": (1850, 2014)}
BOTH = HISTORICAL | {"ssp585": (2015, 2100)}
PAST, FUTURE = (Run("M", experiment, R1, "tos") for experiment in BOTH)


def run(experiment, *spans, value=1.0, member=R1, variable="tos", grid="gn", units="degC"):
    """A constant field of model M over these years, in the 360-day calendar."""
    spans = spans or [BOTH.get(experiment, (2015, 2100))]
    months = np.concatenate([np.arange(a * 12, b * 12 + 12) for a, b in spans]) - 1850 * 12
    time = {"units": "days since 1850-01-01", "calendar": "360_day"}
    values = np.full((months.size, 2, 3), value, "float32")
    return xr.Dataset(
        {variable: (("time", "lat", "lon"), values, {"units": units})},
        {"time": ("time", months * 30.0 + 15, time), "lat": [-45.0, 45], "lon": [0.0, 120, 240]},
        {
            "activity_id": "CMIP",
            "institution_id": "LAB",
            "source_id": "M",
            "experiment_id": experiment,
            "variant_label": member,
            "table_id": monthly_table(variable),
            "variable_id": variable,
            "grid_label": grid,
        },
    )


def save(folder, dataset, name=None):
    folder.mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path := folder / (name or file_name(dataset)))
    return path


def find(settings, root, experiments=BOTH, members=1, variables=("tos",)):
    return find_runs(Archives(**settings), Request(("M",), experiments, variables, members), root)


def ingested(ingest, root):
    """The manifest and the field."""
    dataset = update.ingest(update.survey(ingest, root), root, Pipelines())
    return dataset, datasets.load(root, dataset)

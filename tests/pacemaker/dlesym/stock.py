"""DLESyM as earth2studio loads and rolls it out, without any of Tradewind's changes."""

import numpy as np

from tradewind.pacemaker.dlesym import library


def load(weights, atmosphere=0, ocean=0):
    model_class = library.model_class()
    from earth2studio.models.auto import Package

    return model_class.load_model(Package(weights), atmosphere, ocean, version="v1.0")


def load_v0(weights):
    library.model_class()
    from earth2studio.models.auto import Package
    from earth2studio.models.px import DLESyMv0_ISCCP_ERA5

    return DLESyMv0_ISCCP_ERA5.load_model(Package(weights))


def atmosphere_alone(weights, history, sst, time):
    """One step of v1.0's standalone atmosphere, from four leads of air and one of SST."""
    library.model_class()
    from earth2studio.models.auto import Package
    from earth2studio.models.px import DLESyMAtmos
    from earth2studio.utils.coords import coord_array_like
    from earth2studio.utils.cupy import backend, from_torch

    model = DLESyMAtmos.load_model(Package(weights), version="v1.0")
    axes = {"batch": np.arange(len(history)), "time": np.array([time])}
    with backend("torch"):
        inputs = [
            from_torch(values[:, None], coord_array_like(coords, axes))
            for values, coords in ((history, model.input_coords()), (sst, model.forcing_coords()))
        ]
        return model(*inputs).e2s.to_torch()[0][:, 0]


def rollout(model, first, time):
    """Each step's 16 leads, by (member, lead, variable, face, row, column)."""
    from earth2studio.utils.coords import coord_array_like
    from earth2studio.utils.cupy import backend, from_torch

    axes = {"batch": np.arange(len(first)), "time": np.array([time])}
    state = from_torch(
        first[:, None], coord_array_like(model.input_coords(), axes), backend="torch"
    )
    steps = model.create_iterator(state)
    while True:
        with backend("torch"):
            output = next(steps)
        yield output.e2s.to_torch()[0][:, 0]

"""Stand-in weights in the layout that earth2studio loads, and states to start them from."""

import numpy as np
import torch
import xarray as xr
import yaml

from tradewind.pacemaker.dlesym import library
from tradewind.pacemaker.dlesym.states import LEADS

CLIMATE = {
    "z500": (55_000, 2_700),
    "tau300-700": (61_000, 2_600),
    "z1000": (900, 900),
    "t2m": (287, 15),
    "tcwv": (25, 15),
    "t850": (280, 12),
    "z250": (103_000, 4_600),
    "ws10m": (6, 3),
    "sst": (291, 10),
}
"""Roughly each variable's mean and standard deviation, in the model's units and order."""
AIR = list(CLIMATE)[:-1]


def coordinates(nside):
    """Latitude and longitude by (face, row, column), from earth2studio's own grid."""
    library.model_class()
    from earth2studio.grids import HEALPixGrid

    grid = HEALPixGrid(int(np.log2(nside)), "xy", "face", "north", True).coords()
    return np.asarray(grid["lat"]), np.asarray(grid["lon"])


def _warmth(lat):
    return (1 - 3 * np.sin(np.radians(lat)) ** 2).astype(np.float32)


def write_package(folder, nside, make, pairs=1):
    """`pairs` checkpoints of each network that `make` gives, with seeded random weights."""
    lat, lon = coordinates(nside)
    for part in ("atmos", "ocean"):
        (folder / "v1.0" / part).mkdir(parents=True)
    for name, values in {"hpx_lat": lat, "hpx_lon": lon, "warmth": 0.9 * _warmth(lat)}.items():
        np.save(folder / f"{name}.npy", values)
    files = [f"{number}.mdlus" for number in range(pairs)]
    for seed, file in enumerate(files):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            atmosphere, ocean = make()
        atmosphere.save(folder / "v1.0" / "atmos" / file)
        ocean.save(folder / "v1.0" / "ocean" / file)
    scaling = {name: {"mean": mean, "std": std} for name, (mean, std) in CLIMATE.items()}
    version = {
        "data": {"nside": nside, "scaling": scaling},
        "models": {"atmos_model_checkpoints": files, "ocean_model_checkpoints": list(files)},
        "io": {
            "atmos_constants": ["warmth"] * getattr(atmosphere, "n_constants", 1),
            "ocean_constants": ["warmth"],
            "atmos_input_times": [-18, -12, -6, 0],
            "ocean_input_times": [-48, 0],
            "atmos_output_times": list(range(6, 97, 6)),
            "ocean_output_times": [48, 96],
            "atmos_variables": AIR,
            "ocean_variables": ["sst"],
            "atmos_coupling_variables": ["sst"],
            "ocean_coupling_variables": ["z1000", "ws10m"],
        },
    }
    top = {
        "versions": {"v1.0": {"path": "v1.0", "deprecated": True}},
        "stand_in": "untrained networks with random weights",
    }
    (folder / "v1.0" / "config.yaml").write_text(yaml.safe_dump(version))
    (folder / "config.yaml").write_text(yaml.safe_dump(top))
    return str(folder)


def states(nside, count=3):
    """Warm tropics and noise, as earth2studio's input array."""
    lat, _ = coordinates(nside)
    noise = np.random.default_rng(0).standard_normal((count, 9, 9, *lat.shape), np.float32)
    mean, std = np.array([*CLIMATE.values()], np.float32).T[..., None, None, None]
    return xr.DataArray(
        mean + std * (0.9 * _warmth(lat) + 0.05 * noise),
        {"lead_time": LEADS, "variable": np.array([*CLIMATE], object)},
        ("time", "lead_time", "variable", "face", "height", "width"),
        "state",
    )

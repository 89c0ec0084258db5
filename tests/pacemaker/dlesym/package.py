"""Stand-in weights in the layout that earth2studio loads, and states to start them from."""

import io
import json
import tarfile
import zipfile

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
_AIR, TTR = dict([*CLIMATE.items()][:-1]), (-870_000, 150_000)
V0_CLIMATE = _AIR | {"rlut": (320, 40), "sst": CLIMATE["sst"]}
V0_ERA5 = _AIR | {"ttr": TTR, "sst": CLIMATE["sst"]}


def coordinates(nside):
    """Latitude and longitude by (face, row, column), from earth2studio's own grid."""
    library.model_class()
    from earth2studio.grids import HEALPixGrid

    grid = HEALPixGrid(int(np.log2(nside)), "xy", "face", "north", True).coords()
    return np.asarray(grid["lat"]), np.asarray(grid["lon"])


def _warmth(lat):
    return (1 - 3 * np.sin(np.radians(lat)) ** 2).astype(np.float32)


def land(lat, lon):
    """The land fraction of two continents that the Earth does not have, one of them polar."""
    return np.where(((np.abs(lat) < 35) & (lon > 255) & (lon < 290)) | (lat < -72), 0.8, 0.1)


def write_package(folder, nside, make, pairs=1, version="v1.0"):
    """`pairs` checkpoints of each network that `make` gives, with seeded random weights."""
    lat, lon = coordinates(nside)
    is_v0, climate = version == "v0", V0_CLIMATE if version == "v0" else CLIMATE
    constants = {"land_sea_mask": land(lat, lon), "warmth": 0.9 * _warmth(lat)}
    places = {part: folder if is_v0 else folder / version / part for part in ("atmos", "ocean")}
    for place in places.values():
        place.mkdir(parents=True, exist_ok=True)
    for name, values in ({"hpx_lat": lat, "hpx_lon": lon} | constants).items():
        np.save(folder / f"{name}.npy", values)
    files = {part: [f"{part}_model_{n}.mdlus" for n in range(pairs)] for part in places}
    for seed in range(pairs):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            networks = dict(zip(places, make(), strict=True))
        for part, network in networks.items():
            network.save(places[part] / files[part][seed])
    scaling = {name: {"mean": mean, "std": std} for name, (mean, std) in climate.items()}
    config = {
        "data": {"nside": nside, "scaling": scaling},
        "models": {f"{part}_model_checkpoints": names for part, names in files.items()},
        "io": {
            **{
                f"{part}_constants": [*constants][: getattr(network, "n_constants", 2)]
                for part, network in networks.items()
            },
            "atmos_input_times": [-18, -12, -6, 0],
            "ocean_input_times": [-48, 0],
            "atmos_output_times": list(range(6, 97, 6)),
            "ocean_output_times": [48, 96],
            "atmos_variables": [*climate][:-1],
            "ocean_variables": ["sst"],
            "atmos_coupling_variables": ["sst"],
            "ocean_coupling_variables": ["z1000", "ws10m"] + ["rlut"] * is_v0,
        },
    }
    if is_v0:
        _write_radiation(folder, lat.shape)
    else:
        (folder / version / "config.yaml").write_text(yaml.safe_dump(config))
        config = {"versions": {version: {"path": version, "deprecated": True}}}
    config["stand_in"] = "untrained networks with random weights"
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return str(folder)


def _write_radiation(folder, shape):
    """The climatologies that convert ERA5's radiation. ISCCP's mean gains 0.1 W m-2 a day."""
    day = xr.DataArray(days := np.arange(1, 367), {"dayofyear": days})
    one = xr.ones_like(day) * xr.DataArray(np.ones(shape, "f4"), dims=("face", "height", "width"))
    era5 = xr.Dataset({"ttr1h_mean": TTR[0] * one, "ttr1h_std": TTR[1] * one})
    era5.to_netcdf(folder / "era5_ttr_doy_stats_hpx64.nc")
    isccp = xr.Dataset({"olr_mean": one * (300 + 0.1 * day), "olr_std": 30 * one})
    isccp.to_netcdf(folder / "isccp_olr_doy_stats_hpx64.nc")


def as_published(path):
    """Rewrite a checkpoint as physicsnemo 1.0 saved one: a tar, with its modules' old names."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    old, text = "physicsnemo.models.dlwp_healpix_layers.", files["args.json"].decode()
    for today, then in {
        "physicsnemo.models.dlwp_healpix.layers.UNetEncoder": f"{old}healpix_encoder.UNetEncoder",
        "physicsnemo.models.dlwp_healpix.layers.UNetDecoder": f"{old}healpix_decoder.UNetDecoder",
        "physicsnemo.models.dlwp_healpix.layers.HEALPixAvgPool": f"{old}healpix_blocks.AvgPool",
        "physicsnemo.models.dlwp_healpix.layers.": f"{old}healpix_blocks.",
        "physicsnemo.nn.CappedGELU": "physicsnemo.models.layers.activations.CappedGELU",
        ', "legacy_skip_rule": true': "",
    }.items():
        assert today in text
        text = text.replace(today, then)
    arguments = json.loads(text)
    del arguments["__args__"]["is_diagnostic"]
    arguments["__args__"]["enable_healpixpad"] = True
    metadata = {"physicsnemo_version": "1.0.0", "mdlus_file_version": "0.1.0"}
    files |= {"args.json": json.dumps(arguments).encode()}
    files |= {"metadata.json": json.dumps(metadata).encode()}
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def states(nside, count=3, climate=CLIMATE):
    """Warm tropics and noise, as earth2studio's input array."""
    lat, _ = coordinates(nside)
    shape = (count, 9, len(climate), *lat.shape)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    mean, std = np.array([*climate.values()], np.float32).T[..., None, None, None]
    return xr.DataArray(
        mean + std * (0.9 * _warmth(lat) + 0.05 * noise),
        {"lead_time": LEADS, "variable": np.array([*climate], object)},
        ("time", "lead_time", "variable", "face", "height", "width"),
        "state",
    )

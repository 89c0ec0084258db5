import gzip

import numpy as np
import pytest
import xarray as xr

from tradewind.synthetic.world import World


class Written:
    """A world's files, read with xarray alone."""

    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.paths = world.write(folder)

    def open(self, path):
        path = self.folder / path
        source = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path
        return xr.load_dataset(source, decode_times=xr.coders.CFDatetimeCoder(use_cftime=True))

    def model(self, model, variable, experiment, member=1):
        paths = sorted(self.folder.glob(f"cmip6/{model}/{variable}_*_{experiment}_r{member}i*.nc"))
        return xr.concat([self.open(path)[variable] for path in paths], "time")

    def imbalance(self, model, experiment):
        down, reflected, emitted = (
            self.model(model, v, experiment) for v in ("rsdt", "rsut", "rlut")
        )
        net = down - reflected - emitted
        return net.weighted(np.cos(np.radians(net.lat))).mean(("lat", "lon"))


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    world = World(
        members=1, scenarios=("ssp585",), last_year=2030, control_years=30, air_spacing=7.5,
        daily_years=6,
    )  # fmt: skip
    return Written(world, tmp_path_factory.mktemp("world"))

"""Additional observational products: second reconstructions, a satellite record and two tables."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.synthetic import layouts, patterns
from tradewind.synthetic.noise import red
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World

_SATELLITE_FROM = 1985


def write_products(world: World, folder: Path) -> None:
    """Write second records of SST and air temperature, net flux, and tables of forcing and PDO.

    Parameters
    ----------
    world
        The world whose observations they are derived from.
    folder
        The root folder of the world's files. These go under `products/`.
    """
    folder, run = folder / "products", world.observed()
    last, other, series = run.years[1], _reconstructed(run), run.indices()
    net = series.imbalance.sel(time=slice(str(_SATELLITE_FROM), None)).rename("net")
    for name, field, description in (
        ("sst", world.sst(other, (1870, last)), "a second reconstruction of SST"),
        ("temperature", world.air_temperature(other, (1940, last)), "a reanalysis"),
        ("satellite", net, "global net flux at the top of the atmosphere"),
    ):
        layouts.write_plain(folder / f"{name}.nc", field, description)
    (folder / "forcing.csv").write_text(forcing_table(series.forcing))
    (folder / "pdo.dat").write_text(pdo_table(series.nino34))


def forcing_table(forcing: xr.DataArray) -> str:
    """Format forcing as the annual CSV table of the Indicators of Global Climate Change.

    Parameters
    ----------
    forcing
        The monthly radiative forcing in W m-2. An incomplete year is left out.
    """
    lines = ["Synthetic data", "time,timebound_lower,timebound_upper,anthro,total,minor"]
    years = forcing.groupby("time.year")
    lines += [f"{y}.5,{y},{y + 1},9,{v.mean():.6f},0" for y, v in years if v.size == 12]
    return "\n".join([*lines, ""])


def pdo_table(nino34: xr.DataArray) -> str:
    """Format a stand-in for the Pacific Decadal Oscillation (PDO) index as NOAA's text table.

    Parameters
    ----------
    nino34
        The monthly Nino3.4 anomaly, whose 24-month running mean serves as the index.
    """
    index = nino34.rolling(time=24, min_periods=1).mean()
    header = "Year  Jan   Feb   Mar   Apr   May   Jun   Jul   Aug   Sep   Oct   Nov   Dec"
    lines = [" Synthetic PDO Index:", header]
    for year, months in index.groupby("time.year"):
        # The table marks the missing months of its last year with 99.99.
        values = [*months.values, *[99.99] * (12 - months.size)]
        lines.append(f"{year}" + "".join(f"{value:6.2f}" for value in values))
    return "\n".join([*lines, ""])


def _reconstructed(run: Run) -> Run:
    """Add an error to each mode, which shrinks from 0.1 K to 0.03 K over 150 years."""
    noise = run.noise.child("reconstruction")
    months, modes = run.coefficients.shape
    size = np.interp(np.arange(months), (0, 1800), (0.1, 0.03))
    error = size[:, None] * red(noise.monthly(months, modes), 24)
    error[:, [patterns.UNIFORM, patterns.POLAR]] *= 0.3
    return replace(run, noise=noise, coefficients=run.coefficients + error)

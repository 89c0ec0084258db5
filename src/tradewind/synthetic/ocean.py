"""An equatorial ocean built from known coefficients, and its Bjerknes terms worked out by hand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.synthetic import layouts
from tradewind.synthetic.axes import SYNTHETIC, Years

DEGREE, YEAR = 111_195.0, 31_557_600.0
LEVELS = np.array([4.0, 18, 36, 52, 75, 105, 150, 210, 300])
CMIP6 = {
    "temperature": "thetao",
    "u": "uo",
    "v": "vo",
    "w": "wo",
    "stress": "tauu",
    "heating": "hfds",
}
SODA = {
    "temperature": "temp",
    "u": "u",
    "v": "v",
    "w": "wt",
    "stress": "taux",
    "heating": "net_heating",
}

Fields = dict[str, xr.DataArray]
"""By role, such as `temperature`."""


@dataclass(frozen=True)
class KnownOcean:
    """Currents are in m/s, stress in Pa; pairs answer the remote and the local wind."""

    mu: tuple = (0.008, 0.002)
    beta_u: tuple = (6.0, 3.0)
    beta_v: tuple = (-0.5, -0.9)
    beta_w: tuple = (-1e-4, -3e-4)
    beta_h: float = 1500.0
    a_h: float = 0.06
    damping: float = 14.0
    u: float = -0.15
    v: float = 0.03
    """At 2.5N. It grows linearly from the equator."""
    w: float = 8e-6
    warming: tuple = (0.0, 0.0)
    """Added at the middles of the central and the eastern box."""

    def terms(self, from_divergence: bool = False) -> dict[str, float]:
        """In yr-1."""
        lift = 50 / (2.5 * DEGREE)
        w = lift * self.v if from_divergence else self.w
        beta_w = lift * np.array(self.beta_v) if from_divergence else self.beta_w
        upwelling = 0.75 * w / 50
        spreading = -2 * (25 / 3) * DEGREE * self.v / 2.5 / (10 * DEGREE) ** 2
        rates = {
            "DD": -(self.u / (60 * DEGREE) + spreading + upwelling),
            "TD": -self.damping / (4.1e6 * 50),
            "ZA": np.dot(self.mu, self.beta_u) * 0.04 / DEGREE,
            "MA": np.dot(self.mu, self.beta_v) * -(2 * 0.03 * 2.5) / DEGREE,
            "VA": np.dot(self.mu, beta_w) * -3 / 50,
            "TH": self.mu[0] * self.beta_h * self.a_h * upwelling,
        }
        return {term: rate * YEAR for term, rate in rates.items()}

    def fields(self, curvilinear: bool = False, years: Years = (1980, 2014)) -> Fields:
        """Each role's field, as a file would hold it. The currents' cells are staggered."""
        count = 12 * (years[1] - years[0] + 1)
        draws = np.random.default_rng(0).normal(size=(count // 12, 12, 3))
        # Uncorrelated and without a seasonal cycle, so that every regression has one exact answer.
        series = np.linalg.qr((draws - draws.mean(axis=0)).reshape(count, 3))[0] * count**0.5
        time = {"time": xr.date_range(f"{years[0]}-01", periods=count, freq="MS", unit="s")}
        sst, gust, breeze = (xr.DataArray(column, time) for column in series.T)
        season = xr.DataArray(np.cos(np.arange(count) * np.pi / 6), time)
        remote, local = self.mu[0] * sst + 0.003 * gust, self.mu[1] * sst + 0.003 * breeze
        depth = xr.DataArray(LEVELS, {"lev": ("lev", LEVELS, {"units": "m", "positive": "down"})})

        def driven(beta: tuple) -> xr.DataArray:
            return beta[0] * remote + beta[1] * local

        def temperature(lat: xr.DataArray, lon: xr.DataArray) -> xr.DataArray:
            central, eastern = self.warming
            normal = 28 - 0.04 * (lon - 210) + 0.03 * lat**2
            normal = normal + central + (eastern - central) * (lon - 190) / 62.5
            thermocline = 170 + self.beta_h * remote * (lon - 202.5) / 80
            below = normal - 3 + self.a_h * self.beta_h * remote / 2
            upper = xr.where(depth < 60, normal + sst + season, below)
            return xr.where(depth < 100, upper, 20 - 0.05 * (depth - thermocline))

        made: dict[str, tuple[str, Any]] = {
            "temperature": ("degC", temperature),
            "u": ("m s-1", lambda *_: (self.u + driven(self.beta_u)) * (depth < 60)),
            "v": ("m/s", lambda lat, _: (self.v + driven(self.beta_v)) * lat / 2.5 * (depth < 60)),
            "w": ("m s-1", lambda *_: (self.w + driven(self.beta_w)) * depth / 50),
            "stress": ("Pa", lambda _, lon: remote + (local - remote) * (lon - 190) / 50 - 0.03),
            "heating": ("W m-2", lambda *_: 80 - self.damping * sst + 9 * gust + 30 * season),
        }
        found = {}
        for role, (units, make) in made.items():
            lat, lon, coords = _grid(curvilinear, 0.5 * (role in "uv"))
            field = (make(lat, lon) + 0 * lat * lon).transpose("time", ..., *lat.dims)
            field = field.assign_coords(coords).astype("float32").rename(CMIP6[role])
            found[role] = field.drop_attrs(deep=False).assign_attrs(units=units, **SYNTHETIC)
            if "lev" in field.dims:
                found[role] = found[role].assign_coords(lev=depth.lev)
        return found


def write_soda(folder: Path, fields: Fields) -> Path:
    """Write all fields to one file under SODA's names, with the currents on their own axes."""
    staggered = {"lat": "yu_ocean", "lon": "xu_ocean"}
    soda = {SODA[r]: f.rename(staggered) if r in "uv" else f for r, f in fields.items()}
    dataset = xr.Dataset(soda, attrs=layouts.labels("an ocean in the layout of SODA"))
    (folder / "soda").mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path := folder / "soda" / "ocean.nc")
    return path


def write_model_ocean(folder: Path, model: str, experiment: str, fields: Fields) -> None:
    """Write each field as the first member's."""
    for role, field in fields.items():
        table = "Amon" if role == "stress" else "Omon"
        path = layouts.cmip6_path(folder, field, table, model, experiment, "r1i1p1f1")
        path.parent.mkdir(parents=True, exist_ok=True)
        field.to_dataset().assign_attrs(layouts.labels(f"{model} {experiment}")).to_netcdf(path)


def _grid(curvilinear: bool, shift: float) -> tuple[xr.DataArray, xr.DataArray, dict[str, Any]]:
    rows, columns = np.arange(-9, 9.1, 1.2) + shift, np.arange(113, 290, 7.0) + shift
    if not curvilinear:
        lat, lon = xr.broadcast(xr.DataArray(rows, dims="lat"), xr.DataArray(columns, dims="lon"))
        return lat, lon, {"lat": rows, "lon": columns}
    lat, lon = xr.broadcast(xr.DataArray(rows, dims="j"), xr.DataArray(columns, dims="i"))
    lat, lon = lat + 0.8 * np.sin(lon / 25), lon + 0.3 * lat
    return lat, lon, {"latitude": lat, "longitude": lon}

"""An equatorial ocean built from known coefficients, with its Bjerknes terms in closed form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.synthetic import layouts
from tradewind.synthetic.axes import SYNTHETIC, Years

# Metres in a degree of latitude, and seconds in a year.
DEGREE, YEAR = 111_195.0, 31_557_600.0
LEVELS = np.r_[4.0, 18, 36, 52, 75, 105, 135:206:10, 240, 300]
# Each field's role here, and its variable's name in CMIP6 and in SODA.
_ROLES = ("temperature", "u", "v", "w", "stress", "heating")
_CMIP6 = dict(zip(_ROLES, ("thetao", "uo", "vo", "wo", "tauu", "hfds"), strict=True))
_SODA = dict(zip(_ROLES, ("temp", "u", "v", "wt", "taux", "net_heating"), strict=True))

Fields = dict[str, xr.DataArray]
"""Ocean fields by their role, such as `temperature`."""


@dataclass(frozen=True)
class KnownOcean:
    """A linear equatorial ocean whose Bjerknes stability index is known exactly.

    The pairs `mu`, `beta_u`, `beta_v` and `beta_w` refer to the remote and the local wind.

    Parameters
    ----------
    mu
        The response of zonal wind stress to SST, in Pa K-1.
    beta_u, beta_v, beta_w
        The responses of the zonal, meridional and vertical currents to stress, in m s-1 Pa-1.
    beta_h
        The response of the thermocline's tilt to the remote stress, in m Pa-1.
    a_h
        The response of subsurface temperature to the thermocline's depth, in K m-1.
    damping
        The surface heat loss per K of SST, in W m-2 K-1.
    u, v, w
        The mean currents in m s-1. `v` is the value at 2.5N and grows linearly from the equator,
        and `w` is the value at a depth of 50 m.
    warming
        The change in mean temperature at the middles of the central and the eastern box, in K.
    """

    mu: tuple = (0.008, 0.002)
    beta_u: tuple = (6.0, 3.0)
    beta_v: tuple = (-0.5, -0.9)
    beta_w: tuple = (-1e-4, -3e-4)
    beta_h: float = 1500.0
    a_h: float = 0.06
    damping: float = 14.0
    u: float = -0.15
    v: float = 0.03
    w: float = 8e-6
    warming: tuple = (0.0, 0.0)

    def terms(self, from_divergence: bool = False) -> dict[str, float]:
        """Return the exact terms of the Bjerknes index, in yr-1.

        Parameters
        ----------
        from_divergence
            Whether the vertical velocity is derived from the horizontal divergence, instead of `w`.

        Returns
        -------
        dict
            Dynamic and thermodynamic damping (`DD`, `TD`), the zonal, meridional and vertical
            advective feedbacks (`ZA`, `MA`, `VA`), and the thermocline feedback (`TH`).
        """
        # The mixed layer is 50 m deep. Continuity turns the current at 2.5N into upwelling there.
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
        """Return the monthly fields under their CMIP6 names, with `u` and `v` on a staggered grid.

        Parameters
        ----------
        curvilinear
            Whether to use a distorted grid with two-dimensional coordinates.
        years
            The first and last year, both included.
        """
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
            return xr.where(depth < 100, upper, 20 - 10 * np.tanh((depth - thermocline) / 40))

        formulas: dict[str, tuple[str, Any]] = {
            "temperature": ("degC", temperature),
            "u": ("m s-1", lambda *_: (self.u + driven(self.beta_u)) * (depth < 60)),
            "v": ("m/s", lambda lat, _: (self.v + driven(self.beta_v)) * lat / 2.5 * (depth < 60)),
            "w": ("m s-1", lambda *_: (self.w + driven(self.beta_w)) * depth / 50),
            "stress": ("Pa", lambda _, lon: remote + (local - remote) * (lon - 190) / 50 - 0.03),
            "heating": ("W m-2", lambda *_: 80 - self.damping * sst + 9 * gust + 30 * season),
        }
        by_role = {}
        for role, (units, make) in formulas.items():
            lat, lon, coords = _grid(curvilinear, 0.5 * (role in ("u", "v")))
            # Adding zero broadcasts a formula that does not depend on position onto the grid.
            field = (make(lat, lon) + 0 * lat * lon).transpose("time", ..., *lat.dims)
            field = field.assign_coords(coords).astype("float32").rename(_CMIP6[role])
            by_role[role] = field.drop_attrs(deep=False).assign_attrs(units=units, **SYNTHETIC)
            if "lev" in field.dims:
                by_role[role] = by_role[role].assign_coords(lev=depth.lev)
        return by_role


def write_soda(folder: Path, fields: Fields) -> Path:
    """Write all fields to `soda/ocean.nc` under SODA's names, with `u` and `v` on their own axes.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    fields
        The result of `KnownOcean.fields`, on the regular grid.
    """
    staggered = {"lat": "yu_ocean", "lon": "xu_ocean"}
    soda = {_SODA[r]: f.rename(staggered) if r in ("u", "v") else f for r, f in fields.items()}
    dataset = xr.Dataset(soda, attrs=layouts.labels("an ocean in the layout of SODA"))
    (folder / "soda").mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(path := folder / "soda" / "ocean.nc")
    return path


def write_model_ocean(folder: Path, model: str, experiment: str, fields: Fields) -> None:
    """Write each field as a CMIP6 file of the model's first member.

    Parameters
    ----------
    folder
        The root folder of the world's files.
    model, experiment
        The names that go into the files' paths and titles.
    fields
        The result of `KnownOcean.fields`.
    """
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

"""The synthetic world: its settings, its truth, its fields and its files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field, field_validator, model_validator

from tradewind.errors import TradewindError
from tradewind.settings import Settings
from tradewind.synthetic import axes, fields, layouts
from tradewind.synthetic.axes import Years
from tradewind.synthetic.climates import MODEL_NAMES, OBSERVED, Climate, draw_climate
from tradewind.synthetic.dynamics import prescribe, simulate
from tradewind.synthetic.forcing import FIRST_YEAR, LAST_HISTORICAL_YEAR, Scenario
from tradewind.synthetic.noise import Noise
from tradewind.synthetic.patterns import Patch, radiative_parts
from tradewind.synthetic.runs import Run
from tradewind.synthetic.weather import Weather, teleconnection

_OBSERVED_SCENARIO = "ssp245"
# Daily height counts back from a fixed year, so that a later `last_month` only appends to it.
_DAILY_ANCHOR = 2025
_YEARS_PER_FILE = (300, 50, 100)
_MAX_VALUES_PER_FILE = 40_000_000


class World(Settings):
    """A synthetic climate, with its observations and its models.

    The same settings give the same values. Adding models, members, scenarios or years leaves the
    existing values unchanged.
    """

    seed: int = 0
    models: int = Field(3, ge=1, le=len(MODEL_NAMES))
    members: int = Field(2, ge=1, le=100)
    scenarios: tuple[Scenario, ...] = ("ssp245", "ssp585")
    last_year: int = Field(2100, gt=LAST_HISTORICAL_YEAR, le=2300)
    """The last year of the scenarios. Only ssp585 goes beyond 2100."""
    control_years: int = Field(0, ge=0, le=2000)
    """The length of piControl in years: 0 for no such run, or at least 30."""
    ocean_spacing: float = Field(5.0, ge=1, le=10)
    """Degrees between the points of sea surface temperature."""
    air_spacing: float = Field(5.0, ge=1, le=15)
    """Degrees between the points of air temperature and height."""
    last_month: str = Field("2024-12", pattern=r"^(198[1-9]|199\d|20\d\d)-(0[1-9]|1[0-2])$")
    """The last month of the observations, from 1981-01 to 2099-12."""
    daily_years: int = Field(0, ge=0, le=_DAILY_ANCHOR - FIRST_YEAR)
    """Daily height starts this many years before 2025 and goes on to `last_month`."""
    mean_state_effect: float = Field(1.0, ge=0)
    """Scales the mean state's effect on ENSO in every climate. At 0 the amplitude is constant."""
    overshoot: float = Field(0.0, ge=0, le=1)
    """The K of ENSO amplitude that the models with wrong physics add for each K of warming."""
    drawn_truth: bool = False
    """Whether the observed Green's function is drawn like a model's, or lies at their centre."""
    blocking_effect: float = Field(0.0, ge=0, le=2)
    """At 1, each K of Nino3.4 makes blocks a quarter rarer and moves them 12 degrees east."""
    patches: tuple[Patch, ...] = (
        Patch(lat=0, lon=125, warming=0.8, first_year=1980, last_year=2005),
        Patch(lat=-28, lon=272, warming=-1.0, first_year=1980, last_year=2005, radius=13),
    )
    """Regional changes in the observed world only. The defaults create its pattern effect."""

    @field_validator("ocean_spacing", "air_spacing")
    @classmethod
    def _divides_the_globe(cls, spacing: float) -> float:
        if not np.isclose(180 / spacing, round(180 / spacing)):
            raise ValueError("must divide 180 degrees")
        return spacing

    @model_validator(mode="after")
    def _consistent(self) -> "World":
        if len(set(self.scenarios)) < len(self.scenarios):
            raise ValueError("`scenarios` lists the same scenario twice")
        if 0 < self.control_years < 30:
            raise ValueError("`control_years` must be 0 or at least 30")
        if self.daily_years and _DAILY_ANCHOR - self.daily_years > int(self.last_month[:4]):
            raise ValueError("daily height would start after `last_month`: increase `daily_years`")
        return self

    @property
    def model_names(self) -> tuple[str, ...]:
        """The names of the models: SYNTH-A, SYNTH-B and so on."""
        return MODEL_NAMES[: self.models]

    def climate(self, name: str = OBSERVED) -> Climate:
        """Return the parameters of a climate.

        Parameters
        ----------
        name
            One of `model_names`. The default is the observed climate.
        """
        _require(name, (OBSERVED, *self.model_names), "climate")
        return draw_climate(
            self.seed, name, self.mean_state_effect, self.drawn_truth, self.overshoot
        )

    def observed(self, scenario: str | None = None, member: int = 1) -> Run:
        """Return a run of the observed climate, from 1850.

        Parameters
        ----------
        scenario
            One of `scenarios`, to continue to the end of that scenario. By default the run ends at
            `last_month` and follows ssp245, from which the others diverge in 2025.
        member
            1 for the observations. Other members are what a perfect model would give.
        """
        if scenario is None:
            year, month = map(int, self.last_month.split("-"))
            return self._truth(_OBSERVED_SCENARIO, _months_to(year, month), member)
        _require(scenario, self.scenarios, "scenario")
        return self._truth(scenario, _months_to(self._end_of(scenario)), member)

    def run(self, model: str, experiment: str = "historical", member: int = 1) -> Run:
        """Return one member of a model's experiment.

        Parameters
        ----------
        model
            One of `model_names`.
        experiment
            "historical", "amip-piForcing", one of `scenarios`, or "piControl" if `control_years` is
            set. A scenario includes its member's historical years, from 1850.
        member
            The member's number, from 1 to `members`.

        Raises
        ------
        TradewindError
            If the world has no such model, experiment or member.
        """
        _require(model, self.model_names, "model")
        _require(member, tuple(range(1, self.members + 1)), "member")
        control = ("piControl",) if self.control_years else ()
        known = ("historical", "amip-piForcing", *self.scenarios, *control)
        _require(experiment, known, "experiment")
        climate, key = self.climate(model), (self.seed, model, member)
        history = _months_to(LAST_HISTORICAL_YEAR)
        if experiment == "historical":
            return simulate(climate, Noise(key), _OBSERVED_SCENARIO, history)
        if experiment == "piControl":
            return simulate(climate, Noise((*key, experiment)), None, 12 * self.control_years)
        if experiment == "amip-piForcing":
            observed = self._truth(_OBSERVED_SCENARIO, history, 1)
            return prescribe(climate, Noise((*key, experiment)), observed)
        months = _months_to(self._end_of(experiment))
        return simulate(climate, Noise(key, branch=experiment), experiment, months)

    def green_function(self, lat: ArrayLike, lon: ArrayLike, name: str = OBSERVED) -> xr.DataArray:
        """Return a climate's Green's function G (lat, lon), in W m-2 K-1 per cell.

        The radiative response is the unweighted sum over the cells of G times the temperature
        anomaly.

        Parameters
        ----------
        lat, lon
            The one-dimensional coordinates of an evenly spaced global grid, in degrees.
        name
            One of `model_names`. The default is the observed climate.
        """
        grid = axes.regular(lat, lon)
        values = np.tensordot(self.climate(name).radiative_gains, radiative_parts(grid), 1)
        return grid.label(values, "green_function", "W m-2 K-1")

    def teleconnection(self, lat: ArrayLike, lon: ArrayLike) -> xr.DataArray:
        """Return the true December-February response of Z500 to a run's `nino34`, in m K-1.

        Parameters
        ----------
        lat, lon
            The one-dimensional coordinates of the grid, in degrees.
        """
        grid = axes.regular(lat, lon)
        return grid.label(teleconnection(grid), "teleconnection", "m K-1")

    def sst(self, run: Run, years: Years | None = None) -> xr.DataArray:
        """Return monthly sea surface temperature in degC, on the grid of the run's files.

        Parameters
        ----------
        run
            The result of `observed` or `run`.
        years
            The first and last year, both included. The default is the whole run.
        """
        if run.climate.name == OBSERVED:
            grid = axes.nodes(self.ocean_spacing, poles=False)
        else:
            make_grid = axes.curvilinear if run.climate.curvilinear else axes.centred
            grid = make_grid(self.ocean_spacing)
        return fields.sea_surface_temperature(run, grid, self.ocean_spacing, years)

    def air_temperature(self, run: Run, years: Years | None = None) -> xr.DataArray:
        """Return monthly air temperature (time, lat, lon) in K, without gaps.

        Parameters
        ----------
        run
            The result of `observed` or `run`.
        years
            The first and last year, both included. The default is the whole run.
        """
        return fields.air_temperature(run, axes.centred(self.air_spacing), years)

    def weather(self, run: Run, draw: int = 0, gain: float = 1.0) -> Weather:
        """Return the atmosphere over a run, which gives monthly and daily Z500 and its blocks.

        Parameters
        ----------
        run
            The result of `observed` or `run`.
        draw
            Selects the noise and the blocks. The files of the observations hold draw 0.
        gain
            The factor on the true teleconnection.
        """
        grid = axes.nodes(self.air_spacing, poles=True)
        return Weather(run, grid, run.noise.child("weather", draw), gain, self.blocking_effect)

    def write(self, folder: Path | str) -> list[Path]:
        """Write the files of the observations and the models one at a time, and return their paths.

        Parameters
        ----------
        folder
            A local folder. Files of the same name are replaced and others are left, so give each
            world its own folder.
        """
        paths = self.write_observations(folder)
        for model in self.model_names:
            for experiment, member, field in self._model_fields(model):
                paths.append(layouts.write_cmip6(Path(folder), field, model, experiment, member))
        return paths

    def write_observations(self, folder: Path | str) -> list[Path]:
        """Write only the observations, the files that `last_month` affects, and return their paths.

        Parameters
        ----------
        folder
            A local folder. Files of the same name are replaced.
        """
        folder, run = Path(folder), self.observed()
        weather, last = self.weather(run), run.years[1]
        days = range(_DAILY_ANCHOR - self.daily_years, last + 1) if self.daily_years else ()
        anomaly = fields.station_anomaly(run, axes.centred(self.air_spacing, -180))
        return [
            layouts.write_ersst(folder, self.sst(run, (1854, last))),
            layouts.write_gistemp(folder, anomaly),
            layouts.write_ncep_monthly(folder, weather.monthly((1948, last))),
            *(layouts.write_ncep_daily(folder, weather.daily(year)) for year in days),
        ]

    def _truth(self, scenario: str, months: int, member: int) -> Run:
        noise = Noise((self.seed, OBSERVED, member))
        return simulate(self.climate(), noise, scenario, months, self.patches)

    def _end_of(self, scenario: str) -> int:
        return self.last_year if scenario == "ssp585" else min(self.last_year, 2100)

    def _model_fields(self, model: str) -> Iterator[tuple[str, int, xr.DataArray]]:
        """Yield the experiment, the member and the field of each of a model's files."""
        for member in range(1, self.members + 1):
            starts = {"historical": FIRST_YEAR}
            starts |= dict.fromkeys(self.scenarios, LAST_HISTORICAL_YEAR + 1)
            if member == 1:
                starts["amip-piForcing"] = 1870
                if self.control_years:
                    starts["piControl"] = 1
            for experiment, start in starts.items():
                run = self.run(model, experiment, member)
                period = (start, run.years[1])
                if experiment != "amip-piForcing":
                    for years in _split(period, model, self.ocean_spacing):
                        yield experiment, member, self.sst(run, years)
                if experiment in ("historical", _OBSERVED_SCENARIO, "amip-piForcing"):
                    for years in _split(period, model, self.air_spacing):
                        yield experiment, member, (air := self.air_temperature(run, years))
                        if experiment == "amip-piForcing":
                            yield experiment, member, air.rename("ts")
                    for flux in fields.fluxes(run, period).values():
                        yield experiment, member, flux
        # As in CMIP6, the forcing run goes on under ssp245.
        forced = _OBSERVED_SCENARIO if _OBSERVED_SCENARIO in self.scenarios else "historical"
        for flux in fields.fluxes(self.run(model, forced), forcing_only=True).values():
            yield "piClim-histall", 1, flux


def _split(years: Years, model: str, spacing: float) -> list[Years]:
    """Split a run into the periods of its files, whose length varies by model and bounds memory."""
    max_years = int(_MAX_VALUES_PER_FILE * spacing**2 / (12 * 180 * 360))
    step = min(_YEARS_PER_FILE[MODEL_NAMES.index(model) % 3], max_years)
    first, last = years
    return [(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]


def _months_to(year: int, month: int = 12) -> int:
    return 12 * (year - FIRST_YEAR) + month


def _require(value: object, known: tuple[object, ...], kind: str) -> None:
    if value not in known:
        choices = ", ".join(map(str, known))
        raise TradewindError(f"This synthetic world has no {kind} {value}. Choose from: {choices}.")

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
from tradewind.synthetic.gaps import station_anomaly
from tradewind.synthetic.noise import Noise
from tradewind.synthetic.patterns import Patch, radiative_parts
from tradewind.synthetic.runs import Run
from tradewind.synthetic.weather import Weather, teleconnection

_OBSERVED_SCENARIO = "ssp245"
_DAILY_ANCHOR = 2025
_YEARS_PER_FILE = (300, 50, 100)
_MOST_VALUES_PER_FILE = 40_000_000


class World(Settings):
    """A made-up climate, its observations and its models.

    The same settings give the same values. More models, members, scenarios or years leave the
    existing values as they are.
    """

    seed: int = 0
    models: int = Field(3, ge=1, le=len(MODEL_NAMES))
    members: int = Field(2, ge=1, le=100)
    scenarios: tuple[Scenario, ...] = ("ssp245", "ssp585")
    last_year: int = Field(2100, gt=LAST_HISTORICAL_YEAR, le=2300)
    """Of the scenarios. Only ssp585 goes beyond 2100."""
    control_years: int = Field(0, ge=0, le=2000)
    """The length of piControl: none, or at least 30."""
    ocean_spacing: float = Field(5.0, ge=1, le=10)
    """Degrees between the points of sea surface temperature."""
    air_spacing: float = Field(5.0, ge=1, le=15)
    """Degrees between the points of air temperature and height."""
    last_month: str = Field("2024-12", pattern=r"^(198[1-9]|199\d|20\d\d)-(0[1-9]|1[0-2])$")
    """Of the observations, from 1981-01 to 2099-12."""
    daily_years: int = Field(0, ge=0, le=_DAILY_ANCHOR - FIRST_YEAR)
    """Daily height starts this many years before 2025 and goes on to `last_month`."""
    mean_state_effect: float = Field(1.0, ge=0)
    """Scales the mean state's effect on ENSO in every climate. 0 gives a null world."""
    drawn_truth: bool = False
    """Whether the observed Green's function is drawn as a model's is, or lies at their centre."""
    blocking_effect: float = Field(0.0, ge=0, le=2)
    """At 1, each K of Nino3.4 makes blocks a quarter rarer and moves them 12 degrees east."""
    patches: tuple[Patch, ...] = (
        Patch(lat=0, lon=125, warming=0.8, first_year=1980, last_year=2005),
        Patch(lat=-28, lon=272, warming=-1.0, first_year=1980, last_year=2005, radius=13),
    )
    """Regional changes in the observed world alone. The defaults are its pattern effect."""

    @field_validator("ocean_spacing", "air_spacing")
    @classmethod
    def _divides_the_globe(cls, spacing: float) -> float:
        if not np.isclose(180 / spacing, round(180 / spacing)):
            raise ValueError("must divide 180 degrees")
        return spacing

    @model_validator(mode="after")
    def _consistent(self) -> "World":
        if len(set(self.scenarios)) < len(self.scenarios):
            raise ValueError("scenarios names one scenario twice")
        if 0 < self.control_years < 30:
            raise ValueError("control_years must be 0 or at least 30")
        if self.daily_years and _DAILY_ANCHOR - self.daily_years > int(self.last_month[:4]):
            raise ValueError("daily height would start after last_month: raise daily_years")
        return self

    @property
    def model_names(self) -> tuple[str, ...]:
        """SYNTH-A, SYNTH-B and so on."""
        return MODEL_NAMES[: self.models]

    def climate(self, name: str = OBSERVED) -> Climate:
        """The parameters of a model, or by default the true ones."""
        _require(name, (OBSERVED, *self.model_names), "climate")
        return draw_climate(self.seed, name, self.mean_state_effect, self.drawn_truth)

    def observed(self, scenario: str | None = None, member: int = 1) -> Run:
        """The observed world from 1850 to `last_month`, or on to the end of a scenario.

        The observations follow ssp245, from which the others part in 2025. Members after the first
        are what a perfect model would give.
        """
        if scenario is None:
            year, month = map(int, self.last_month.split("-"))
            return self._truth(_OBSERVED_SCENARIO, _months_to(year, month), member)
        _require(scenario, self.scenarios, "scenario")
        return self._truth(scenario, _months_to(self._end_of(scenario)), member)

    def run(self, model: str, experiment: str = "historical", member: int = 1) -> Run:
        """A model's run. A scenario includes its member's historical years, from 1850."""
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
        """G on an evenly spaced global grid: the response is the plain sum of G times anomaly."""
        grid = axes.regular(lat, lon)
        values = np.tensordot(self.climate(name).radiative_gains, radiative_parts(grid), 1)
        return grid.label(values, "green_function", "W m-2 K-1")

    def teleconnection(self, lat: ArrayLike, lon: ArrayLike) -> xr.DataArray:
        """The December-February response of Z500 to a run's `nino34`."""
        grid = axes.regular(lat, lon)
        return grid.label(teleconnection(grid), "teleconnection", "m K-1")

    def sst(self, run: Run, years: Years | None = None) -> xr.DataArray:
        """Monthly sea surface temperature in degC, on the grid of the run's files."""
        if run.climate.name == OBSERVED:
            grid = axes.nodes(self.ocean_spacing, poles=False)
        else:
            grid = (axes.curvilinear if run.climate.curvilinear else axes.centred)(
                self.ocean_spacing
            )
        return fields.sea_surface_temperature(run, grid, self.ocean_spacing, years)

    def air_temperature(self, run: Run, years: Years | None = None) -> xr.DataArray:
        """Monthly air temperature in K, without gaps."""
        return fields.air_temperature(run, axes.centred(self.air_spacing), years)

    def weather(self, run: Run, draw: int = 0, gain: float = 1.0) -> Weather:
        """Z500 over a run. Each `draw` has its own noise and blocks; the files hold draw 0."""
        grid = axes.nodes(self.air_spacing, poles=True)
        return Weather(run, grid, run.noise.child("weather", draw), gain, self.blocking_effect)

    def write(self, folder: Path | str) -> list[Path]:
        """Write every file under a local folder, one at a time, and return their paths.

        Files of the same name are replaced and others are left, so give each world its own folder.
        """
        paths = self.write_observations(folder)
        for model in self.model_names:
            for experiment, member, field in self._model_fields(model):
                paths.append(layouts.write_cmip6(Path(folder), field, model, experiment, member))
        return paths

    def write_observations(self, folder: Path | str) -> list[Path]:
        """Write only the files that `last_month` changes."""
        folder, run = Path(folder), self.observed()
        weather, last = self.weather(run), run.years[1]
        days = range(_DAILY_ANCHOR - self.daily_years, last + 1) if self.daily_years else ()
        return [
            layouts.write_ersst(folder, self.sst(run, (1854, last))),
            layouts.write_gistemp(
                folder, station_anomaly(run, axes.centred(self.air_spacing, -180))
            ),
            layouts.write_ncep_monthly(folder, weather.monthly((1948, last))),
            *(layouts.write_ncep_daily(folder, weather.daily(year)) for year in days),
        ]

    def _truth(self, scenario: str, months: int, member: int) -> Run:
        noise = Noise((self.seed, OBSERVED, member))
        return simulate(self.climate(), noise, scenario, months, self.patches)

    def _end_of(self, scenario: str) -> int:
        return self.last_year if scenario == "ssp585" else min(self.last_year, 2100)

    def _model_fields(self, model: str) -> Iterator[tuple[str, int, xr.DataArray]]:
        """The experiment, member and content of each of a model's files."""
        for member in range(1, self.members + 1):
            starts = {"historical": FIRST_YEAR}
            starts |= dict.fromkeys(self.scenarios, LAST_HISTORICAL_YEAR + 1)
            if member == 1:
                starts |= {"amip-piForcing": 1870} | (
                    {"piControl": 1} if self.control_years else {}
                )
            for experiment, start in starts.items():
                run = self.run(model, experiment, member)
                whole = (start, run.years[1])
                if experiment != "amip-piForcing":
                    for years in _split(whole, model, self.ocean_spacing):
                        yield experiment, member, self.sst(run, years)
                if experiment in ("historical", "amip-piForcing"):
                    for years in _split(whole, model, self.air_spacing):
                        yield experiment, member, self.air_temperature(run, years)
                    for flux in fields.fluxes(run, whole).values():
                        yield experiment, member, flux
        for flux in fields.fluxes(self.run(model), forcing_only=True).values():
            yield "piClim-histall", 1, flux


def _split(years: Years, model: str, spacing: float) -> list[Years]:
    """The periods of a run's files: each model has its habit, within a bound on memory."""
    fitting = int(_MOST_VALUES_PER_FILE * spacing**2 / (12 * 180 * 360))
    step = min(_YEARS_PER_FILE[MODEL_NAMES.index(model) % 3], fitting)
    first, last = years
    return [(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]


def _months_to(year: int, month: int = 12) -> int:
    return 12 * (year - FIRST_YEAR) + month


def _require(value: object, known: tuple[object, ...], kind: str) -> None:
    if value not in known:
        choices = ", ".join(map(str, known))
        raise TradewindError(f"This synthetic world has no {kind} {value}. Choose from: {choices}.")

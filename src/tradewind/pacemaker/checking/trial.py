"""Calling an emulator, and checking the form and the range of all that it returns.

Each mistake raises a `TradewindError` that begins with the file and line to look at.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import cftime
import numpy as np
from safetensors import numpy as safetensors

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError, explain, place_in_user_code
from tradewind.pacemaker import clock
from tradewind.pacemaker.emulator import (
    Arrays,
    Cells,
    EmulatorSettings,
    Frequency,
    Member,
    Samples,
    Setup,
    Step,
    Variable,
)
from tradewind.pacemaker.guard import LIMITS
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.recorder import PERIODS

_UNITS = {"sst": ("degC", "°C", "C", "celsius", "degrees_Celsius"), "z500": ("m", "gpm")}
_USUAL_SLIPS = {
    "sst": (150, "Subtract 273.15 from kelvin."),
    "z500": (40_000, "Divide geopotential by 9.80665."),
}
"""A mean above which a variable is probably in other units, and the remedy."""


@dataclass
class Rollout:
    """What a few steps gave."""

    times: list[clock.Time]
    """The start, and the end of each step."""
    outputs: list[dict[str, Samples]] = field(default_factory=list)
    restart: Arrays = field(default_factory=dict)
    """The state after the first step, as a resumed run would receive it."""

    @property
    def step_days(self) -> float:
        """The mean length of a step, in days."""
        return _days(self.times[0], self.times[-1]) / len(self.outputs)


class Trial:
    """A newly built emulator, whose every answer is checked.

    Parameters
    ----------
    settings
        The `emulator` section.
    setup
        What it is built from.
    output
        The variables that runs store, and their frequencies.
    year
        The year in which its runs start.
    """

    def __init__(
        self, settings: EmulatorSettings, setup: Setup, output: Mapping[str, Frequency], year: int
    ) -> None:
        self._output, self.calendar = output, settings.traits().calendar
        self.first_time = clock.new_year(year, self.calendar)
        self.emulator = emulator = _call(settings.build, setup)
        if emulator is None:
            _fail(settings.build, "`build` returned None. Return the emulator.")
        for name in ("cells", "variables", "provenance", "start", "step", "save", "restore"):
            if not _call(partial(hasattr, emulator), name):
                _fail(type(emulator), f"the emulator has no `{name}`. Define it.")
        self._check_declarations()

    def run(
        self,
        members: Sequence[Member],
        nudgings: Sequence[Nudging | None],
        resume: Rollout | None = None,
        overlap: bool = False,
    ) -> Rollout:
        """Start a batch, and step it.

        Parameters
        ----------
        members
            The batch.
        nudgings
            The nudging of the start, and then that of each step.
        resume
            A rollout whose restart takes the place of the start.
        overlap
            Whether to read a step's output and restart only after the next step, as a run may.
        """
        emulator, rollout = self.emulator, Rollout([resume.times[1] if resume else self.first_time])
        if resume:
            state = _call(emulator.restore, {name: a.copy() for name, a in resume.restart.items()})
        else:
            state = _call(emulator.start, members, self.first_time, nudgings[0])
        pending: list[Callable[[], None]] = []
        for number, nudging in enumerate(nudgings[1:]):
            step = _call(emulator.step, state, rollout.times[-1], nudging)
            while pending:
                pending.pop()()
            rollout.times.append(self._checked_end(step, rollout.times[-1]))
            pending.append(partial(self._fetch, step, len(members), rollout, number))
            state = step.state
            if number == 0:
                pending.append(partial(self._keep, _call(emulator.save, state), rollout))
            while pending and (not overlap or number == len(nudgings) - 2):
                pending.pop()()
        self._check_frequencies(rollout)
        return rollout

    def maps(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return values as maps on a variable's grid, by (member, time, ...).

        Parameters
        ----------
        name
            The variable.
        values
            By (member, time, ...), in the emulator's own layout.
        """
        variable = self.emulator.variables[name]
        maps = _call(variable.to_grid, values.astype(np.float32), at=type(self.emulator))
        if np.shape(maps) != (wanted := (*values.shape[:2], *variable.grid.shape)):
            self.fail(
                "step",
                f"{name} has the shape {np.shape(maps)} after `to_grid`, and its grid needs "
                f"{wanted}. Give (member, time, ...), and maps with latitude before longitude.",
            )
        return np.asarray(maps)

    def fail(self, method: str, message: str) -> NoReturn:
        """Raise `TradewindError`, naming the line at which one of the emulator's methods begins.

        Parameters
        ----------
        method
            The method at fault, or `__class__` for what the emulator declares.
        message
            The cause and the remedy.
        """
        _fail(getattr(self.emulator, method), message)

    def _check_declarations(self) -> None:
        fail = partial(_fail, type(self.emulator))
        cells, provenance = self.emulator.cells, self.emulator.provenance
        arrays = (cells.lat, cells.lon, cells.sea) if isinstance(cells, Cells) else (None,)
        if not all(isinstance(a, np.ndarray) and a.shape == cells.lat.shape for a in arrays):
            fail("`cells` must be `Cells` of three NumPy arrays of one shape, as of `Grid.points`.")
        if cells.sea.dtype != bool or not cells.sea.any():
            fail("`cells.sea` must be boolean, and True over the ocean.")
        if not 4 < np.abs(cells.lat).max() <= 90 or cells.lon.min() < 0 or cells.lon.max() > 360:
            fail("`cells` must be in degrees: latitude from -90 to 90, longitude from 0 to 360.")
        if "emulator" not in provenance or not all(isinstance(v, str) for v in provenance.values()):
            fail('`provenance` must hold only text, and the model\'s name under "emulator".')
        for name in self._output:
            variable = self.emulator.variables.get(name)
            if not (isinstance(variable, Variable) and isinstance(variable.grid, Grid)):
                fail(f"`variables` needs {name}, as a `Variable` on a `Grid`.")
            if variable.units not in (units := _UNITS.get(name, (variable.units,))):
                fail(f"{name} is declared in {variable.units}. Give it in {units[0]}.")

    def _check_time(self, time: Any, subject: str) -> None:
        if self.calendar == "standard" and not isinstance(time, np.datetime64):
            self.fail(
                "step",
                f"{subject} is a {type(time).__name__}. Give a `numpy.datetime64`, or for cftime "
                "dates declare `Traits.calendar`.",
            )
        is_cftime = isinstance(time, cftime.datetime)
        if self.calendar != "standard" and not (is_cftime and time.calendar == self.calendar):
            self.fail("step", f"{subject} must be a cftime date of the {self.calendar} calendar.")

    def _checked_end(self, step: Any, start: clock.Time) -> clock.Time:
        if not (isinstance(step, Step) and callable(step.fetch)):
            self.fail(
                "step", "`step` must return `Step(state, end, fetch)`; `fetch` is a function."
            )
        self._check_time(step.end, "`Step.end`")
        if not 0 < (days := _days(start, step.end)) <= 366:
            self.fail(
                "step",
                f"a step advances by {days:g} days. Put `Step.end` up to a year after `time`.",
            )
        return clock.from_seconds(clock.to_seconds(step.end), self.calendar)

    def _fetch(self, step: Step, members: int, rollout: Rollout, number: int) -> None:
        fetched, (start, end) = _call(step.fetch), rollout.times[number : number + 2]
        for name, frequency in self._output.items():
            samples = fetched.get(name) if isinstance(fetched, Mapping) else None
            if not isinstance(samples, Samples):
                self.fail("step", f"`fetch` gave no {name}. Return `Samples` for each variable.")
            self._check_times(name, samples.times, frequency, start, end)
            self._check_values(name, samples, members)
        copies = {
            n: Samples(fetched[n].times.copy(), fetched[n].values.copy()) for n in self._output
        }
        rollout.outputs.append(copies)

    def _check_times(
        self, name: str, times: Any, frequency: Frequency, start: clock.Time, end: clock.Time
    ) -> None:
        if not (isinstance(times, np.ndarray) and times.ndim == 1 and times.size):
            self.fail("step", f"the times of {name} must be a NumPy array of one or more times.")
        self._check_time(times[0], f"a time of {name}")
        seconds, periods = [*map(clock.to_seconds, times)], PERIODS[frequency]
        is_early = periods(times)[0] < periods(np.array([start]))[0]
        if is_early or seconds[-1] > clock.to_seconds(end) or (np.diff(seconds) <= 0).any():
            self.fail(
                "step",
                f"{name} is dated {times[0]} to {times[-1]} in the step from {start} to {end}. "
                "Give ascending times within the step.",
            )

    def _check_values(self, name: str, samples: Samples, members: int) -> None:
        values, wanted = samples.values, (members, samples.times.size)
        if not isinstance(values, np.ndarray):
            self.fail(
                "step",
                f"the values of {name} are a {type(values).__name__}. Give a NumPy array: for a "
                "tensor, `.detach().cpu().numpy()` inside `fetch`.",
            )
        layout = self.emulator.cells.lat.shape if name == "sst" else values.shape[2:]
        if values.shape != (*wanted, *layout):
            self.fail(
                "step",
                f"{name} has the shape {values.shape}. Give (member, time, ...), with SST on the "
                f"`cells`. Here member and time are {wanted}.",
            )
        if not np.isfinite(values).all():
            self.fail("step", f"{name} is not finite. Fill it over land too, or mask in `to_grid`.")
        maps, (low, high) = self.maps(name, values), LIMITS.get(name, (-np.inf, np.inf))
        if not low <= np.nanmin(maps) <= np.nanmax(maps) <= high:
            threshold, slip = _USUAL_SLIPS.get(name, (np.inf, ""))
            remedy = slip if np.nanmean(maps) > threshold else "Undo any normalisation of it."
            self.fail(
                "step",
                f"{name} runs from {np.nanmin(maps):.5g} to {np.nanmax(maps):.5g}, outside {low} "
                f"to {high} {self.emulator.variables[name].units}. {remedy}",
            )

    def _check_frequencies(self, rollout: Rollout) -> None:
        for name, frequency in self._output.items():
            first, last = PERIODS[frequency](np.array(rollout.times)[[0, -1]])
            given = PERIODS[frequency](np.concatenate([o[name].times for o in rollout.outputs]))
            # Samples may be dated by the start or by the end of what they stand for.
            if np.unique(given).size < (last - first).astype(int):
                self.fail(
                    "step",
                    f"{name} has too few samples for {frequency} means. Give more of them, or "
                    "change its frequency in `offers`.",
                )

    def _keep(self, saved: Any, rollout: Rollout) -> None:
        if not isinstance(saved, Mapping):
            self.fail("save", "`save` must return a dictionary of NumPy arrays.")
        for name, array in saved.items():
            try:
                stored = safetensors.save({f"{name}": np.asarray(array, order="C")})
            except Exception:  # NumPy, torch and safetensors each have errors of their own
                self.fail(
                    "save",
                    f"`save` gives {name} as a {type(array).__name__}, which cannot be stored. "
                    "Give NumPy arrays of numbers.",
                )
            rollout.restart |= safetensors.load(stored)


def place_of(code: Callable | type) -> str:
    """Return the file and line at which a function or class is defined, for a message.

    Parameters
    ----------
    code
        A plug-in's function, method or class.
    """
    try:
        code = inspect.unwrap(code)
        file, line = inspect.getfile(code), inspect.getsourcelines(code)[1]
    except (OSError, TypeError):  # compiled, or made while the program ran
        return getattr(code, "__qualname__", type(code).__qualname__)
    return f"{'/'.join(Path(file).parts[-2:])}, line {line}"


def _days(start: clock.Time, end: clock.Time) -> float:
    return (clock.to_seconds(end) - clock.to_seconds(start)) / 86_400


def _call(function: Callable, *arguments: Any, at: type | None = None) -> Any:
    """Call the user's code. An error is placed at the last line of theirs that it passed."""
    try:
        return function(*arguments)
    except Exception as error:
        place, cause = place_in_user_code(error), explain(error)
        if isinstance(error, TradewindError) and not place:  # a built-in emulator's own message
            raise
        place = place or place_of(at or function)
        raise TradewindError(f"{place}: {cause.replace(f' (at {place})', '')}") from error


def _fail(code: Callable | type, message: str) -> NoReturn:
    raise TradewindError(f"{place_of(code)}: {message}")

"""The checks of how an emulator behaves, each from a few short rollouts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tradewind.errors import TradewindError
from tradewind.pacemaker import clock
from tradewind.pacemaker.checking.trial import Rollout, Trial
from tradewind.pacemaker.emulator import Cells, Member
from tradewind.pacemaker.masks import pacific_mask
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.target import Target

_WARMER = 2.0
"""The difference between the two targets that show a response to SST, in K."""
_PREDICTABLE_DAYS = 10
"""Weather amplifies rounding, so batches of different sizes are compared only this far."""


class Finding(NamedTuple):
    """The outcome of one check."""

    name: str
    ok: bool
    detail: str


@dataclass(frozen=True, eq=False)
class _Watched(Nudging):
    """A nudging that refuses the arguments which a real one would silently misread."""

    longest_days: float = 366

    def __call__(self, sst: Any, time: clock.Time, step_days: float) -> Any:
        if tuple(sst.shape[-self.mask.ndim :]) != self.mask.shape:
            raise TradewindError(
                f"`nudging` got SST of the shape {tuple(sst.shape)}. Its last axes must be those "
                f"of `cells`, {self.mask.shape}."
            )
        if (sst > 150).any():
            raise TradewindError("`nudging` got SST in kelvin. Give it in degC.")
        if not 0 < step_days <= self.longest_days:
            raise TradewindError(
                f"`nudging` got a step of {step_days:g} days. Give the model's own step, in days."
            )
        return super().__call__(sst, time, step_days)


def made_up_sst(cells: Cells) -> np.ndarray:
    """Return a plausible SST in degC, which differs from north to south and from west to east.

    Parameters
    ----------
    cells
        Where the emulator holds SST.
    """
    lat, lon = np.radians([cells.lat, cells.lon])
    return np.cos(lat) ** 2 * (27 + 2 * np.sin(lat) + np.sin(lon))


class Checks:
    """Compares rollouts of an emulator that must be equal, and others that must differ.

    Parameters
    ----------
    build
        Builds the emulator anew, as each job does.
    members
        The first two members, or the only one.
    atmosphere_only
        Whether it has no ocean, so that it runs only with prescribed SST.
    exact
        Whether its device repeats a computation to the last digits, as a CPU does.
    """

    def __init__(
        self,
        build: Callable[[], Trial],
        members: Sequence[Member],
        atmosphere_only: bool,
        exact: bool,
    ) -> None:
        self._build, self._atmosphere_only, self._exact = build, atmosphere_only, exact
        self._is_ensemble, self._longest_days = len(members) > 1, 366.0
        self._other = replace(members[0], seed=members[0].seed // 2)
        self._pair = [members[0], members[1] if self._is_ensemble else replace(self._other, seed=1)]

    def findings(self) -> Iterator[Finding]:
        """Run the checks. Those that a failure would make meaningless are left out."""
        needed = {"start and step": self._steps, "determinism": self._determinism}
        others = {
            "grid": self._grid,
            "restart": self._restart,
            "overlap": self._overlap,
            "members": self._members,
            "prescribed SST": self._prescribed,
        } | ({} if self._atmosphere_only else {"nudging": self._nudged})
        for name, check in (needed | others).items():
            try:
                yield Finding(name, True, check())
            except TradewindError as error:
                yield Finding(name, False, str(error))
                if name in needed:
                    return

    @cached_property
    def trial(self) -> Trial:
        """The emulator that most checks use."""
        return self._build()

    @cached_property
    def baseline(self) -> Rollout:
        """Two steps of two members, which the other rollouts are compared with."""
        return self._usual(self.trial, self._pair)

    def nudging(self, prescribed: bool, warming: float = 0) -> Nudging:
        """Return the nudging of an experiment, toward `made_up_sst`.

        Parameters
        ----------
        prescribed
            True for that of a GOGA run, and False for a pacemaker's.
        warming
            Added to the target, in K.
        """
        cells = self.trial.emulator.cells
        sst = made_up_sst(cells) + warming
        mask, days = pacific_mask(cells.lat, cells.lon) * cells.sea, 2.0
        if prescribed:
            mask, days = 1.0 * (cells.sea | cells.land_is_read | self._atmosphere_only), 0.0
        return _Watched(mask, Target(lambda _: sst), days, self._longest_days)

    def _usual(self, trial: Trial, members: Sequence[Member], overlap: bool = False) -> Rollout:
        return trial.run(members, [self.nudging(self._atmosphere_only)] * 3, overlap=overlap)

    def _steps(self) -> str:
        days, names = self.baseline.step_days, ", ".join(self.baseline.outputs[0])
        self._longest_days = 2 * days  # which shows hours that are passed as days
        return f"steps of {days:.3g} days give {names}, in the right shapes, units and ranges"

    def _determinism(self) -> str:
        if name := self._differing(self._usual(self.trial, self._pair)):
            self.trial.fail(
                "step",
                f"the same members gave another {name} the second time. Draw all noise, in `start` "
                "too, from generators seeded by `Member.seed`, and put networks in `eval()` mode.",
            )
        if name := self._differing(self._usual(self._build(), self._pair)):
            self.trial.fail(
                "__class__",
                f"built a second time, the emulator gave another {name}. Load or seed its weights.",
            )
        return "the same seeds give the same output, also from a new `build`"

    def _grid(self) -> str:
        trial, cells = self.trial, self.trial.emulator.cells
        grid = trial.emulator.variables["sst"].grid
        (given,) = trial.maps("sst", np.moveaxis(_on_sphere(cells.lat, cells.lon), -1, 0)[None])
        apart = np.linalg.norm(np.moveaxis(given, 0, -1) - _on_sphere(*grid.points), axis=-1)
        # Interpolation on a very coarse grid misses by some degrees; a flip or a shift by far more.
        if not (degrees := np.degrees(np.nanmean(apart))) < 10:
            trial.fail(
                "__class__",
                f"`to_grid` puts SST about {degrees:.0f} degrees from where `cells` has it. Make "
                "`cells`, `to_grid` and the `Grid` agree in their order of latitude and longitude.",
            )
        return "`to_grid` puts SST where `cells` has it"

    def _restart(self) -> str:
        nudgings = [self.nudging(self._atmosphere_only)] * 2
        resumed = self._build().run(self._pair, nudgings, resume=self.baseline)
        if name := self._differing(resumed):
            self.trial.fail(
                "save",
                f"after `save` and `restore` in a new emulator, {name} differs from that of an "
                "unbroken run. Save all of the state, with any random generator and earlier step.",
            )
        return "a restored state continues as an unbroken run"

    def _overlap(self) -> str:
        late = self._usual(self.trial, self._pair, overlap=True)
        if name := self._differing(late):
            self.trial.fail(
                "step",
                f"{name} changes if `fetch` is called after the next step, as a run may do. "
                "Have `fetch` hold copies, or do not update the state in place.",
            )
        for name, array in self.baseline.restart.items():
            if self._exact and not np.allclose(late.restart[name], array, equal_nan=True):
                self.trial.fail(
                    "save", f"the next step changes {name} after `save` returned it. Return a copy."
                )
        return "a step leaves the output and the restart of the one before it unchanged"

    def _members(self) -> str:
        beside_other = self._usual(self.trial, [self._other, self._pair[1]])
        alone = self._usual(self.trial, self._pair[1:])
        if name := self._differing(beside_other, 1) or self._differing(alone, 1, exact=False):
            self.trial.fail(
                "step",
                f"a member's {name} depends on the other members of its batch. Give each its own "
                "generator, take no mean over the batch, and put networks in `eval()` mode.",
            )
        heights = self.baseline.outputs[-1]["z500"].values
        if self._is_ensemble and np.array_equal(*heights):
            self.trial.fail(
                "start", "two members have the same z500. Perturb each with its `Member.seed`."
            )
        return "each is the same alone and in a batch"

    def _prescribed(self) -> str:
        cold, warm = (self.nudging(True, warming) for warming in (0, _WARMER))
        first, second = (
            self.trial.run(self._pair, [each] * 3).outputs[-1] for each in (cold, warm)
        )
        error = np.abs(second["sst"].values[:, -1] - warm.target(self.trial.first_time))
        if (most := error[:, warm.mask > 0].max()) > 0.1:
            self.trial.fail(
                "step",
                f"with SST prescribed, its output is up to {most:.3g} K from the target. Call "
                "`nudging` on the SST in degC after each update, and output the result.",
            )
        if np.array_equal(first["z500"].values, second["z500"].values):
            self.trial.fail(
                "step",
                f"z500 is the same with SST {_WARMER:g} K warmer. Pass the nudged SST to it.",
            )
        return "SST equals the target, and z500 responds to it"

    def _nudged(self) -> str:
        cold, warm = (self.nudging(False, warming) for warming in (0, _WARMER))
        if not (core := warm.mask > 0.5).any():
            self.trial.fail(
                "__class__", "`cells.sea` has no cell in the tropical Pacific. Invert it?"
            )
        first, second = (self.trial.run(self._pair, [None, each, None]) for each in (cold, warm))
        moved, kept = (
            (b["sst"].values - a["sst"].values)[:, :, core]
            for a, b in zip(first.outputs, second.outputs, strict=True)
        )
        # A step's output may be the SST from before its nudging.
        if max(moved.mean(), kept.mean()) <= 0:
            self.trial.fail("step", "SST ignores the target. Keep the result of `nudging(...)`.")
        if not kept.any():
            self.trial.fail(
                "step",
                "the nudged SST is output, but the next step does not start from it. "
                "Put it in the state too.",
            )
        return "SST moves toward the target in the Pacific, and the next step starts from it"

    def _differing(self, rollout: Rollout, member: int | None = None, exact: bool = True) -> str:
        """Name the first variable that differs from the baseline's by more than rounding.

        The rollout may lack the baseline's first step. With `member`, only its last member is
        compared, with that one of the baseline.
        """
        for name in self.baseline.outputs[0]:
            steps = self.baseline.outputs[-len(rollout.outputs) :]
            ours, theirs = (
                np.concatenate([output[name].values for output in outputs], axis=1, dtype=float)
                for outputs in (steps, rollout.outputs)
            )
            if ours.shape[1:] != theirs.shape[1:]:
                return name
            tolerance = 1e-6 * _rms(ours)
            if not (exact and self._exact):
                days = clock.days_of(np.concatenate([output[name].times for output in steps]))
                early = (days - days[0]).astype(int) < _PREDICTABLE_DAYS
                ours, theirs = ours[:, early], theirs[:, early]
                tolerance = max(10 * tolerance, 0.05 * _rms(ours[0] - ours[1]))
            if _rms(ours - theirs if member is None else ours[member] - theirs[-1]) > tolerance:
                return name
        return ""


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _on_sphere(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    lat, lon = np.radians([lat, lon])
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)

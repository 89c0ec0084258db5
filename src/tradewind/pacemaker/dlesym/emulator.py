"""DLESyM behind the emulator interface, on its own HEALPix cells."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.errors import about
from tradewind.learning.devices import choose_device
from tradewind.pacemaker.dlesym import states, weights
from tradewind.pacemaker.dlesym.coupler import Coupler
from tradewind.pacemaker.dlesym.healpix import ToMap, map_grid
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.dlesym.variables import FIELDS, KELVIN
from tradewind.pacemaker.emulator import Arrays, Cells, Member, Samples, Setup, Step, Variable
from tradewind.pacemaker.nudging import Nudging
from tradewind.redaction import redact

_DAY = np.timedelta64(24, "h")
_PERTURBATION = 0.01
"""Kelvin of noise in a member's first 850 hPa temperature, which alone tells seeds apart."""


class DLESyM:
    """A state is the last 48 hours, by (member, lead, variable, face, row, column).

    The networks read its last four leads of the atmosphere, and the first and last of SST: the
    ocean reads both of those, and the atmosphere holds the last through the step.
    """

    def __init__(self, settings: DLESyMSettings, setup: Setup) -> None:
        self._settings, self._setup, self._device = settings, setup, choose_device(setup.device)
        model, self.provenance = weights.load(settings)
        self.coupler = Coupler(model, self._device, settings.precision, settings.compile)
        self._names = self.coupler.names
        self._sst = self._names.index("sst")
        self._used = np.zeros((states.LEADS.size, len(self._names)), bool)
        self._used[-4:] = True
        self._used[:, self._sst] = np.isin(states.LEADS, model.ocean_input_times)

        lat, lon = model.hpx_lat.astype(float), model.hpx_lon.astype(float) % 360
        self.cells = Cells(lat, lon, is_ocean(Grid(lat, lon)))
        grid = map_grid(model.nside)
        air, sea = ToMap(self.cells, grid), ToMap(self.cells, grid, sea_only=True)
        self.variables = {
            name: Variable(f.long_name, f.units, grid, sea if name == "sst" else air, f.rounding)
            for name, f in FIELDS.items()
        }

    @torch.inference_mode()
    def start(
        self, members: Sequence[Member], time: np.datetime64, nudging: Nudging | None
    ) -> Tensor:
        state = torch.from_numpy(np.stack([*map(self._initial, members)])).to(self._device)
        self._nudge(state, time, nudging)
        return state

    @torch.inference_mode()
    def step(self, state: Tensor, time: np.datetime64, nudging: Nudging | None) -> Step[Tensor]:
        output, end = self.coupler(state, time), time + 4 * _DAY
        after = output[:, -states.LEADS.size :]
        self._nudge(after, end, nudging)
        means = {name: self._daily(name, state, output) for name in self._setup.variables}
        days = time + np.arange(4) * _DAY
        return Step(
            after, end, lambda: {name: Samples(days, m.cpu().numpy()) for name, m in means.items()}
        )

    def save(self, state: Tensor) -> Arrays:
        return {"history": state[:, torch.from_numpy(self._used)].cpu().numpy()}

    def restore(self, arrays: Arrays) -> Tensor:
        history = arrays["history"]
        state = np.full((len(history), *self._used.shape, *history.shape[2:]), np.nan, np.float32)
        state[:, self._used] = history
        return torch.from_numpy(state).to(self._device)

    def _initial(self, member: Member) -> np.ndarray:
        settings = self._settings
        if settings.states:
            origin = redact(settings.states)
            state = states.from_store(settings.states, member.number, self._names, self.cells)
        else:
            origin = f"{settings.initial_states}/{settings.date_of(member.number)}"
            state = states.from_era5(self._setup.load, origin, self._names, self.cells)
        with about(origin):
            states.check(state, self._used, self._names, self.cells)
        noise = np.random.default_rng(member.seed).normal(0, _PERTURBATION, self.cells.lat.shape)
        state[:, self._names.index("t850")] += noise
        return state

    def _nudge(self, state: Tensor, time: np.datetime64, nudging: Nudging | None) -> None:
        """In place, at both leads that hold SST. Cells outside the mask keep their bits."""
        if nudging is None:
            return
        maps = [nudging.weights(2), *(nudging.target(t) + KELVIN for t in (time - 2 * _DAY, time))]
        weight, *targets = torch.from_numpy(np.array(maps, np.float32)).to(self._device)
        for lead, target in zip((0, -1), targets, strict=True):
            state[:, lead, self._sst].lerp_(target, weight)

    def _daily(self, name: str, before: Tensor, output: Tensor) -> Tensor:
        """Means of 00, 06, 12 and 18 UTC. SST is linear between its 48-hourly values."""
        variable, field = self._names.index(name), FIELDS[name]
        first, later = before[:, -1:, variable], output[:, :, variable]
        if name == "sst":
            ends = torch.cat([first, later[:, 7::8]], dim=1)
            halves = [ends[:, :-1].lerp(ends[:, 1:], share) for share in (0.25, 0.75)]
            means = torch.stack(halves, dim=2).flatten(1, 2)
        else:
            means = torch.cat([first, later[:, :-1]], dim=1).unflatten(1, (4, 4)).mean(dim=2)
        return (means - field.offset) / field.scale

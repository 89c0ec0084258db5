"""DLESyM behind the emulator interface, on its own HEALPix cells."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.errors import TradewindError, about
from tradewind.learning.devices import choose_device
from tradewind.pacemaker.dlesym import states, weights
from tradewind.pacemaker.dlesym.coupler import Coupler
from tradewind.pacemaker.dlesym.healpix import ToMap, map_grid
from tradewind.pacemaker.dlesym.spec import FIELDS, KELVIN, DLESyMSpec, fields_of
from tradewind.pacemaker.emulator import Arrays, Cells, Member, Samples, Setup, Step, Variable
from tradewind.pacemaker.nudging import Nudging
from tradewind.redaction import redact

_DAY = np.timedelta64(24, "h")
_PERTURBATION = 0.01
"""The noise in a member's initial 850 hPa temperature, in K. Its seed affects nothing else."""


class State(NamedTuple):
    """The state of a batch of members."""

    history: Tensor
    """The last 48 hours, by (member, lead, variable, face, row, column). The networks read the last
    four lead times of the atmospheric variables, and the first and last of SST. The ocean reads
    both of those, and the atmosphere holds the last one fixed throughout the step."""
    pairs: np.ndarray
    """The position of each member's pair of checkpoints among those in use."""


class DLESyM:
    """The coupled DLESyM model, as an `Emulator` with a step of 96 hours.

    Parameters
    ----------
    spec
        The weights, the initial states and the precision to use. It must be pinned.
    setup
        The variables to output, the device, and access to the ERA5 datasets.
    """

    def __init__(self, spec: DLESyMSpec, setup: Setup) -> None:
        self._spec, self._setup, self._device = spec, setup, choose_device(setup.device)
        fields = fields_of(spec.version)
        if absent := [name for name in setup.variables if name not in fields]:
            raise TradewindError(
                f"DLESyM {spec.version} has no {absent[0]}. Remove it from `output`."
            )
        self._from_ttr = "rlut" in fields and (
            not spec.states or states.needs_conversion(spec.states)
        )
        loaded = weights.load(spec, self._from_ttr)
        self._models, self.provenance = loaded.models, loaded.provenance
        # A batch may use only some of the pairs, and only those go to the device.
        self._coupler = cache(lambda pair: Coupler(self._models[pair], self._device, spec))
        model = self._models[0]
        self._names: list[str] = model.atmos_variables + model.ocean_variables
        self._sst = self._names.index("sst")
        # The (lead, variable) pairs that the networks read. Only these are checked and saved.
        self._used = np.zeros((states.LEADS.size, len(self._names)), bool)
        self._used[-4:] = True
        self._used[:, self._sst] = np.isin(states.LEADS, model.ocean_input_times)

        lat, lon = model.hpx_lat.astype(float), model.hpx_lon.astype(float) % 360
        is_sea = is_ocean(Grid(lat, lon)) if loaded.land is None else ~loaded.land
        self.cells = Cells(lat, lon, is_sea, land_is_read=True)
        grid = map_grid(model.nside)
        air, sea = ToMap(self.cells, grid), ToMap(self.cells, grid, sea_only=True)
        self.variables = {
            name: Variable(f.long_name, f.units, grid, sea if name == "sst" else air, f.rounding)
            for name, f in fields.items()
        }

    @torch.inference_mode()
    def start(
        self, members: Sequence[Member], time: np.datetime64, nudging: Nudging | None
    ) -> State:
        """Read, check and perturb the members' initial states.

        Parameters
        ----------
        members
            The members of the batch. The number selects a state and a pair of checkpoints, and the
            seed the perturbation.
        time
            The start of the run. The states are relabelled to end at this time.
        nudging
            Applied to the initial SST as well. None gives a free run.
        """
        first = np.stack([self._first_state(member, time) for member in members])
        history = torch.from_numpy(first).to(self._device)
        self._nudge(history, time, nudging)
        return State(history, np.array([m.number - 1 for m in members]) % len(self._models))

    @torch.inference_mode()
    def step(self, state: State, time: np.datetime64, nudging: Nudging | None) -> Step[State]:
        """Advance by 96 hours, and output four daily means of each variable.

        Parameters
        ----------
        state
            The 48 hours that end at `time`. It is not modified.
        time
            The start of the step, at 00 UTC.
        nudging
            Applied to the SST of hours 48 and 96. None gives a free run. If it prescribes every
            cell, the ocean's network is not run.
        """
        output = self._advance(state, time, coupled=not (nudging and nudging.prescribes_all))
        after, end = output[:, -states.LEADS.size :], time + 4 * _DAY
        self._nudge(after, end, nudging)
        means = {
            name: self._daily_means(name, state.history, output) for name in self._setup.variables
        }
        days = time + np.arange(4) * _DAY

        # Copying to the host waits for the device, so it is left to the thread that calls `fetch`.
        def fetch() -> dict[str, Samples]:
            return {name: Samples(days, each.cpu().numpy()) for name, each in means.items()}

        return Step(State(after, state.pairs), end, fetch)

    def save(self, state: State) -> Arrays:
        """Copy the parts of a state that the networks read to the host, for a checkpoint.

        Parameters
        ----------
        state
            The state after a step.
        """
        history = state.history[:, torch.from_numpy(self._used)].cpu().numpy()
        return {"history": history, "pairs": state.pairs}

    def restore(self, arrays: Arrays) -> State:
        """Rebuild a state on the device, with NaN in the parts that the networks never read.

        Parameters
        ----------
        arrays
            The result of `save`.
        """
        history = arrays["history"]
        state = np.full((len(history), *self._used.shape, *history.shape[2:]), np.nan, np.float32)
        state[:, self._used] = history
        return State(torch.from_numpy(state).to(self._device), arrays["pairs"])

    def _advance(self, state: State, time: np.datetime64, coupled: bool) -> Tensor:
        """Run the members that share a pair of checkpoints as one batch."""
        groups = {int(pair): np.flatnonzero(state.pairs == pair) for pair in np.unique(state.pairs)}
        if len(groups) == 1:  # without copying the batch
            return self._coupler(*groups)(state.history, time, coupled)
        outputs = [
            self._coupler(pair)(state.history[rows.tolist()], time, coupled)
            for pair, rows in groups.items()
        ]
        return torch.cat(outputs)[np.concatenate([*groups.values()]).argsort().tolist()]

    def _first_state(self, member: Member, time: np.datetime64) -> np.ndarray:
        names = ["ttr" if name == "rlut" and self._from_ttr else name for name in self._names]
        if self._spec.states:
            origin = redact(self._spec.states)
            state = states.from_store(self._spec.states, member.number, names, self.cells)
        else:
            origin = self._spec.era5_prefix(member.number)
            state = states.from_era5(self._setup.load, origin, names, self.cells)
            time = np.datetime64(self._spec.date_of(member.number))
        with about(origin):
            states.check(state, self._used, names, self.cells)
        if self._from_ttr:
            # earth2studio matches ERA5's radiation to ISCCP's, for each cell and day of the year.
            axes = {"time": np.array([time]), "lead_time": states.LEADS, "variable": names}
            converted = self._models[0]._apply_ttr_to_olr(torch.from_numpy(state)[None, None], axes)
            state = converted[0, 0].numpy()
        noise = np.random.default_rng(member.seed).normal(0, _PERTURBATION, self.cells.lat.shape)
        state[:, self._names.index("t850")] += noise
        return state

    def _nudge(self, state: Tensor, time: np.datetime64, nudging: Nudging | None) -> None:
        """Nudge both lead times that hold SST, in place. Cells outside the mask are unchanged."""
        if nudging is None:
            return
        maps = [nudging.weights(2), *(nudging.target(t) + KELVIN for t in (time - 2 * _DAY, time))]
        weight, *targets = torch.from_numpy(np.array(maps, np.float32)).to(self._device)
        for lead, target in zip((0, -1), targets, strict=True):
            state[:, lead, self._sst].lerp_(target, weight)

    def _daily_means(self, name: str, before: Tensor, output: Tensor) -> Tensor:
        """Average 00, 06, 12 and 18 UTC of each day. SST is interpolated linearly to noon."""
        variable, field = self._names.index(name), FIELDS[name]
        first, later = before[:, -1:, variable], output[:, :, variable]
        if name == "sst":
            # SST exists at hours 0, 48 and 96. Noon is 1/4 or 3/4 of the way between two of them.
            ends = torch.cat([first, later[:, 7::8]], dim=1)
            halves = [ends[:, :-1].lerp(ends[:, 1:], part) for part in (0.25, 0.75)]
            means = torch.stack(halves, dim=2).flatten(1, 2)
        else:
            means = torch.cat([first, later[:, :-1]], dim=1).unflatten(1, (4, 4)).mean(dim=2)
        return (means - field.offset) / field.scale

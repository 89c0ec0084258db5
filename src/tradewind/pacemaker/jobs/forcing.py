"""Building an experiment's nudging from the climatologies, the mask and the observed SST."""

from functools import partial
from typing import Self

import numpy as np
from safetensors.numpy import load

from tradewind.climate.calendars import Years
from tradewind.engine.job import Inputs, JobRef
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.emulator import Cells, Emulator
from tradewind.pacemaker.forcing import climatology_on_cells, observed_anomalies, with_land_filled
from tradewind.pacemaker.jobs.preparation import Climatology, OwnClimatology, StoreMask
from tradewind.pacemaker.masks import PACIFIC_MASKS, BoxMask, FileMask, map_on_cells
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.settings import NUDGED, Experiment, PacemakerSettings, PacificMask
from tradewind.pacemaker.target import Interpolation, Target
from tradewind.settings import Settings

_OBSERVED, _OTHER = Climatology.ref(label="observed"), Climatology.ref(label="other")


class Forcing(Settings):
    """Describes the SST that an experiment is restored to, where, and how fast."""

    background: JobRef
    """The job that gives the target's climatology."""
    sst: str | None = None
    """The dataset whose anomalies are added to that climatology."""
    mask: PacificMask | BoxMask | None = None
    """None if the mask is the user's file, or if SST is prescribed everywhere."""
    days: float = 0
    """The time scale of the nudging. At 0, SST is prescribed."""
    interpolation: Interpolation

    @classmethod
    def of(cls, settings: PacemakerSettings, experiment: Experiment) -> Self | None:
        """Return the forcing of an experiment, or None for the free run.

        Parameters
        ----------
        settings
            The `pacemaker` section.
        experiment
            The experiment's name.
        """
        if experiment == "free":
            return None
        nudged, backgrounds = experiment in NUDGED, {"goga": _OBSERVED, "pacemaker-other": _OTHER}
        if settings.emulator.traits().atmosphere_only:  # it has no climatology of its own
            backgrounds["control"] = _OBSERVED
        return cls(
            background=backgrounds.get(experiment, OwnClimatology.ref()),
            sst=None if experiment == "control" else settings.sst,
            mask=settings.mask if nudged and not isinstance(settings.mask, FileMask) else None,
            days=settings.nudging_days if nudged else 0,
            interpolation=settings.interpolation,
        )

    def dependencies(self) -> list[JobRef]:
        """Return the jobs that give its climatologies and its mask."""
        observed = [_OBSERVED] if self.sst else []
        mask = [StoreMask.ref()] if self.days and not self.mask else []
        return list(dict.fromkeys([self.background, *observed, *mask]))

    def nudging(
        self, inputs: Inputs, emulator: Emulator, years: Years, atmosphere_only: bool = False
    ) -> Nudging:
        """Build the nudging on an emulator's cells. The observed SST is read as the run needs it.

        Parameters
        ----------
        inputs
            The inputs of a job that depends on `dependencies()` and reads `sst`.
        emulator
            Gives the cells.
        years
            The first and last year of the run, including its adjustment.
        atmosphere_only
            Whether the emulator has no SST of its own, not even over land.

        Raises
        ------
        TradewindError
            If the mask covers no ocean, or a climatology covers too little of the mask.
        """
        cells = emulator.cells
        on_land = not self.days and (cells.land_is_read or atmosphere_only)
        mask = self._weights(inputs, cells) * (cells.sea | on_land)
        if not (needed := mask > 0).any():
            raise TradewindError("`mask` covers none of the emulator's ocean cells. Widen it.")

        def climatology(job: JobRef) -> np.ndarray:
            if job == OwnClimatology.ref():  # already on the emulator's cells
                own = load(inputs.file(job, "climatology"))["sst"]
                return with_land_filled(own, cells, emulator.variables["sst"]) if on_land else own
            with about(job):
                return climatology_on_cells(inputs.dataset(job, "climatology").sst, cells, needed)

        background, anomaly = climatology(self.background), None
        if self.sst:
            read = partial(inputs.field, self.sst, None)  # on the dataset's own grid
            anomaly = observed_anomalies(read, years, climatology(_OBSERVED), cells, needed)

        def target(month: int) -> np.ndarray:
            return background[month % 12] + (anomaly(month) if anomaly else 0)

        return Nudging(mask, Target(target, self.interpolation), self.days)

    def _weights(self, inputs: Inputs, cells: Cells) -> np.ndarray:
        if not self.days:
            return np.ones(cells.sea.shape)
        if self.mask is None:
            return map_on_cells(inputs.dataset(StoreMask.ref(), "mask")["mask"], cells)
        shape = PACIFIC_MASKS[self.mask] if isinstance(self.mask, str) else self.mask
        return shape(cells.lat, cells.lon)

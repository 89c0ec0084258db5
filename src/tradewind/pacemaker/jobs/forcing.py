"""An experiment's nudging, from the climatologies, the mask and the SST that its job reads."""

from functools import partial

import numpy as np
from safetensors.numpy import load

from tradewind.climate.calendars import Years
from tradewind.engine.job import Inputs
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.forcing import climatology_on_cells, observed_anomalies
from tradewind.pacemaker.jobs.preparation import MASK, OWN_CLIMATOLOGY, some_years
from tradewind.pacemaker.masks import PACIFIC_MASKS, BoxMask, map_on_cells
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.settings import PacificMask
from tradewind.pacemaker.target import Interpolation, Target
from tradewind.settings import Settings

OBSERVED, OTHER = "pacemaker/climatology/observed", "pacemaker/climatology/other"


class Forcing(Settings):
    """What SST is restored to, where and how fast."""

    background: str
    """The job whose climatology the target has."""
    sst: str | None = None
    """The dataset whose anomalies are added to that."""
    mask: PacificMask | BoxMask | None = None
    """None for the user's file, or for everywhere if SST is prescribed."""
    days: float = 0
    interpolation: Interpolation

    def after(self) -> list[str]:
        mask = MASK if self.days and not self.mask else None
        return list(dict.fromkeys(filter(None, [self.background, self.sst and OBSERVED, mask])))

    def nudging(self, inputs: Inputs, cells: Cells, years: Years) -> Nudging:
        mask = self._weights(inputs, cells) * cells.sea
        if not (needed := mask > 0).any():
            raise TradewindError("the `mask` holds none of the emulator's sea. Give a wider one.")

        def climatology(job: str) -> np.ndarray:
            if job == OWN_CLIMATOLOGY:
                return load(inputs.file(job, "climatology"))["sst"]
            with about(job):
                return climatology_on_cells(inputs.dataset(job, "climatology").sst, cells, needed)

        background, anomaly = climatology(self.background), None
        if self.sst:
            read = partial(some_years, inputs, self.sst)
            anomaly = observed_anomalies(read, years, climatology(OBSERVED), cells, needed)

        def target(month: int) -> np.ndarray:
            return background[month % 12] + (anomaly(month) if anomaly else 0)

        return Nudging(mask, Target(target, self.interpolation), self.days)

    def _weights(self, inputs: Inputs, cells: Cells) -> np.ndarray:
        if not self.days:
            return np.ones(cells.sea.shape)
        if self.mask is None:
            return map_on_cells(inputs.dataset(MASK, "mask")["mask"], cells)
        shape = PACIFIC_MASKS[self.mask] if isinstance(self.mask, str) else self.mask
        return shape(cells.lat, cells.lon)

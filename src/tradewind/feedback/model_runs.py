"""The model runs that train and test the networks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from tradewind.feedback import splits
from tradewind.feedback.training_range import Stage

_JUDGED_MEMBERS = 3
"""The most members of a model on which errors are measured. More would add little but time."""


@dataclass(frozen=True)
class ModelRuns:
    """Samples by model, each with `maps`, `temperature`, `response` and `role` (member, year).

    Parameters
    ----------
    historical
        The coupled runs up to 2014.
    scenario
        Their continuations from 2015, for the models and members that have one.
    amip
        The amip-piForcing runs, which may be of other models.
    """

    historical: dict[str, xr.Dataset]
    scenario: dict[str, xr.Dataset]
    amip: dict[str, xr.Dataset]

    @property
    def models(self) -> list[str]:
        """The models that have any run."""
        return list(self.historical | self.amip)

    @property
    def coupled(self) -> list[xr.Dataset]:
        """The samples of pre-training."""
        return [*self.historical.values(), *self.scenario.values()]

    @property
    def every(self) -> list[xr.Dataset]:
        """The samples of all experiments."""
        return [*self.coupled, *self.amip.values()]

    @property
    def stages(self) -> dict[str, Stage]:
        """The samples that each stage of training is fitted to."""
        stages: dict[str, Stage] = {
            "pre-trained": {"historical": self.historical, "scenario": self.scenario}
        }
        if self.amip:
            rehearsed = splits.rehearsed(self.scenario, self.amip.values())
            stages["fine-tuned"] = {"amip": self.amip, "scenario": rehearsed}
        return stages

    def without(self, model: str) -> Self:
        """Return the runs of the other models.

        Parameters
        ----------
        model
            The model to leave out.
        """
        groups = (self.historical, self.scenario, self.amip)
        return type(self)(*({m: r for m, r in group.items() if m != model} for group in groups))

    def runs_of(self, model: str) -> dict[str, xr.Dataset]:
        """Return a model's first members and its amip-piForcing run, each along `year`.

        Parameters
        ----------
        model
            One of `models`. The keys are its members' labels, and `amip-piForcing`.
        """
        members = self.historical[model].member.values if model in self.historical else ()
        runs = {str(m): self._continued(model, m) for m in members[:_JUDGED_MEMBERS]}
        if model in self.amip:
            runs["amip-piForcing"] = self.amip[model].isel(member=0, drop=True)
        return runs

    def unseen_members(self) -> list[xr.Dataset]:
        """Return the members that have test years and no training year, each along `year`."""
        runs = []
        for model, samples in self.historical.items():
            role = samples.role
            unseen = (role == splits.TEST).any("year") & (role != splits.TRAINING).all("year")
            members = samples.member.values[unseen.values][-_JUDGED_MEMBERS:]
            runs += [self._continued(model, member) for member in members]
        return runs

    def _continued(self, model: str, member: str) -> xr.Dataset:
        groups = (group[model] for group in (self.historical, self.scenario) if model in group)
        parts = [runs.sel(member=member, drop=True) for runs in groups if member in runs.member]
        return xr.concat(parts, "year", join="exact")


def training_maps(stage: Stage) -> np.ndarray:
    """Return the maps (sample, lat, lon) that a stage of training is fitted to, in K.

    Parameters
    ----------
    stage
        One of `ModelRuns.stages`.
    """
    samples = (runs for by_model in stage.values() for runs in by_model.values())
    return splits.part(samples, splits.TRAINING)[0]

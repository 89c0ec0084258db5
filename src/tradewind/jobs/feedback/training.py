"""Jobs that prepare the models' years and train the networks on them."""

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.climate import windows
from tradewind.climate.calendars import annual_means
from tradewind.feedback import anomalies, splits
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.jobs.descriptions import along
from tradewind.jobs.job import Inputs, Job, Read, about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

FLUXES = ("rsdt", "rsut", "rlut")


class ModelSamples(Job):
    model: str
    historical: dict[str, dict[str, str]]
    """For each member, the dataset of each variable."""
    forcing: dict[str, dict[str, str]]
    """The same of piClim-histall, whose mean net flux is the forcing."""
    years: Period
    reference: Period

    @property
    def name(self) -> str:
        return f"feedback/samples/{self.model}"

    def reads(self) -> list[Read]:
        return [
            Read(name, self.years, self.years, "the period to learn from")
            for run in (*self.historical.values(), *self.forcing.values())
            for name in run.values()
        ]

    def seconds(self) -> float:
        return len(self.historical)

    def run(self, inputs: Inputs) -> Outputs:
        def net(run: dict[str, str]) -> xr.DataArray:
            return anomalies.net_flux(*(annual_means(inputs.field(run[f], "mean")) for f in FLUXES))

        forcing = along("member", list(self.forcing), lambda m: net(self.forcing[m])).mean("member")

        def member(name: str) -> xr.Dataset:
            run = self.historical[name]
            with about(run["tas"]):
                annual = annual_means(inputs.field(run["tas"], "global"))
                maps = anomalies.complete_maps(annual, self.reference)
            return maps.assign(response=anomalies.response(net(run), forcing, self.reference))

        samples = along("member", list(self.historical), member)
        roles = splits.split(len(self.historical), samples.year.values)
        return {"samples": samples.assign(role=(("member", "year"), roles))}


class Train(Job):
    models: tuple[str, ...]
    network: NetworkSettings
    members: int = Field(exclude=True)
    """Of all models together, for the estimate of time."""

    @property
    def name(self) -> str:
        return "feedback/train"

    def after(self) -> list[str]:
        return [f"feedback/samples/{model}" for model in self.models]

    def seconds(self) -> float:
        return 100 * self.members * min(self.network.max_epochs, 100) * self.network.seeds / 800

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.network import ResponseEnsemble

        samples = {m: inputs.dataset(f"feedback/samples/{m}", "samples") for m in self.models}

        def part(role: int, name: str) -> np.ndarray:
            chosen = [s[name].values[s.role.values == role] for s in samples.values()]
            return np.concatenate(chosen, dtype=np.float32)

        ensemble = ResponseEnsemble.fit(
            part(splits.TRAINING, "maps"),
            part(splits.TRAINING, "response"),
            part(splits.VALIDATION, "maps"),
            part(splits.VALIDATION, "response"),
            self.network,
            device=inputs.device,
            checkpoint=inputs.checkpoint,
            progress=inputs.progress,
        )
        truth = part(splits.TEST, "response")
        predicted = ensemble.predict(part(splits.TEST, "maps"), device=inputs.device)

        def own_feedback(model: str) -> xr.DataArray:
            first = samples[model].isel(member=0, drop=True)
            return windows.running_slope(first.response, first.temperature)

        skill = {
            "test_r2": splits.r_squared(truth, predicted.mean(axis=0)),
            "test_r2_by_seed": ("seed", splits.r_squared(truth, predicted)),
            "test_samples": truth.size,
            "best_epoch": ("seed", ensemble.epochs),
            "model_feedback": along("model", self.models, own_feedback),
        }
        return {"weights": ensemble.to_bytes(), "skill": xr.Dataset(skill)}

"""The job that fits one model's linear baselines, on the samples that its networks have."""

from tradewind.engine.job import Inputs, Job
from tradewind.enso import samples
from tradewind.enso.baselines import apply_baselines, fit_baselines
from tradewind.enso.emulation import validation_skill
from tradewind.store.artifacts import Outputs


class Baselines(Job):
    model: str
    validation: str

    @property
    def name(self) -> str:
        return f"enso/baselines/{self.model}"

    def after(self) -> list[str]:
        return [f"enso/samples/{self.model}"]

    def run(self, inputs: Inputs) -> Outputs:
        training, held = samples.split(inputs.dataset(self.after()[0], "samples"), self.validation)
        baselines = fit_baselines(training, held)
        skill = validation_skill(apply_baselines(baselines, held.mean_state), held.amplitude)
        return {"baselines": baselines, "skill": skill}

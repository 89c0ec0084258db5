"""The declaration of the ENSO study."""

from typing import TYPE_CHECKING

from tradewind.engine.spec import Available, Check, StudySpec, device_check
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError, missing_extra

if TYPE_CHECKING:
    import xarray as xr

    from tradewind.engine.job import Job
    from tradewind.plotting.builder import Drawing
    from tradewind.report.card import TrustCard


class EnsoStudy(StudySpec[EnsoSettings]):
    """The projection of ENSO amplitude, after Zhu et al. (2025)."""

    name = "enso"
    settings = EnsoSettings
    limits = {"projection": (0, 10), "observed_amplitude": (0, 10), "weight": (0, 1)}
    uses_cmip6 = True

    def sources(self, settings: EnsoSettings) -> dict[str, tuple[str, ...]]:
        return {"enso.observations": settings.observations}

    def jobs(self, settings: EnsoSettings, available: Available) -> "list[Job]":
        from tradewind.enso.jobs.graph import build_jobs

        return build_jobs(settings, available)

    def trust_card(self, result: "xr.Dataset") -> "TrustCard":
        from tradewind.enso.report.card import card

        return card(result)

    def figures(self) -> "dict[str, Drawing]":
        from tradewind.enso.report import physics, projection, sensitivity, skill

        return {
            "The networks' skill on models and on observations": skill.on_observations,
            "Where the mean state matters": sensitivity.critical_regions,
            "Skill and the models' ENSO physics": physics.fidelity,
            "Models as the truth": skill.model_as_truth,
            "The projection": projection.projection,
            "The projection, tested on left-out models": skill.holdout,
        }

    def checks(self, settings: EnsoSettings, device: str) -> dict[str, Check]:
        uses_tensorflow = settings.network.backend == "tensorflow"
        return ({"tensorflow": _tensorflow} if uses_tensorflow else {}) | device_check(device)


def _tensorflow() -> str:
    if problems := missing_extra("keras", "tensorflow"):
        raise TradewindError(problems[0])
    return "installed"


STUDY = EnsoStudy()

"""The declaration of the pacemaker study."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from tradewind.engine.spec import Available, StudySpec
from tradewind.pacemaker.study_settings import PacemakerStudySettings

if TYPE_CHECKING:
    import xarray as xr

    from tradewind.engine.job import Job
    from tradewind.plotting.builder import Drawing
    from tradewind.report.card import TrustCard


class PacemakerStudy(StudySpec[PacemakerStudySettings]):
    """Pacific pacemaker experiments with an emulator, after Hua et al."""

    name = "pacemaker"
    settings = PacemakerStudySettings
    limits = {"composite": (-1000, 1000), "nino34": (10, 45)}

    def sources(self, settings: PacemakerStudySettings) -> dict[str, Iterable[str]]:
        diagnostics = settings.diagnostics
        return {"pacemaker": settings.sources, "pacemaker.diagnostics": diagnostics.sources}

    def jobs(self, settings: PacemakerStudySettings, available: Available) -> "list[Job]":
        from tradewind.pacemaker.jobs.graph import build_jobs

        return build_jobs(settings, available.datasets)

    def trust_card(self, result: "xr.Dataset") -> "TrustCard":
        from tradewind.pacemaker.report.card import card

        return card(result)

    def figures(self) -> "dict[str, Drawing]":
        from tradewind.diagnostics.blocking.hemispheres import SOUTH
        from tradewind.pacemaker.report import blocking, heights, ocean, scores

        return {
            "The emulator's mean state and ENSO": ocean.mean_state,
            "The composite of Z500": heights.composites,
            "What the coupled ocean adds": heights.coupling,
            "Internal variability of the composite": heights.ranges,
            "Two SST climatologies": ocean.climatologies,
            "Blocking frequency": blocking.frequency,
            "Size and intensity of blocks": blocking.character,
            "Southern blocking frequency": partial(blocking.frequency, hemisphere=SOUTH),
            "Size and intensity of southern blocks": partial(blocking.character, hemisphere=SOUTH),
            "Scores against a perfect model": scores.portrait,
        }

    def extra_files(self, result: "xr.Dataset") -> dict[str, bytes]:
        from tradewind.diagnostics.blocking.events import release_frame

        if "blocking_event" not in result.dims:
            return {}
        return {"csv": release_frame(result).round(2).to_csv().encode()}


STUDY = PacemakerStudy()

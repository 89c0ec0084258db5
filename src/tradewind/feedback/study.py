"""The declaration of the radiative feedback study."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tradewind.engine.spec import Available, Check, StudySpec, device_check
from tradewind.feedback.settings import FeedbackSettings

if TYPE_CHECKING:
    import xarray as xr

    from tradewind.engine.job import Job
    from tradewind.plotting.builder import Drawing
    from tradewind.report.card import TrustCard


class FeedbackStudy(StudySpec[FeedbackSettings]):
    """The monitor of the global radiative feedback, after Van Loon et al."""

    name = "feedback"
    settings = FeedbackSettings
    limits = {"feedback": (-20, 20)}
    uses_cmip6 = True

    def sources(self, settings: FeedbackSettings) -> dict[str, Iterable[str]]:
        return {"feedback": settings.sources}

    def jobs(self, settings: FeedbackSettings, available: Available) -> "list[Job]":
        from tradewind.feedback.jobs.graph import build_jobs

        return build_jobs(settings, available)

    def trust_card(self, result: "xr.Dataset") -> "TrustCard":
        from tradewind.feedback.report.card import card

        return card(result)

    def figures(self) -> "dict[str, Drawing]":
        from tradewind.feedback.report import attribution, series

        return {
            "The feedback through time": series.through_time,
            "Where the feedback and its change arise": attribution.attribution,
            "The feedback's components in an ensemble": series.components,
        }

    def explain_change(self, result: "xr.Dataset") -> str | None:
        from tradewind.feedback.report.card import explain_change

        return explain_change(result)

    def checks(self, settings: FeedbackSettings, device: str) -> dict[str, Check]:
        return device_check(device)


STUDY = FeedbackStudy()

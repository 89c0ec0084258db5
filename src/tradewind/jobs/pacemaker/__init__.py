"""The pacemaker study's jobs. Its periods are pinned: new months touch nothing."""

from tradewind.jobs.job import Job
from tradewind.jobs.pacemaker import release
from tradewind.jobs.pacemaker.experiments import Fit, Simulate
from tradewind.pacemaker.settings import PacemakerSettings


def jobs(settings: PacemakerSettings) -> list[Job]:
    return [
        Fit(sst=settings.sst, height=settings.height, emulator=settings.emulator),
        Simulate(
            sst=settings.sst,
            forced=settings.forced,
            **settings.model_dump(include={"record", "members", "seed", "nudging_days"}),
        ),
        *release.jobs(settings, []),
    ]

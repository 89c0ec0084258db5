"""The time that a container is allowed beyond its job's own."""

from tradewind.engine.job import Resources

START_SECONDS = 6 * 3600
"""To wait for a spot machine, boot it and pull the image."""
STOP_SECONDS = 60
"""From SIGTERM to SIGKILL. Prefect's supervisor gives the job 30 of them to save a restart."""
OUTAGE_SECONDS = 3600
"""To wait for Prefect's API at its start or end, while it holds a machine and does no work."""
INTERRUPTED = 143
"""The exit code of a container that SIGTERM has ended."""


def deadline_seconds(resources: Resources) -> int:
    """Return when the platform ends a job that its own time-out has failed to end.

    Parameters
    ----------
    resources
        What the job needs.
    """
    return round(resources.hours * 3600) + START_SECONDS

"""What runs inside a Slurm job. submitit stores the call in a file, so it holds no secret."""

import signal
import time
import traceback
from typing import Literal

Outcome = Literal["done", "refused", "crashed", "out of time", "pre-empted"]
"""A refused task would only fail again. The last two resume from their checkpoints."""

WARNING_SECONDS = 120
"""Slurm sends SIGUSR2 this long before a job's time is up, or up to a minute earlier."""


class _Warned(BaseException):
    """Slurm is about to end the job."""


def run_task(
    config: str, root: str | None, task: str, device: str, minutes: int
) -> tuple[Outcome, str]:
    """Do one task, and return how it ended, with the message of any error.

    Parameters
    ----------
    config, root
        As for `open_project`.
    task
        The `TaskSpec`, as JSON.
    device
        "cpu" or "cuda".
    minutes
        The job's time limit.
    """
    start = time.monotonic()
    # submitit ignores SIGTERM, at which a simulation should save, and answers SIGUSR2 by calling
    # `scontrol`, which a container lacks.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, _raise_once)
    try:
        return _run(config, root, task, device)
    except _Warned:
        early = time.monotonic() - start < 60 * minutes - 3 * WARNING_SECONDS
        return "pre-empted" if early else "out of time", ""
    finally:
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)


def _raise_once(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # Apptainer passes it on, so it may come twice
    raise _Warned


def _run(config: str, root: str | None, text: str, device: str) -> tuple[Outcome, str]:
    # These take seconds, so they come after the signal handlers.
    from tradewind.errors import TradewindError, explain
    from tradewind.progress import log, log_to_console, working
    from tradewind_flows.project import open_project
    from tradewind_flows.scheduler.tasks import TaskSpec

    log_to_console()
    try:
        task = TaskSpec.model_validate_json(text)
        with working(task.name) as report:
            task.run(*open_project(config, root), device, report)
    except Exception as error:
        log.error(traceback.format_exc())
        return "refused" if isinstance(error, TradewindError) else "crashed", explain(error)
    return "done", ""

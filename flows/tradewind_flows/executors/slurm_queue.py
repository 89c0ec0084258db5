"""Following and cancelling Slurm jobs.

submitit asks `sacct`, which knows nothing on a cluster without an accounting database. `squeue`
always answers, and also says why a job waits.
"""

import subprocess
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from tradewind.errors import TradewindError

_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "TIMEOUT", "FORGOTTEN"),
)
_SECONDS_TO_ANSWER = 120


class JobStatus(NamedTuple):
    """One line of `squeue`. Slurm forgets a job some minutes after its end."""

    id: str
    state: str = "FORGOTTEN"
    reason: str = ""
    name: str = ""

    @property
    def has_ended(self) -> bool:
        """Whether Slurm will not run it again."""
        return self.state in _ENDED


class Queue:
    """The user's jobs. Threads share each answer, so that Slurm's controller is asked seldom."""

    def __init__(self) -> None:
        self._jobs: dict[str, JobStatus] = {}
        self._asked, self._lock = -float("inf"), threading.Lock()

    def since(self, moment: float) -> dict[str, JobStatus]:
        """Return the jobs by id. Raises `TradewindError` if Slurm does not answer.

        Parameters
        ----------
        moment
            A value of `time.monotonic`. No answer from before it is used.
        """
        with self._lock:
            if self._asked <= moment:
                asked = time.monotonic()
                options = "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%r|%j"
                lines = _slurm("squeue", *options).splitlines()
                jobs = (JobStatus(*line.split("|", 3)) for line in lines)
                self._jobs, self._asked = {job.id: job for job in jobs}, asked
            return self._jobs


def cancel(ids: Iterable[str]) -> None:
    """Cancel jobs, without waiting for their end.

    Parameters
    ----------
    ids
        At least one job id.
    """
    _slurm("scancel", "--quiet", *ids)


def _slurm(*command: str) -> str:
    try:
        # In a session of its own, the Ctrl-C that stops the update does not count as its failure.
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_TO_ANSWER,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise TradewindError(
            f"there is no `{command[0]}` here. Run on a login node of the cluster, or remove the "
            "`slurm` section."
        ) from None
    except subprocess.TimeoutExpired:
        raise TradewindError(f"`{command[0]}` did not answer. Check the cluster.") from None
    if done.returncode:
        raise TradewindError(f"`{command[0]}` failed: {' '.join(done.stderr.split())}")
    return done.stdout

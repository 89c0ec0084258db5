"""The interface through which the scheduler has tasks done, and its simplest implementation."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, PriorityQueue
from typing import Any, NamedTuple, Protocol, Self

from tradewind.engine.job import Resources
from tradewind.progress import working
from tradewind.store.root import Root
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec, Work

Launch = Callable[[Step, Callable[[], Any]], Any]
"""Calls the function that does or awaits a step's work, and returns its result or raises its error.

An executor passes each task through one, so that Prefect can show it as a task run.
"""

_POLL_SECONDS = 0.02
_submissions = count()


class Executor(Protocol):
    """Does tasks: in local processes, in a Prefect pool's containers, or in Slurm jobs.

    It is a context manager. It limits how many tasks run at once, and ends them when it exits.
    """

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[Any]:
        """Queue a task without waiting, and return a future that ends when the task does.

        On this machine the future's result is a `Done`. A task that runs elsewhere leaves its
        result in the store.

        Parameters
        ----------
        task
            The work.
        resources
            The GPU, memory and time that it needs.
        step
            Its dependencies, and its rough time on two cores.
        """


class Done(NamedTuple):
    """What a task on this machine returned, and how long it ran."""

    result: Any
    seconds: float


@dataclass(eq=False)
class Submission:
    """A task that has been submitted on this machine. The most urgent sorts first."""

    work: Work
    resources: Resources
    step: Step
    future: Future[Done] = field(default_factory=Future)
    number: int = field(default_factory=lambda: next(_submissions))

    def __lt__(self, other: Self) -> bool:
        return (-self.work.urgency, self.number) < (-other.work.urgency, other.number)

    def attempt(self, launch: Launch, call: Callable[[], Any]) -> Done | Exception:
        """Do the work once, and return its result or its error.

        Parameters
        ----------
        launch
            Wraps the call.
        call
            Does the work here, or waits for the process that does.
        """
        start = time.perf_counter()
        try:
            return Done(launch(self.step, call), time.perf_counter() - start)
        except Exception as error:
            return error

    def end(self, outcome: Done | Exception) -> None:
        """Tell the scheduler how the task ended.

        Parameters
        ----------
        outcome
            What `attempt` returned.
        """
        if isinstance(outcome, Exception):
            self.future.set_exception(outcome)
        else:
            self.future.set_result(outcome)


class InProcess:
    """Does one task at a time, in the thread that calls `serve`.

    That should be the main thread, since only it receives signals. One thread does them all because
    the NetCDF library is not thread-safe.

    Parameters
    ----------
    root
        The store.
    device
        Where networks run: "auto", "cpu" or "cuda".
    launch
        Wraps each task.
    """

    processes = 1
    """The most tasks that it does at once."""

    def __init__(self, root: Root, device: str, launch: Launch) -> None:
        self._root, self._device, self._launch = root, device, launch
        self._mine: PriorityQueue[Submission] = PriorityQueue()

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[Done]:
        """Queue a task for `serve`.

        Parameters
        ----------
        task, resources, step
            As for `Executor.submit`.
        """
        assert task.work
        self._mine.put(submission := Submission(task.work, resources, step))
        return submission.future

    def serve(self, until: Callable[[], bool]) -> None:
        """Do the tasks that are queued for this process.

        Parameters
        ----------
        until
            Is asked between tasks, and ends the call by returning True.
        """
        while not until():
            with suppress(Empty):
                self._run_here(self._mine.get(timeout=_POLL_SECONDS))

    def _run_here(self, submission: Submission) -> None:
        submission.end(self._attempt_here(submission))

    def _attempt_here(self, submission: Submission) -> Done | Exception:
        call, device = submission.work.call, self._device_of(submission)
        with working(submission.step.name) as report:
            return submission.attempt(self._launch, lambda: call(self._root, device, report))

    def _device_of(self, submission: Submission) -> str:
        return self._device if submission.work.uses_device else "cpu"

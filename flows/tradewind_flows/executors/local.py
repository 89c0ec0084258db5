"""Running tasks side by side on this machine, within its cores, memory and GPUs.

The update's own process does tasks too, so a small update starts no other. Workers are started once
tasks queue up. A dispatcher thread decides what runs where, and a thread follows each busy worker.
"""

import math
import os
import pickle
import signal
import sys
import threading
import time
from bisect import insort
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

from tradewind import threads
from tradewind.config.executors import Local
from tradewind.engine.job import Resources
from tradewind.progress import log, working
from tradewind.store.root import Root
from tradewind_flows.executors import machine
from tradewind_flows.executors.worker import Worker, resident_bytes
from tradewind_flows.scheduler.executor import Done, InProcess, Launch, Submission
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

_TICK_SECONDS = 0.1
_PATIENCE_SECONDS, _BACKLOG_SECONDS = 2.0, 20.0
"""A worker takes about two seconds to start. One is started when a task has waited that long, or
when the waiting tasks are expected to take much longer."""
_SECONDS_TO_SAVE = 60
"""How long a simulation may take to finish its step and save, when the update is interrupted."""
_LONG_TASK_THREADS, _GPU_TASK_THREADS = 16, 4
_DOWNLOADS_AT_ONCE = 8
_RESERVED_SHARE = 0.25
"""The part of a task's `memory_gb` that must be free. That is its ceiling at the papers' scale."""


@dataclass(eq=False)
class _Task(Submission):
    """A submission, with what it needs of the machine and where it runs."""

    threads: int = 1
    memory: float = 0
    """The bytes by which its process is expected to grow."""
    pickled: bytes | None = None
    """None if it must run in the update's own process."""
    needs_gpu: bool = False
    needs_worker: bool = False
    queued: float = field(default_factory=time.monotonic)
    worker: Worker | None = None
    gpu: str | None = None
    resident_at_start: int = 0
    borrowed: int = 0
    evicted: bool = False

    @property
    def resident(self) -> int:
        return resident_bytes(self.worker.pid if self.worker else os.getpid())


class LocalExecutor(InProcess):
    """Does independent tasks at once, here and in workers. Use it as a context manager.

    Parameters
    ----------
    settings
        The limits that the user has set.
    root, device, launch
        As for `InProcess`.
    """

    def __init__(self, settings: Local, root: Root, device: str, launch: Launch) -> None:
        super().__init__(root, device, launch)
        from_environment = os.environ.get("OMP_NUM_THREADS", "")
        self._threads = settings.threads or int(from_environment.isdecimal() and from_environment)
        self._memory = (settings.memory_gb or math.inf) * 1e9
        # A number of processes that the user asks for holds even if the cores are fewer.
        self._cores = max(machine.cores(), (settings.processes or 1) * (self._threads or 1))
        self.processes = settings.processes or self._cores // (self._threads or 1)
        self._waiting: list[_Task] = []
        self._running: list[_Task] = []
        self._workers: list[Worker] = []
        self._changed = threading.Condition()
        self._closed = False
        self._dispatcher: Future[None] = Future()

    def __enter__(self) -> Self:
        # With Python's default, a task that computes here would hold up the other threads for 5 ms
        # after each file that they read, and workers would wait for their next task.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0005)
        _in_thread(self._dispatch_until_closed)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setswitchinterval(self._switch_interval)
        with self._changed:
            self._closed = True
            self._changed.notify()
        threads.lend(0)
        with ExitStack() as stack:  # all are killed, even if a second Ctrl-C ends the wait
            for worker in self._workers:
                stack.callback(worker.close)
                worker.terminate()
            deadline = time.monotonic() + _SECONDS_TO_SAVE
            for worker in self._workers:
                worker.close(deadline - time.monotonic())

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[Done]:
        """Queue a task.

        Parameters
        ----------
        task, resources, step
            As for `Executor.submit`.
        """
        assert task.work
        new = _Task(task.work, resources, step, memory=_RESERVED_SHARE * resources.memory_gb * 1e9)
        if self.processes > 1:
            new.pickled = _pickled(task.work.call, self._root)
            new.needs_gpu = resources.gpu and bool(self._gpus)
            # A process cannot change its GPU or give all its memory back, so it is used once.
            new.needs_worker = new.needs_gpu and new.pickled is not None
        new.threads = self._threads or min(self._cores, self._most_threads(new))
        with self._changed:
            insort(self._waiting, new)
            self._changed.notify()
        return new.future

    def serve(self, until: Callable[[], bool]) -> None:
        """Do this process's share of the tasks.

        Parameters
        ----------
        until
            As for `InProcess.serve`.
        """
        super().serve(lambda: self._dispatcher.done() or until())
        if self._dispatcher.done():
            self._dispatcher.result()

    @cached_property
    def _gpus(self) -> list[str]:
        return [] if self._device == "cpu" else machine.gpus()

    def _most_threads(self, task: _Task) -> int:
        """It depends on the task and the machine, and never on what else happens to be running."""
        if task.needs_gpu:
            return min(_GPU_TASK_THREADS, max(self._cores // (len(self._gpus) + 1), 1))
        return _LONG_TASK_THREADS if task.work.is_long else 1

    def _dispatch_until_closed(self) -> None:
        try:
            with self._changed:
                while not self._closed:
                    self._dispatch()
                    self._changed.wait(_TICK_SECONDS)
        except Exception as error:
            self._dispatcher.set_exception(error)

    def _dispatch(self) -> None:
        """Start the most urgent tasks that fit, and workers for those that lack a process."""
        free = self._free_memory()
        if free < 0:
            self._relieve_memory()
        cores = self._cores - sum(task.threads for task in self._running)
        for task in self._running:
            free -= max(task.memory - max(task.resident - task.resident_at_start, 0), 0)
        without_process: list[_Task] = []
        for task in list(self._waiting):
            if self._waits_its_turn(task, admitted := self._running + without_process):
                continue
            # No smaller task may pass one that does not fit, or that one could wait for ever.
            fits = task.threads <= cores and task.memory <= free and len(admitted) < self.processes
            if admitted and not fits:
                break
            cores, free = cores - task.threads, free - task.memory
            if not self._start(task):
                without_process.append(task)
        self._add_workers(without_process)
        self._lend_idle_cores()

    def _waits_its_turn(self, task: _Task, admitted: list[_Task]) -> bool:
        """Whether it lacks something that other tasks can do without."""
        if task.needs_gpu and sum(each.needs_gpu for each in admitted) >= len(self._gpus):
            return True
        downloads = sum(each.work.downloads for each in admitted)
        if task.work.downloads and downloads >= _DOWNLOADS_AT_ONCE:
            return True
        return task.pickled is None and self._is_busy_here

    @property
    def _is_busy_here(self) -> bool:
        return any(task.worker is None for task in self._running)

    def _idle_workers(self) -> list[Worker]:
        busy = [task.worker for task in self._running]
        return [worker for worker in self._workers if worker not in busy]

    def _start(self, task: _Task) -> bool:
        """Give it a process, if one is to be had."""
        if task.needs_gpu:
            taken = [each.gpu for each in self._running]
            task.gpu = next(gpu for gpu in self._gpus if gpu not in taken)
        if task.needs_worker:
            task.worker = self._new_worker({"CUDA_VISIBLE_DEVICES": task.gpu} if task.gpu else {})
        elif task.pickled:
            task.worker = next((each for each in self._idle_workers() if each.is_ready()), None)
        if task.worker is None and self._is_busy_here:
            return False
        task.resident_at_start = task.resident
        self._waiting.remove(task)
        self._running.append(task)
        if task.worker:
            _in_thread(partial(self._follow, task, task.worker))
        else:
            self._mine.put(task)
        return True

    def _add_workers(self, tasks: list[_Task]) -> None:
        backlog = sum(task.step.seconds for task in self._waiting) > _BACKLOG_SECONDS
        now = time.monotonic()
        wanted = sum(backlog or now - task.queued > _PATIENCE_SECONDS for task in tasks)
        for _ in range(wanted - len(self._idle_workers())):
            self._new_worker({}, tasks[0].work.imports)

    def _new_worker(self, environment: dict[str, str], imports: tuple[str, ...] = ()) -> Worker:
        # Without this, each worker's BLAS would start a thread for every core.
        few = dict.fromkeys(threads.VARIABLES, str(self._threads or 1))
        self._workers.append(worker := Worker(few | environment, imports))
        return worker

    def _lend_idle_cores(self) -> None:
        """Share them among the trainings or, if there is none, among the other jobs."""
        if self._threads or self.processes == 1:
            return
        idle = max(self._cores - sum(task.threads for task in self._running), 0)
        jobs = [task for task in self._running if task.step.kind != "ingest" and not task.gpu]
        takers = [task for task in jobs if task.resources.gpu] or jobs
        shares = {task: len(range(n, idle, len(takers))) for n, task in enumerate(takers)}
        for task in self._running:
            self._lend(task, shares.get(task, 0))

    def _lend(self, task: _Task, cores: int) -> None:
        if cores != task.borrowed:
            task.borrowed = cores
            (task.worker.lend if task.worker else threads.lend)(cores)

    def _free_memory(self) -> float:
        pids = [os.getpid(), *(worker.pid for worker in self._workers)]
        used = sum(map(resident_bytes, pids)) if math.isfinite(self._memory) else 0
        return min(machine.free_memory(), self._memory - used)

    def _relieve_memory(self) -> None:
        """End the idle workers or, if there is none, the task that has done the least work."""
        if idle := self._idle_workers():
            for worker in idle:
                self._retire(worker)
        elif len(self._running) > 1 and not any(task.evicted for task in self._running):
            task, worker = [(task, task.worker) for task in self._running if task.worker][-1]
            task.evicted = True
            task.memory = max(task.resources.memory_gb * 1e9, 2 * task.resident, 2 * task.memory)
            worker.close()

    def _retire(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.close()

    def _run_here(self, submission: Submission) -> None:
        assert isinstance(submission, _Task)
        # One step at a time takes the threads that its libraries choose, unless the user has.
        with threads.limited_to(submission.threads if self.processes > 1 else self._threads):
            outcome = self._attempt_here(submission)
        with self._changed:
            self._release(submission)
        submission.end(outcome)

    def _follow(self, task: _Task, worker: Worker) -> None:
        """Have a worker do a task. If that is not the task's end, queue it again."""
        assert task.pickled
        outcome = None
        if worker.load(task.pickled):
            with working(task.step.name) as report:
                run = partial(worker.run, self._device_of(task), task.threads, report)
                outcome = task.attempt(self._launch, run)
        with self._changed:
            if self._closed:
                return
            self._release(task)
            killed = worker.exit_code == -signal.SIGKILL and not isinstance(outcome, Done)
            if worker.exit_code is not None or task.needs_worker:
                self._retire(worker)
            if killed and math.isfinite(task.memory):
                log.warning("%s: memory ran short, so it will start again", task.step.name)
                # If the system killed it, it runs alone, and where it cannot take the update along.
                task.memory, task.needs_worker = task.memory if task.evicted else math.inf, True
            elif outcome is None:  # as for a plug-in that was defined in a notebook
                task.pickled, task.needs_worker = None, False
            else:
                task.end(outcome)
                return
            task.worker, task.gpu, task.evicted = None, None, False
            insort(self._waiting, task)

    def _release(self, task: _Task) -> None:
        self._lend(task, 0)
        self._running.remove(task)
        self._changed.notify()


def _pickled(call: Callable, root: Root) -> bytes | None:
    """Return a task as a worker takes it, or None if it refers to what only this process has."""
    try:
        pickled = pickle.dumps((call, root.url("")))
    except Exception:  # a plug-in may hold anything
        return None
    return None if b"__main__" in pickled or b"memory://" in pickled else pickled


def _in_thread(work: Callable[[], None]) -> None:
    # Prefect finds the flow run through context variables, which threads do not inherit.
    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()

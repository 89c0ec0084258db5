"""Running tasks as Slurm jobs, through submitit. docs/slurm.md describes it for users."""

import math
import pickle
import re
import shlex
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Self

import submitit

from tradewind import threads
from tradewind.config import Config
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.redaction import redact
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind_flows.executors.slurm_job import WARNING_SECONDS, Outcome, run_task
from tradewind_flows.executors.slurm_queue import JobStatus, Queue, cancel
from tradewind_flows.scheduler.executor import Launch
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 1.0, 30.0
_SECONDS_FOR_FILES = 60
"""How long a shared file system may take to show a file that another node wrote."""
_MOST_PREEMPTIONS = 1_000
_NEVER_STARTS = re.compile(
    r"Partition(Time|Node)Limit|BadConstraints|Invalid(Account|QOS)|\w*Max\w+Per(Job|Node)\w*"
)
"""The reasons for which Slurm leaves a job pending for ever."""


@dataclass(frozen=True)
class _Request:
    """What one job asks of Slurm."""

    task: TaskSpec
    name: str
    """The same for the same work in the same root, so that a later update can adopt the job."""
    gpu: bool
    memory_gb: float
    minutes: int


class SlurmExecutor:
    """Submits, follows and retries the Slurm jobs of one update. Use it as a context manager.

    It cancels its jobs when it exits. Those of an update that was killed are adopted by the next.

    Parameters
    ----------
    path
        The YAML file, which each job opens for itself.
    config, root
        That configuration, which has a `slurm` section, and its store.
    launch
        Wraps the wait for each job.
    """

    def __init__(self, path: str, config: Config, root: Root, launch: Launch) -> None:
        assert config.slurm
        self._path = path if "://" in path else str(Path(path).absolute())
        self._settings, self._device, self._launch = config.slurm, config.device, launch
        self._root, self._root_argument = root, root_argument(config, root)
        # A thread follows each job, so the size of a pool is the limit on jobs.
        self._cpus = ThreadPoolExecutor(self._settings.max_jobs)
        self._gpus = ThreadPoolExecutor(self._settings.max_gpus)
        self._queue, self._stopping = Queue(), Event()
        self._active: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for pool in (self._gpus, self._cpus):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._gpus, self._cpus):
            pool.shutdown()
        if ids := sorted(self._active):
            log.warning("cancelling the Slurm jobs %s", " ".join(ids))
            try:
                cancel(ids)
            except TradewindError as error:
                log.error("%s", error)

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[None]:
        """Queue a task, and return a future that ends when its last job does.

        Parameters
        ----------
        task, resources, step
            As for `Executor.submit`. Without a GPU a job gets more time.
        """
        settings = self._settings
        has_gpus = settings.gpu_options is not None or self._device == "cuda"
        gpu = resources.gpu and has_gpus and self._device != "cpu"
        hours = resources.hours if gpu else max(resources.hours, 3 * step.seconds / 3600)
        granted = min(hours, settings.max_hours or hours)
        identity = digest([str(self._root), task.name, task.key])[:10]
        request = _Request(
            task,
            name=re.sub(r"[^A-Za-z0-9.-]", "_", f"{task.name[:150]}.{identity}"),
            gpu=gpu,
            memory_gb=self._within_memory(resources.memory_gb),
            minutes=math.ceil(60 * granted),
        )
        work = partial(self._run_with_retries, request, math.ceil(hours / granted) - 1)
        pool = self._gpus if gpu else self._cpus
        return pool.submit(copy_context().run, self._launch, step, work)

    def _within_memory(self, gigabytes: float) -> float:
        return min(gigabytes, self._settings.max_memory_gb or gigabytes)

    def _run_with_retries(self, request: _Request, continuations: int) -> None:
        """Raise unless a job completes. Each resumes from the checkpoint of the one before."""
        free = {"pre-empted": _MOST_PREEMPTIONS, "out of time": continuations}
        retries = self._settings.retries
        while True:
            status = self._follow(request, self._adopt(request) or self._sbatch(request))
            outcome, message = self._outcome(request, status)
            if outcome == "done":
                return
            if outcome == "refused":
                raise TradewindError(message)
            logs = self._paths(request, status.id).stdout
            account = f"Slurm job {status.id}: {message or outcome}. Its log is {logs}"
            if free.get(outcome):
                free[outcome] -= 1
            elif (retries := retries - 1) < 0:
                raise TradewindError(account)
            log.warning("%s: %s. It is submitted again.", request.task.name, account)
            if status.state == "OUT_OF_MEMORY":
                request = replace(request, memory_gb=self._within_memory(2 * request.memory_gb))

    def _adopt(self, request: _Request) -> str | None:
        for job in self._queue.since(time.monotonic()).values():
            if job.name == request.name and not job.has_ended and job.state != "COMPLETING":
                log.info("%s: adopted Slurm job %s", request.task.name, job.id)
                return job.id
        return None

    def _sbatch(self, request: _Request) -> str:
        settings, cpus = self._settings, self._settings.cpus
        options = dict(settings.options)
        if request.gpu:
            options |= settings.gpu_options or {}
            if not any(
                name.startswith(("gres", "gpus")) and name != "gres-flags" for name in options
            ):
                options["gres"] = "gpu:1"
        executor = submitit.SlurmExecutor(self._folder(request), python=self._python(request))
        executor.update_parameters(
            job_name=request.name,
            time=request.minutes,
            mem=f"{math.ceil(1024 * request.memory_gb)}M",
            cpus_per_task=cpus,
            stderr_to_stdout=True,
            wckey=None,
            # The task replaces the batch script's shell, and so gets its signals.
            use_srun=False,
            setup=[*settings.setup, "export " + " ".join(f"{v}={cpus}" for v in threads.VARIABLES)],
            additional_parameters={
                name: value for name, value in options.items() if value is not False
            }
            | {
                "ntasks": 1,
                "requeue": True,
                "export": "ALL",
                "signal": f"B:USR2@{WARNING_SECONDS}",
            },
        )
        task, device = request.task.model_dump_json(), "cuda" if request.gpu else "cpu"
        self._check_not_stopping()
        try:
            job = executor.submit(
                run_task, self._path, self._root_argument, task, device, request.minutes
            )
        except submitit.core.utils.FailedJobError as error:
            raise TradewindError(
                f"Slurm refused its job ({' '.join(str(error).split())}). Check `slurm.options`, "
                "`gpu_options`, `cpus`, `max_hours` and `max_memory_gb`."
            ) from None
        log.info("%s: submitted Slurm job %s", request.task.name, job.job_id)
        return str(job.job_id)

    def _python(self, request: _Request) -> str:
        """The start of the batch script's command."""
        # -P keeps the working folder off the path, where a user's file could shadow a library.
        if not (apptainer := self._settings.apptainer):
            return shlex.join(["exec", sys.executable, "-P"])
        root = self._root.url("")
        shared = [Path(self._settings.folder), Path(self._path).parent, Path.cwd(), Path(root)]
        folders = dict.fromkeys(
            str(path) for path in shared if path.is_absolute() and path.is_dir()
        )
        words = ["exec", "apptainer", "exec", *["--nv"] * request.gpu, *apptainer.arguments]
        for folder in folders:
            # `--bind` would split a name at a comma or colon. `--mount` takes quotes, as in CSV.
            quoted = folder.replace('"', '""')
            words += ["--mount", f'type=bind,"src={quoted}","dst={quoted}"'] * (folder != "/")
        for bind in apptainer.binds:
            words += ["--bind", bind]
        return shlex.join([*words, apptainer.image, "python", "-P"])

    def _follow(self, request: _Request, id: str) -> JobStatus:
        """Poll until the job ends. Slurm requeues one that is pre-empted or loses its node."""
        self._active.add(id)
        pause, last, start = _FIRST_POLL_SECONDS, "", time.monotonic()
        while True:
            self._stopping.wait(pause := min(pause * 1.05, _LONGEST_POLL_SECONDS))
            self._check_not_stopping()
            try:
                jobs = self._queue.since(max(start, time.monotonic() - pause))
            except TradewindError:  # jobs work on while Slurm's controller is down
                continue
            if (status := jobs.get(id, JobStatus(id))).has_ended:
                self._active.remove(id)
                return status
            if status.state == "PENDING" and _NEVER_STARTS.fullmatch(status.reason):
                cancel([id])
                self._active.remove(id)
                raise TradewindError(
                    f"Slurm would never start its job of {request.minutes / 60:.3g} h and "
                    f"{request.memory_gb:g} GB ({status.reason}). Set `slurm.max_hours` or "
                    "`max_memory_gb` to the partition's limit, or change `slurm.options`."
                )
            if (last, status.state) == ("RUNNING", "PENDING"):
                log.warning("%s: Slurm has requeued job %s", request.task.name, id)
            last = status.state if status.state in ("RUNNING", "PENDING") else last

    def _outcome(self, request: _Request, status: JobStatus) -> tuple[Outcome, str]:
        match status.state:
            case "CANCELLED":
                return "refused", f"Slurm job {status.id} was cancelled. Run again."
            case "PREEMPTED" | "NODE_FAIL":
                return "pre-empted", ""
            case "TIMEOUT":
                return "out of time", ""
            case "COMPLETED" | "FORGOTTEN":
                path = self._paths(request, status.id).result_pickle
                for _ in range(_SECONDS_FOR_FILES):
                    with suppress(FileNotFoundError):
                        kind, result = pickle.loads(path.read_bytes())
                        return result if kind == "success" else ("crashed", "it could not start")
                    self._stopping.wait(1)
                    self._check_not_stopping()
                return "crashed", "it left no result. Check that all nodes see `slurm.folder`"
        return "crashed", f"it ended as {status.state}"

    def _check_not_stopping(self) -> None:
        if self._stopping.is_set():
            raise TradewindError("the update was stopped. Run again.")

    def _folder(self, request: _Request) -> Path:
        return Path(self._settings.folder, request.name)

    def _paths(self, request: _Request, id: str) -> submitit.core.utils.JobPaths:
        return submitit.core.utils.JobPaths(self._folder(request), id)


def root_argument(config: Config, root: Root) -> str | None:
    """Return the `--root` that leads a job to this store, or None if the configuration does.

    Parameters
    ----------
    config, root
        The configuration and the store in use.
    """
    url = root.url("").removesuffix("/")
    if config.root and Root(config.root).url("") == root.url(""):
        return None
    if redact(url) != url:
        raise TradewindError(
            "--root holds a login or query, which would be written into Slurm's files. "
            "Set `root: ${NAME}` in the configuration, and that variable in the environment."
        )
    return url

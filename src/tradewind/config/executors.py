"""The `local` and `slurm` sections: where the steps of `tradewind run` do their work."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from tradewind.limits import Limit
from tradewind.redaction import is_credential
from tradewind.settings import Listed, Settings

CORES = Limit("processes or threads", 4_096)
_JOBS = Limit("jobs at once", 1_000)
_RETRIES = Limit("retries", 100)

_SET_BY_TRADEWIND = (
    *("job-name", "output", "error", "open-mode", "signal", "export", "chdir", "array", "wrap"),
    *("nodes", "ntasks", "time", "mem", "cpus-per-task", "requeue", "no-requeue", "wait"),
)


def _one_line(text: str) -> str:
    """A second line would be a command of its own in a batch script."""
    if not text.isprintable() or not text.strip():
        raise ValueError("must be one line of text")
    if is_credential("", text):
        raise ValueError(
            "looks like a credential, and batch scripts are stored and shown in clear. Set it in "
            "the environment, or in a private file that a line of `slurm.setup` loads"
        )
    return text


def _path(text: str) -> str:
    if "://" in text or set(text) & set("%\\'\""):  # Slurm gives these a meaning in a log's name
        raise ValueError("must be a path without %, \\ or quotes")
    return _one_line(text)


def _options(options: dict[str, str | int | bool]) -> dict[str, str | int | bool]:
    for name, value in options.items():
        if not re.fullmatch(r"[a-z][a-z-]*", name):
            raise ValueError("name each option of sbatch in full, without its leading dashes")
        if name in _SET_BY_TRADEWIND:
            raise ValueError(f"Tradewind sets `{name}` for each job. Remove it")
        _one_line(f"{name}={value}")
    return options


Cores = Annotated[PositiveInt, CORES.validator]
Jobs = Annotated[PositiveInt, _JOBS.validator]
Line = Annotated[str, AfterValidator(_one_line)]
Options = Annotated[dict[str, str | int | bool], AfterValidator(_options)]


class Local(Settings):
    """The `local` section: how much of this machine an update may use."""

    processes: Cores | None = None
    """The most steps that run at once. By default one for each core. `--processes` overrides it."""
    threads: Cores | None = None
    """The threads of every step. By default `OMP_NUM_THREADS`, or else they depend on the step."""
    memory_gb: PositiveFloat | None = None
    """The memory that all the processes share. By default what the machine has free."""


class Apptainer(Settings):
    """The `slurm.apptainer` section: the container that each job runs in."""

    image: Line
    """The path of an image whose `python` has this version of Tradewind."""
    binds: Annotated[tuple[Line, ...], Listed] = ()
    """More folders that jobs need, each as `/path` or `/on/the/host:/in/the/container`."""
    arguments: tuple[Line, ...] = ()
    """More arguments for `apptainer exec`."""


class Slurm(Settings):
    """The `slurm` section. With it, `tradewind run` submits each heavy step as a batch job."""

    folder: Annotated[str, AfterValidator(_path)] = "slurm"
    """Where the batch scripts and logs go. All nodes must see it."""
    options: Options = {}
    """Options of `sbatch` for every job, such as `partition` and `account`."""
    gpu_options: Options | None = None
    """Further options for the jobs that can use a GPU. Without it no job asks for one."""
    cpus: Cores = 4
    """The cores of each job."""
    max_jobs: Jobs = 32
    """The most jobs without a GPU that are queued or running at once."""
    max_gpus: Jobs = 4
    """The most jobs with a GPU that are queued or running at once."""
    max_hours: Annotated[float, Field(ge=0.1, le=8_760)] | None = None
    """The longest time that a job may ask for. One that needs more is requeued, and resumes."""
    max_memory_gb: Annotated[float, Field(ge=0.5, le=100_000)] | None = None
    """The most memory that a job may ask for."""
    retries: Annotated[int, Field(ge=0), _RETRIES.validator] = 2
    """How often a job that crashed is submitted again. Pre-emptions do not count."""
    setup: tuple[Line, ...] = ()
    """Shell commands that start each batch script, such as `module load cuda`."""
    apptainer: Apptainer | None = None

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
    """How much of this machine an update may use."""

    processes: Cores | None = None
    """The most steps that run at once. `--processes` overrides it.

    By default there is one for each core, but only one in a deployed update with containers.
    """
    threads: Cores | None = None
    """The number of threads of every step.

    By default it is `OMP_NUM_THREADS`, or else it depends on the step. If it is set, the default of
    `processes` is the number of cores divided by it.
    """
    memory_gb: PositiveFloat | None = None
    """The memory that the update and its workers share, in GB. By default it is what is free."""


class Apptainer(Settings):
    """The Apptainer container in which each job runs."""

    image: Line
    """The path of an image whose `python` has the same version of Tradewind."""
    binds: Annotated[tuple[Line, ...], Listed] = ()
    """More folders that jobs need, each as `/path` or `/on/the/host:/in/the/container`.

    The root, `slurm.folder`, the configuration's folder and the working folder are always mounted.
    """
    arguments: tuple[Line, ...] = ()
    """More arguments for `apptainer exec`. A job with a GPU always has `--nv`."""


class Slurm(Settings):
    """With this section, `tradewind run` submits each heavy step to Slurm as a batch job."""

    folder: Annotated[str, AfterValidator(_path)] = "slurm"
    """Where the batch scripts and logs go, by default beside the configuration.

    All nodes must see it. You may delete it whenever no update runs.
    """
    options: Options = {}
    """Options of `sbatch` for every job, by their long names, such as `partition` or `account`.

    `true` gives an option that takes no value.
    """
    gpu_options: Options | None = None
    """Further options of `sbatch` for the jobs that can use a GPU.

    Those jobs ask for `gres: gpu:1` unless these options name their GPU. Without this setting or
    `device: cuda`, every job runs on the CPU.
    """
    cpus: Cores = 4
    """The number of cores and threads of each job."""
    max_jobs: Jobs = 32
    """The most jobs without a GPU that are queued or running at once."""
    max_gpus: Jobs = 4
    """The most jobs with a GPU that are queued or running at once."""
    max_hours: Annotated[float, Field(ge=0.1, le=8_760)] | None = None
    """The longest time that a job may ask for, which is the partition's limit.

    A longer step is submitted several times, and a training or simulation resumes from its
    checkpoint.
    """
    max_memory_gb: Annotated[float, Field(ge=0.5, le=100_000)] | None = None
    """The most memory that a job may ask for, in GB."""
    retries: Annotated[int, Field(ge=0), _RETRIES.validator] = 2
    """How often a job that crashed is submitted again. Pre-emptions do not count."""
    setup: tuple[Line, ...] = ()
    """Shell commands that start each batch script, such as `module load cuda`.

    Tradewind leaves their `${NAME}` to the shell.
    """
    apptainer: Apptainer | None = None

"""The entry for Slurm's `scrontab` that runs the monthly update."""

import math
import shlex
import sys
from pathlib import Path

from tradewind.errors import TradewindError
from tradewind_flows.executors.slurm import root_argument
from tradewind_flows.project import open_project

_HOURS, _MEMORY_GB = 48, 8
"""The update's own job waits for all the others, and does the light steps."""


def entry(path: str, root: str | None) -> str:
    """Return the lines of the entry, and create the folder for its log.

    Parameters
    ----------
    path, root
        As for `open_project`.
    """
    config, store = open_project(path, root)
    if not (slurm := config.slurm):
        raise TradewindError(f"{path} has no `slurm` section. Add one, even an empty one.")
    if not config.deploy.schedule:
        raise TradewindError(f"{path}: `deploy.schedule` is null. Set one, such as '0 6 12 * *'.")
    update = [str(Path(sys.argv[0]).absolute()), "run", str(Path(path).absolute()), "--scheduled"]
    if url := root_argument(config, store):
        update += ["--root", url]
    # With `eval`, a comment at the end of one line of `setup` does not swallow the rest.
    commands = [["eval", line] for line in slurm.setup]
    script = "; ".join(map(shlex.join, [["cd", str(Path.cwd())], *commands, ["exec", *update]]))
    # scrontab knows no quotes in its own options, so the shell opens the log.
    script = f"exec >> {shlex.quote(f'{slurm.folder}/update.log')} 2>&1; {script}"
    if not script.isprintable():
        raise TradewindError("a path holds a line break, which scrontab cannot take. Rename it.")
    options = slurm.options | {
        "job-name": config.deploy.deployment("update"),
        "time": math.ceil(60 * (slurm.max_hours or _HOURS)),
        "mem": f"{math.ceil(1024 * min(slurm.max_memory_gb or _MEMORY_GB, _MEMORY_GB))}M",
        "cpus-per-task": slurm.cpus,
        "output": "/dev/null",
    }
    if spaced := [name for name, value in options.items() if " " in str(value)]:
        raise TradewindError(
            f"{path}: scrontab cannot take the space in `slurm.options.{spaced[0]}`. Remove it."
        )
    Path(slurm.folder).mkdir(parents=True, exist_ok=True)
    lines = [
        f"#SCRON --{name}" + f"={value}" * (value is not True)
        for name, value in options.items()
        if value is not False
    ]
    return "\n".join([*lines, f"{config.deploy.schedule} /bin/bash -lc {shlex.quote(script)}"])

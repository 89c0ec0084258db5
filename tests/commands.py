"""Running the console script as a user does."""

import os
import subprocess
import sys
from pathlib import Path

from tradewind.config import load
from tradewind.store.root import Root
from tradewind_flows.scheduler.scheduler import Scheduler

SCRIPT = Path(sys.executable).with_name("tradewind")


def tradewind(*arguments, ok=True, cwd=None, **environment):
    command = [SCRIPT, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done


def update(config, root, may_start="by hand"):
    """The flow's scheduler, without the seconds that Prefect takes to start."""
    return Scheduler(load(config), Root(root), lambda _, work: work(), may_start).run()


def named(scheduler, state):
    return {step.name for step in scheduler.steps.values() if step.state == state}

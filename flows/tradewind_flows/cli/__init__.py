"""The console script: the library's commands on files, and those that operate the suite.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

from tradewind.cli import main
from tradewind_flows.cli import deploy, emulator, maintenance, suite

__all__ = [
    "deploy",
    "emulator",
    "main",
    "maintenance",
    "suite",
]  # importing a module adds its commands

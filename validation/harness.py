"""What every experiment reports, where it works, and how it runs the product."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class Row:
    """One figure. `meaning` says what it is, with its units, and `table` heads its table."""

    name: str
    value: float
    meaning: str
    table: str = ""


def runnable(folder: Path) -> list[str]:
    """Name the modules that define `run`. They are read, as importing needs their dependencies."""
    return [
        path.stem.replace("_", "-")
        for path in sorted(folder.glob("*.py"))
        if re.search(r"^def run\(", path.read_text(encoding="utf-8"), re.MULTILINE)
    ]


def tables(rows: Iterable[Row]) -> str:
    """Format rows as Markdown, with one table for each run of rows that share a heading."""
    lines = []
    for heading, group in groupby(rows, lambda row: row.table):
        lines += ["", f"| {heading} | Row | Value |", "|---|---|---|"]
        lines += [f"| {row.meaning} | `{row.name}` | {row.value:.3g} |" for row in group]
    return "\n".join(lines)


@contextmanager
def isolated_prefect() -> Iterator[None]:
    """Keep an experiment away from the user's own Prefect server and cloud profile."""
    with tempfile.TemporaryDirectory(prefix="tradewind-prefect-") as home:
        os.environ["PREFECT_HOME"] = home
        for variable in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "AWS_PROFILE"):
            os.environ.pop(variable, None)
        yield


@contextmanager
def workspace(name: str) -> Iterator[Path]:
    """Yield a folder for an experiment's files and root.

    It is temporary, unless TRADEWIND_VALIDATION_FOLDER names a place to keep it. A repeat then
    reuses the trained networks, as any second `tradewind run` does.
    """
    if kept := os.environ.get("TRADEWIND_VALIDATION_FOLDER"):
        (folder := Path(kept).resolve() / name).mkdir(parents=True, exist_ok=True)
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix=f"tradewind-{name}-") as temporary:
            yield Path(temporary)


def tradewind(*words: object) -> None:
    """Run the console script as a user would, with its output on standard error."""
    script = Path(sys.executable).with_name("tradewind")
    subprocess.run([script, *map(str, words)], stdout=sys.__stderr__, check=True)


def save(folder: Path, config: dict[str, Any]) -> Path:
    """Write a configuration to a folder, and return its path."""
    (path := folder / "tradewind.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return path


def update(folder: Path, config: dict[str, Any]) -> Path:
    """Save a configuration in a folder, put it through `tradewind run`, and return the root."""
    tradewind("run", save(folder, config), "--root", folder / "root")
    return folder / "root"

"""Check that every extra resolves against constraints.txt, which must name all that it installs.

uv reads only the packages' metadata, so this takes seconds and installs nothing.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
_LEFT_TO_TORCH = {"cuda-bindings", "cuda-toolkit"}
"""Its builds for CUDA 12 and 13 need different versions of these."""


def problems(extra: str, constrained: set[str]) -> str:
    """Return why an extra does not resolve, or which lines constraints.txt lacks, or else ""."""
    command = ["uv", "pip", "compile", "pyproject.toml", "--extra", extra, "--quiet"]
    command += ["--constraint", "constraints.txt", "--no-header", "--no-annotate"]
    command += ["--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_36"]
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=REPOSITORY, capture_output=True, text=True
    )
    if done.returncode:
        return done.stderr
    absent = [pin for pin in done.stdout.split() if pin.partition("==")[0] not in constrained]
    return "\n".join(["add to constraints.txt:", *absent]) if absent else ""


def main() -> int:
    """Print a line for each extra, and return the number that failed."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    names = re.findall(r"^[\w.-]+", (REPOSITORY / "constraints.txt").read_text(), re.MULTILINE)
    failed = 0
    for extra in project["optional-dependencies"]:
        found = problems(extra, {*names, *_LEFT_TO_TORCH})
        print(f"{extra}: {found or 'resolves'}", flush=True)
        failed += bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())

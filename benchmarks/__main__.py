"""`python -m benchmarks [NAME] [--json]`, where NAME is a module's name with hyphens."""

import argparse
import importlib
import json
import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path


def _names() -> list[str]:
    """Found by reading, so that one benchmark does not need the others' dependencies."""
    return [
        path.stem.replace("_", "-")
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if re.search(r"^def run\(", path.read_text(encoding="utf-8"), re.MULTILINE)
    ]


def main() -> None:
    """Run one benchmark or all, and print the rows."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", nargs="?", choices=_names(), help="all of them if left out")
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    arguments = parser.parse_args()
    rows = []
    with (
        tempfile.TemporaryDirectory(prefix="tradewind-benchmarks-") as scratch,
        redirect_stdout(sys.stderr if arguments.json else sys.stdout),
    ):
        # No benchmark may reach the user's own Prefect server or cloud profile.
        os.environ["PREFECT_HOME"] = scratch
        for variable in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "AWS_PROFILE"):
            os.environ.pop(variable, None)
        for name in [arguments.name] if arguments.name else _names():
            for row in importlib.import_module(f"benchmarks.{name.replace('-', '_')}").run():
                print(row, flush=True)
                rows.append(asdict(row) | {"ratio": row.ratio})
    if arguments.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()

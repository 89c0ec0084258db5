"""`python -m benchmarks [NAME] [--json]`, where NAME is a module's name with hyphens."""

import argparse
import importlib
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from validation.harness import isolated_prefect, runnable


def main() -> None:
    """Run one benchmark or all, and print the rows."""
    names = runnable(Path(__file__).parent)
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", nargs="?", choices=names, help="all of them if left out")
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    arguments = parser.parse_args()
    rows = []
    with isolated_prefect(), redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        for name in [arguments.name] if arguments.name else names:
            for row in importlib.import_module(f"benchmarks.{name.replace('-', '_')}").run():
                print(row, flush=True)
                rows.append(asdict(row) | {"ratio": row.ratio})
    if arguments.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()

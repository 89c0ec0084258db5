"""`python -m validation [NAME] [--json]`, where NAME is a module's name with hyphens."""

import argparse
import importlib
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from validation.harness import isolated_prefect, runnable, tables


def main() -> None:
    """Run one experiment or all, and print the rows."""
    names = runnable(Path(__file__).parent)
    parser = argparse.ArgumentParser(prog="python -m validation")
    parser.add_argument("name", nargs="?", choices=names, help="all of them if left out")
    parser.add_argument("--json", action="store_true", help="print a list of names and values")
    arguments = parser.parse_args()
    rows = []
    with isolated_prefect(), redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        for name in [arguments.name] if arguments.name else names:
            found = list(importlib.import_module(f"validation.{name.replace('-', '_')}").run())
            print(tables(found), flush=True)
            rows += [{"name": row.name, "value": float(row.value)} for row in found]
    if arguments.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()

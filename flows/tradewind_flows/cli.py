"""The console script: the library's commands, and those of the suite."""

import json

import click

from tradewind.cli import main
from tradewind_flows import upkeep
from tradewind_flows.commands import echo, suite_command
from tradewind_flows.deploy.command import deploy

__all__ = ["main", "upkeep"]

main.add_command(deploy)

_simulate = click.option(
    "--simulate", is_flag=True, help="Include the simulations that wait or are stale."
)


@suite_command
@_simulate
def plan(config: str, root: str | None, as_json: bool, simulate: bool) -> None:
    """Say what `run` would do, and why. Exits 1 if an input is missing."""
    from tradewind_flows import summaries
    from tradewind_flows.project import open_project
    from tradewind_flows.scheduler.scheduler import Scheduler, by_hand

    walk = Scheduler(*open_project(config, root), None, by_hand(simulate)).go()
    echo(summaries.plan(walk), summaries.plan_lines, as_json)
    if walk.failures:
        raise SystemExit(1)


@suite_command
@_simulate
def run(config: str, root: str | None, as_json: bool, simulate: bool) -> None:
    """Ingest what changed, run the jobs that depend on it, and publish."""
    from tradewind_flows import summaries
    from tradewind_flows.executors.local import run_update
    from tradewind_flows.project import open_project

    settings, store = open_project(config, root)
    store.check()
    try:
        steps = run_update(config, root, simulate)
    except Exception as error:
        if as_json and hasattr(error, "steps"):
            click.echo(json.dumps(summaries.run(error.steps, settings, store), indent=1))
        raise
    echo(summaries.run(steps, settings, store), summaries.run_lines, as_json)


@suite_command
def status(config: str, root: str | None, as_json: bool) -> None:
    """Show each headline's history and each source's age. Exits 1 if any is overdue."""
    from tradewind_flows import status as health
    from tradewind_flows.project import open_project

    summary = health.status(*open_project(config, root))
    echo(summary, health.status_lines, as_json)
    if summary["overdue"]:
        raise SystemExit(1)


@suite_command
def doctor(config: str, root: str | None, as_json: bool) -> None:
    """Check the store, logins, sources, extras and GPU. Exits 1 if any is amiss."""
    from tradewind_flows import summaries
    from tradewind_flows.doctor import examine
    from tradewind_flows.project import open_project

    checks = examine(*open_project(config, root))
    echo(checks, summaries.doctor_lines, as_json)
    if not all(check["ok"] for check in checks):
        raise SystemExit(1)


@main.command()
@click.argument("preset", type=click.Choice(["starter", "papers"]))
@click.option("-o", "--output", default="tradewind.yaml", show_default=True, metavar="FILE")
def init(preset: str, output: str) -> None:
    """Write a commented configuration: the smallest real one, or the papers'."""
    from tradewind_flows.presets import write

    write(preset, output)
    click.echo(f"Wrote {output}. Next: tradewind plan {output}")


@main.command()
@click.option(
    "--root", default="demo", show_default=True, metavar="URL", help="A folder or bucket."
)
def demo(root: str) -> None:
    """Run all three studies offline, on a synthetic world."""
    from tradewind_flows.demo import run_demo

    click.echo("\n".join(run_demo(root)))

"""The commands that run the suite and report on it."""

import json
from typing import Any

import click

from tradewind.cli import main
from tradewind.errors import TradewindError
from tradewind_flows.cli.options import echo, suite_command

_simulate = click.option(
    "--simulate", is_flag=True, help="Include the simulations that are waiting or stale."
)


@suite_command
@_simulate
def plan(config: str, root: str | None, as_json: bool, simulate: bool) -> None:
    """Say what `run` would do, and why.

    It lists each step with its state and reason, the model runs that were left out, the size of the
    download and a rough time. It downloads no data. It exits 1 if an input is missing or lacks
    years that a setting asks for.
    """
    from tradewind_flows.plan import Plan
    from tradewind_flows.project import open_project
    from tradewind_flows.scheduler.scheduler import Scheduler, manual_start

    scheduler = Scheduler(*open_project(config, root), may_start=manual_start(simulate)).run()
    echo(Plan.of(scheduler), as_json)
    if scheduler.failures:
        raise SystemExit(1)


@suite_command
@_simulate
@click.option(
    "--processes",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most steps to run at once on this machine. By default one for each core.",
)
@click.option("--scheduled", is_flag=True, help="Start no simulation, as on a schedule.")
def run(
    config: str,
    root: str | None,
    as_json: bool,
    simulate: bool,
    processes: int | None,
    scheduled: bool,
) -> None:
    """Ingest what changed, run the jobs that depend on it, and publish.

    A step that fails blocks only those that depend on it, and the next run does only what is
    missing. It exits 1 if a step fails.
    """
    from tradewind_flows.launch import run_update

    def report(steps: Any) -> None:
        from tradewind_flows.project import open_project
        from tradewind_flows.summaries import RunSummary, latest_releases

        echo(RunSummary(steps=steps, results=latest_releases(*open_project(config, root))), as_json)

    try:
        report(run_update(config, root, simulate, processes, scheduled))
    except TradewindError as error:
        from tradewind_flows.summaries import UpdateFailed

        if as_json and isinstance(error, UpdateFailed):
            report(error.steps)
        raise


@suite_command
def status(config: str, root: str | None, as_json: bool) -> None:
    """Show each headline with its history, and each source's last month.

    It reads only the store. It exits 1 if anything is overdue or damaged, or if the last update
    failed.
    """
    from tradewind_flows.project import open_project
    from tradewind_flows.status import status

    echo(result := status(*open_project(config, root)), as_json)
    if result.overdue:
        raise SystemExit(1)


@suite_command
@click.option(
    "--sample", is_flag=True, help="Also put a small piece of each source through its recipe."
)
def doctor(config: str, root: str | None, as_json: bool, sample: bool) -> None:
    """Check the store, logins, sources, periods, extras and GPU.

    It gives a remedy for each check that fails, and then exits 1.
    """
    from tradewind_flows.doctor import diagnose
    from tradewind_flows.project import open_project

    echo(result := diagnose(*open_project(config, root), sample), as_json)
    if not all(check.ok for check in result.root):
        raise SystemExit(1)


@suite_command
def scrontab(config: str, root: str | None, as_json: bool) -> None:
    """Print the entry for Slurm's `scrontab` that runs the monthly update."""
    from tradewind_flows.executors.scrontab import entry

    text = entry(config, root)
    click.echo(json.dumps({"entry": text}) if as_json else text)


@main.command()
@click.argument("preset", type=click.Choice(["starter", "papers"]), required=False)
@click.option(
    "--from-release", metavar="STUDY-NUMBER", help="Reproduce this release, such as enso-7."
)
@click.option("--root", metavar="URL", help="The folder or bucket that holds that release.")
@click.option(
    "-o",
    "--output",
    default="tradewind.yaml",
    show_default=True,
    metavar="FILE",
    help="The file to write.",
)
def init(preset: str | None, from_release: str | None, root: str | None, output: str) -> None:
    """Write a commented configuration, from a preset or from a release.

    `starter` is the smallest configuration on real data, and `papers` is that of the three papers.
    An existing file is never replaced.
    """
    from tradewind_flows import presets

    if preset and not (from_release or root):
        presets.write(preset, output)
    elif from_release and root and not preset:
        from tradewind_flows.reproduction import configuration

        presets.create(output, configuration(root, from_release).encode())
    else:
        raise click.UsageError("Choose starter or papers, or give --from-release with --root.")
    click.echo(f"Wrote {output}. Next: tradewind plan {output}")


@main.command()
@click.option(
    "--root",
    default="demo",
    show_default=True,
    metavar="URL",
    help="The folder or bucket to write to.",
)
def demo(root: str) -> None:
    """Run all three studies offline, on a synthetic world.

    It refuses a root that holds real data.
    """
    from tradewind_flows.demo import run_demo

    click.echo("\n".join(run_demo(root)))

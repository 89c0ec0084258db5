"""`tradewind deploy`."""

import json

import click

from tradewind.errors import TradewindError
from tradewind_flows.cli.options import suite_command


@suite_command
@click.option(
    "--dry-run", is_flag=True, help="Only print the jobs and schedules, which needs no server."
)
def deploy(config: str, root: str | None, dry_run: bool, as_json: bool) -> None:
    """Register the monthly update with Prefect Cloud or another Prefect server.

    It exits 1 if containers could not run the configuration.
    """
    from tradewind_flows.deploy import overview
    from tradewind_flows.deploy.preflight import preflight, unpassed_variables
    from tradewind_flows.project import open_project

    settings, store = open_project(config, root)
    found = overview.overview(settings) | {"obstacles": preflight(config, settings, store)}
    refusal = "\n  ".join([f"{config} cannot be deployed as it is:", *found["obstacles"]])
    if dry_run:
        click.echo(json.dumps(found, indent=1) if as_json else overview.dry_run_text(found))
        if found["obstacles"]:
            click.echo(refusal, err=True)
        return
    if found["obstacles"]:
        raise TradewindError(refusal)

    from tradewind_flows.deploy.registration import register

    found["server"] = register(config, root, settings.deploy)
    found["worker_variables"] = unpassed_variables(config, settings.deploy)
    click.echo(json.dumps(found, indent=1) if as_json else overview.registered_text(found))

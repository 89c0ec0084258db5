"""The commands that maintain a root: `prune`, `withdraw` and `reopen`."""

import json

import click

from tradewind_flows.cli.options import echo, suite_command


@suite_command
@click.option(
    "--delete", is_flag=True, help="Delete what is listed. Without this, nothing changes."
)
@click.option(
    "--keep-days",
    type=click.FloatRange(0, 36_500),
    default=7,
    show_default=True,
    metavar="DAYS",
    help="Keep what was in use this recently. Uncommitted writes are always kept for a day.",
)
def prune(config: str, root: str | None, delete: bool, keep_days: float, as_json: bool) -> None:
    """List what no release needs, and delete it with --delete.

    It is safe during an update with the same configuration.
    """
    from tradewind_flows.project import open_project
    from tradewind_flows.prune import prune

    echo(prune(*open_project(config, root), keep_days, delete), as_json)


@suite_command
@click.argument("study")
@click.argument("release", type=click.IntRange(1))
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it is withdrawn. Readers will see this."
)
def withdraw(
    config: str, study: str, release: int, reason: str, root: str | None, as_json: bool
) -> None:
    """Withdraw a RELEASE of a STUDY permanently.

    Its data stay. If it was the current release, readers get the one before, and updates publish
    nothing for the study until `tradewind reopen`.
    """
    from tradewind.redaction import conceal
    from tradewind.store import releases
    from tradewind_flows.project import open_project

    if not reason.strip():
        raise click.BadParameter("say why, in a few words.", param_hint="--reason")
    _, store = open_project(config, root)
    channel, number = releases.channel(store, study), f"{release:06d}"
    store.check()
    channel.withdraw(number, conceal(reason.strip()))
    current, hold = (latest := channel.latest()) and latest.release, channel.hold_reason()
    if as_json:
        click.echo(json.dumps({"withdrawn": number, "current": current, "hold": hold}))
        return
    now = f"Readers get release {current}." if current else "There is no current release."
    click.echo(f"Release {number} of {channel.name} is withdrawn. {now}")
    if hold:
        click.echo(f"Note: {hold}")


@suite_command
@click.argument("study")
def reopen(config: str, study: str, root: str | None, as_json: bool) -> None:
    """Let updates publish a STUDY again after a withdrawal, under a new number."""
    from tradewind.store import releases
    from tradewind_flows.project import open_project

    _, store = open_project(config, root)
    channel = releases.channel(store, study)
    store.check()
    lifted = channel.reopen()
    text = f"The next update may publish {channel.name}." if lifted else f"{study} is not on hold."
    click.echo(json.dumps({"lifted": lifted}) if as_json else text)

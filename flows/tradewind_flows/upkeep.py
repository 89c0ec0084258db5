"""The commands that look after a root: `prune`, `withdraw` and `reopen`."""

import json
import time
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from tradewind_flows.commands import echo, suite_command

if TYPE_CHECKING:
    from tradewind.config import Config
    from tradewind.store.pruning import Unneeded
    from tradewind.store.root import Root


def unneeded(config: "Config", root: "Root", keep_days: float) -> list["Unneeded"]:
    """What neither a release nor an update with this configuration needs."""
    from tradewind.store import pruning
    from tradewind_flows.scheduler.scheduler import Scheduler

    walk = Scheduler(config, root).go()
    in_use = {job: artifact.key for job, artifact in walk.ledger.artifacts.items()}
    unfinished = {step.name for step in walk.steps.values() if step.state != "current"}
    return pruning.find(root, in_use, unfinished, keep_days)


@suite_command
@click.option("--delete", is_flag=True, help="Delete it. Without this, nothing changes.")
@click.option(
    "--keep-days",
    type=click.FloatRange(0, 36_500),
    default=7,
    show_default=True,
    metavar="DAYS",
    help="Spare what was in use this recently. Uncommitted writes are always spared for a day.",
)
def prune(config: str, root: str | None, delete: bool, keep_days: float, as_json: bool) -> None:
    """List what no release needs, and delete it if told to. An update may be running."""
    from tradewind.store import pruning
    from tradewind_flows.project import open_project

    settings, store = open_project(config, root)
    found, now = unneeded(settings, store, keep_days), time.time()
    due = [item for item in found if item.due <= now]
    if delete:
        pruning.delete(store, due)
    summary = {
        "deleted": delete,
        "unneeded": [_entry(item) for item in due],
        "spared": [_entry(item) for item in found if item.due > now],
    }
    echo(summary, _lines, as_json)


def _entry(item: "Unneeded") -> dict[str, Any]:
    due = datetime.fromtimestamp(item.due, UTC).isoformat(timespec="seconds")
    return {"path": item.path, "bytes": item.size, "reason": item.reason, "due": due}


def _lines(summary: dict[str, Any]) -> list[str]:
    lines, size = [], Counter[str]()
    for kind in ("unneeded", "spared"):
        for entry in summary[kind]:
            size[kind] += entry["bytes"]
            until = f"; spared until {entry['due'][:10]}" * (kind == "spared")
            lines.append(
                f"{_megabytes(entry['bytes']):>12}  {entry['path']} ({entry['reason']}{until})"
            )
    total = f"{len(summary['unneeded'])} item(s), {_megabytes(size['unneeded'])}"
    if not summary["unneeded"]:
        lines.append("Nothing to delete" + " yet" * bool(summary["spared"]) + ".")
    elif summary["deleted"]:
        lines.append(f"Deleted {total}.")
    else:
        lines.append(f"{total}, can go. Nothing was deleted: add --delete.")
    return lines


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.2f} MB"


@suite_command
@click.argument("study")
@click.argument("release", type=click.IntRange(1))
@click.option("--reason", required=True, metavar="TEXT", help="Why. Readers will see it.")
def withdraw(
    config: str, study: str, release: int, reason: str, root: str | None, as_json: bool
) -> None:
    """Withdraw a RELEASE of a STUDY for good. Readers get the one before; its data stay."""
    from tradewind.redaction import conceal
    from tradewind.store import releases
    from tradewind_flows.project import open_project

    if not reason.strip():
        raise click.BadParameter("say why, in a few words.", param_hint="--reason")
    _, store = open_project(config, root)
    channel, number = releases.channel(store, study), f"{release:06d}"
    store.check()
    channel.withdraw(number, conceal(reason.strip()))
    current, hold = (latest := channel.latest()) and latest.release, channel.hold()
    if as_json:
        click.echo(json.dumps({"withdrawn": number, "current": current, "hold": hold}))
        return
    now = f"Readers get release {current}." if current else "No release stands."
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

"""Reporting how an update went: a page beside its flow run, and a message if it went badly."""

import re
from collections.abc import Iterable
from typing import Any

from prefect.artifacts import create_markdown_artifact
from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State

from tradewind.config import Config
from tradewind.errors import explain
from tradewind.progress import log
from tradewind.redaction import conceal
from tradewind.store import releases
from tradewind.store.root import Root
from tradewind_flows.project import open_project
from tradewind_flows.scheduler.steps import FINISHED, Step

OVERDUE = "Overdue"
"""The name of the state of an update that did all it could, with a source that is late."""

_CONSOLES = {
    "s3://": "https://s3.console.aws.amazon.com/s3/object/{bucket}?prefix={path}",
    "gs://": "https://storage.cloud.google.com/{bucket}/{path}",
}


def create_summary_artifact(
    config: Config, root: Root, steps: Iterable[Step], late: list[str]
) -> None:
    """Create a Prefect artifact with the headlines, links to the releases, and any problems.

    Parameters
    ----------
    config, root
        The configuration and its store.
    steps
        The outcome of each step.
    late
        A sentence on each late source.
    """
    lines = []
    for study in config.studies:
        if not (latest := releases.channel(root, study).latest()):
            lines += [f"## {study}", "No release yet."]
            continue
        paths = {"zarr": latest.zarr, "manifest": f"releases/{latest.release}.json"}
        paths |= latest.companions
        links = (_link(kind, f"{root}/results/{study}/{path}") for kind, path in paths.items())
        lines += [
            f"## {study}, release {latest.release}",
            _escape(latest.headline),
            "\n".join(links),
        ]
    problems = [f"{s.name}: {s.state}: {s.reason}" for s in steps if s.state not in FINISHED]
    if problems or late:
        lines += ["## Problems", "\n".join(f"- {_escape(note)}" for note in (*problems, *late))]
    create_markdown_artifact("\n\n".join(lines), key=config.deploy.deployment("headlines"))


def notify(flow: Any, run: FlowRun, state: State) -> None:
    """Send a failed or overdue state to the block that `deploy.notify` names.

    Parameters
    ----------
    flow, run, state
        What Prefect passes to a state hook.
    """
    if state.is_completed() and state.name != OVERDUE:
        return
    try:
        deploy = open_project(run.parameters["config"], run.parameters.get("root"))[0].deploy
        if deploy.notify:
            block: Any = Block.load(deploy.notify)
            subject = f"Tradewind {deploy.name}: {flow.name} {run.name} is {state.name}"
            block.notify(f"{subject}\n{conceal(state.message or '')}", subject)
    except Exception as error:
        log.error("no notification was sent: %s", explain(error))


def _escape(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_<>\[\]#|!&])", r"\\\1", " ".join(text.split()))


def _link(label: str, url: str) -> str:
    """A browser opens an object through its cloud's console, with the reader's own login."""
    bucket, _, path = url[5:].partition("/")
    if (console := _CONSOLES.get(url[:5])) and label != "zarr":
        return f"- [{label}](<{console.format(bucket=bucket, path=path)}>): {_escape(url)}"
    return f"- {label}: {_escape(url)}"

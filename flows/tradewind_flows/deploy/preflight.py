"""Checks before deploying: what works on this machine, but would fail in a container."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from tradewind.config import Config
from tradewind.config.deployment import Deploy
from tradewind.store.root import Root

_COMMENT = re.compile(r"(^|\s)#.*")
_VARIABLE = re.compile(r"\$\{(\w+)")


def preflight(path: str, config: Config, root: Root) -> list[str]:
    """Return a sentence on each problem, with its remedy.

    A process pool has none, because its jobs run on the worker's own machine.

    Parameters
    ----------
    path
        The YAML file.
    config, root
        The configuration and its store.
    """
    deploy = config.deploy
    if deploy.type == "process":
        return []
    settings = config.model_dump(mode="json", exclude={"deploy", "ingest"}) | {"root": str(root)}
    found = [
        f"`{setting}` is {place}, which the containers cannot reach. "
        + ("Add it to `deploy.docker.volumes`, or give" if deploy.type == "docker" else "Give")
        + " an address in a bucket."
        for setting, place in _paths(settings)
        if not _reachable(place, deploy)
    ]
    found += [
        f"the file uses ${{{name}}}, which is set here but would not be in the containers. "
        "Add it to `deploy.env`, `deploy.secrets` or `deploy.provided`."
        for name in unpassed_variables(path, deploy)
    ]
    if config.device == "cuda" and not deploy.gpu_image:
        found.append("`device` is cuda, but there is no `deploy.gpu_image`. Give one.")
    return found


def _paths(node: Any, setting: str = "") -> Iterator[tuple[str, str]]:
    """Each local path among settings, with its key. Reading a file has made them absolute."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _paths(value, f"{setting}.{key}".lstrip("."))
    elif isinstance(node, list):
        for value in node:
            yield from _paths(value, setting)
    elif isinstance(node, str) and node.startswith(("/", "file://")):
        yield setting, node.removeprefix("file://")


def _reachable(place: str, deploy: Deploy) -> bool:
    volumes = deploy.docker.volumes if deploy.type == "docker" else ()
    mounts = (volume.split(":")[1] for volume in volumes)
    return any(PurePosixPath(place).is_relative_to(mount) for mount in mounts)


def unpassed_variables(path: str, deploy: Deploy) -> list[str]:
    """Return the variables that the file takes from this environment, and that no run is given.

    Each run reads the file again, in its own environment.

    Parameters
    ----------
    path
        The YAML file.
    deploy
        The `deploy` section.
    """
    used = set(_VARIABLE.findall(_COMMENT.sub("", Path(path).read_text("utf-8-sig"))))
    passed = {*deploy.env, *deploy.secrets, *deploy.provided}
    return sorted(name for name in used - passed if os.environ.get(name))

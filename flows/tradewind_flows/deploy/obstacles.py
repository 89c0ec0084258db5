"""What works on the machine that deploys, but would fail or differ in a container."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tradewind.config import Config
from tradewind.deployment import Deploy
from tradewind.store.root import Root

_COMMENT = re.compile(r"(^|\s)#.*")
_VARIABLE = re.compile(r"\$\{(\w+)")


def obstacles(path: str, config: Config, root: Root) -> list[str]:
    """Each with its remedy. A process pool has none: its jobs run on the worker's machine."""
    deploy = config.deploy
    if deploy.type == "process":
        return []
    found = [
        f"{setting} is {place}, which the containers cannot reach. "
        + ("Add it to `deploy.docker.volumes`, or give" if deploy.type == "docker" else "Give")
        + " an address in a bucket."
        for setting, place in _places(config, root)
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


def _places(config: Config, root: Root) -> Iterator[tuple[str, str]]:
    yield "`root`", str(root)
    for name, source in config.sources.items():
        for place in filter(None, (*source.files, source.url)):
            yield f"a file of `sources.{name}`", place
    cmip6 = config.cmip6
    table = cmip6.catalogue if ".csv" in (cmip6.catalogue or "") else None
    for place in filter(None, (*cmip6.files, cmip6.stores, table)):
        yield "a file of `cmip6`", place


def _reachable(place: str, deploy: Deploy) -> bool:
    place = place.removeprefix("file://")
    volumes = deploy.docker.volumes if deploy.type == "docker" else ()
    mounts = (volume.split(":")[1] for volume in volumes)
    return "://" in place or any(PurePosixPath(place).is_relative_to(mount) for mount in mounts)


def unpassed_variables(path: str, deploy: Deploy) -> list[str]:
    """Those that the file takes from this environment alone. Each run reads the file anew."""
    used = set(_VARIABLE.findall(_COMMENT.sub("", Path(path).read_text("utf-8-sig"))))
    passed = {*deploy.env, *deploy.secrets, *deploy.provided}
    return sorted(name for name in used - passed if os.environ.get(name))

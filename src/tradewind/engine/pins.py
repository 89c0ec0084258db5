"""Which result of a pinned job stays in use when its data are revised."""

from tradewind.store import artifacts
from tradewind.store.artifacts import Artifact
from tradewind.store.root import Root


def find(root: Root, job: str, lineage: str) -> Artifact | None:
    """The artifact that was last current under these settings, if it is still stored."""
    key = root.read(_path(job, lineage))
    return artifacts.find(root, job, key.decode()) if key else None


def keep(root: Root, artifact: Artifact, lineage: str) -> None:
    path = _path(artifact.job, lineage)
    if root.read(path) != artifact.key.encode():
        root.replace(path, artifact.key.encode())


def _path(job: str, lineage: str) -> str:
    return f"pins/{job}/{lineage}"

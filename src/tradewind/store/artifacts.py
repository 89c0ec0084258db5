"""Artifacts: the outputs of jobs, stored once under the key of their inputs and settings.

Output files are content-addressed, and the manifest `<key>.json` commits them.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import xarray as xr
from pydantic import AfterValidator, JsonValue

from tradewind.errors import TradewindError
from tradewind.redaction import redact_settings
from tradewind.store.manifests import Manifest, digest
from tradewind.store.metadata import global_attributes
from tradewind.store.root import Root, concurrently
from tradewind.store.strict_zarr import IN_SECONDS

_FORMAT_SOURCE = "Tradewind 0.1.0"
"""The version that defined the format of these files. The manifest has the one that wrote them.

With the current version in a file, an upgrade would change the hash of equal data, and so repeat
the training and the simulations that depend on it.
"""


@dataclass(frozen=True)
class Folders:
    """An output that its job has already written under the root, in these folders."""

    paths: list[str]


Outputs = Mapping[str, xr.Dataset | bytes | Folders]
"""What a job returns, by the name of each output."""


class JobRecord(Manifest):
    """The job, settings and inputs that produced a result, and the key that they hash to."""

    job: str
    job_version: int
    key: str
    settings: Annotated[dict[str, JsonValue], AfterValidator(lambda s: redact_settings(s))]
    """Redacted when they are read too, so that a secret in an old manifest spreads no further."""
    inputs: dict[str, str]
    """A hash of the content that it read from each dataset, artifact and plug-in."""
    environment: dict[str, str] = {}
    """The commit, device and library versions that it ran with. They are not part of its key."""

    def changed_since(self, earlier: "JobRecord") -> list[str]:
        """Return the names of the inputs that differ from those of an earlier result.

        Parameters
        ----------
        earlier
            The record of that result.
        """
        return changed(self.inputs, earlier.inputs)


def external_file(address: str, content: str | None) -> str:
    """Return the entry of `JobRecord.inputs` for a file outside the store.

    Parameters
    ----------
    address
        A hash of the file's address.
    content
        A hash of its content, or None if it was not read.
    """
    return f"{address}:{content or ''}"


def changed(inputs: Mapping[str, str], earlier: Mapping[str, str]) -> list[str]:
    """Return the names of the inputs that are new or have changed.

    An external file is compared by content if both sides read it, and otherwise by address.

    Parameters
    ----------
    inputs
        The hash of each input now, by name.
    earlier
        The same for an earlier result. Inputs that only it has are ignored.
    """

    def same(ours: str, theirs: str) -> bool:
        (address, _, content), (old_address, _, old) = ours.partition(":"), theirs.partition(":")
        return content == old if content and old else address == old_address

    return [name for name, value in inputs.items() if not same(value, earlier.get(name, ""))]


class Artifact(JobRecord):
    """The manifest of a job's stored result."""

    files: dict[str, str]
    """The SHA-256 of each output, by name. It is also part of the file's path."""
    folders: list[str] = []
    """Folders under the root that hold the rest of it, if it is too large for files."""

    def content(self) -> str:
        """Return the hash that goes into the keys of the jobs that read this artifact.

        It does not depend on the artifact's own key, so a rerun with the same outputs causes no
        further work.
        """
        return digest([self.files, self.synthetic])


def find(root: Root, job: str, key: str) -> Artifact | None:
    """Return the artifact with this key, or None if the job has not committed one.

    Parameters
    ----------
    root
        The store.
    job
        The job's name.
    key
        The hash of the job's version, settings and inputs.
    """
    path = f"artifacts/{job}/{key}.json"
    data = root.read(path)
    return None if data is None else Artifact.parse(data, f"{root}/{path}")


def every(root: Root, job: str) -> list[Artifact]:
    """Return all of a job's artifacts, whatever their keys.

    Parameters
    ----------
    root
        The store.
    job
        The job's name.
    """
    keys = [name[:-5] for name in root.list(f"artifacts/{job}") if name.endswith(".json")]
    return list(filter(None, concurrently(lambda key: find(root, job, key), keys)))


def newest(root: Root, job: str) -> Artifact | None:
    """Return a job's most recently created artifact, or None if it has none.

    Parameters
    ----------
    root
        The store.
    job
        The job's name.
    """
    return max(every(root, job), key=lambda artifact: artifact.created, default=None)


def save(root: Root, origin: JobRecord, outputs: Outputs) -> Artifact:
    """Store a job's outputs, then commit them by creating the manifest.

    Parameters
    ----------
    root
        The store.
    origin
        The job, its key, its settings and its inputs.
    outputs
        Datasets are stored as NetCDF, and bytes as they are.

    Returns
    -------
    Artifact
        The artifact that is stored under the key. If another run committed first, it is that run's,
        so saving is idempotent.
    """
    files, folders = {}, []
    for name, output in outputs.items():
        if isinstance(output, Folders):
            folders += output.paths
            continue
        if isinstance(output, xr.Dataset):
            attrs = global_attributes(origin.job, origin.synthetic) | {"source": _FORMAT_SOURCE}
            labelled = output.assign_attrs(attrs)
            # NetCDF 3 gives equal bytes for equal data; HDF5 puts a timestamp in each file.
            output = bytes(labelled.drop_encoding().to_netcdf(engine="scipy"))
        files[name] = digest(output)
        # The path is content-addressed, so a racing run can only write the same bytes to it.
        root.replace(_path(origin.job, name, files[name]), output)
    artifact = Artifact(**origin.model_dump(exclude={"created"}), files=files, folders=folders)
    # The manifest commits the artifact, so it is written after every file that it names.
    if root.create(f"artifacts/{origin.job}/{origin.key}.json", artifact.to_bytes()):
        return artifact
    return find(root, origin.job, origin.key) or artifact


def load_bytes(root: Root, artifact: Artifact, name: str) -> bytes:
    """Read one output, and verify its hash.

    Parameters
    ----------
    root
        The store.
    artifact
        The manifest that lists the output.
    name
        The output's name.

    Raises
    ------
    TradewindError
        If the file is lost or changed. The manifest is then deleted, so that the next update runs
        the job again. An artifact with folders keeps its manifest: it may have taken days to
        compute, and can be restored from a backup.
    """
    data = root.read(path := _path(artifact.job, name, artifact.files[name]))
    if data is not None and digest(data) == artifact.files[name]:
        return data
    manifest = f"artifacts/{artifact.job}/{artifact.key}.json"
    remedy = f"Restore {root}/{path}, or delete {root}/{manifest} and run again."
    if not artifact.folders:
        with suppress(OSError):  # a reader may have no permission to delete
            root.delete(manifest)
            remedy = "Run the update again, which replaces it."
    raise TradewindError(f"the stored result of {artifact.job} is damaged. {remedy}")


def load_dataset(root: Root, artifact: Artifact, name: str) -> xr.Dataset:
    """Read one output as a dataset in memory, verified as in `load_bytes`.

    Parameters
    ----------
    root
        The store.
    artifact
        The manifest that lists the output.
    name
        The name of an output that the job returned as a dataset.
    """
    data = io.BytesIO(load_bytes(root, artifact, name))
    dataset = xr.load_dataset(data, engine="scipy", decode_times=IN_SECONDS)
    # Remove the global attributes that `save` added, to return what the job returned.
    own = dataset.attrs.keys() - global_attributes("", synthetic=True).keys()
    dataset.attrs = {key: value for key, value in dataset.attrs.items() if key in own}
    return dataset.drop_encoding()


def _path(job: str, name: str, sha256: str) -> str:
    return f"artifacts/{job}/{sha256}-{name}"


@dataclass(frozen=True)
class Checkpoint:
    """The saved state from which an interrupted job resumes. There is one for each key."""

    root: Root
    job: str
    key: str

    @property
    def _path(self) -> str:
        return f"checkpoints/{self.job}/{self.key}"

    def load(self) -> bytes | None:
        """Return the state that was last saved, or None if there is none."""
        return self.root.read(self._path)

    def save(self, data: bytes) -> None:
        """Replace the checkpoint atomically, so that a crash leaves the previous one intact.

        Parameters
        ----------
        data
            The state, in a format of the job's choosing.
        """
        self.root.replace(self._path, data)

    def discard(self) -> None:
        """Delete the checkpoint, if there is one."""
        self.root.remove(self._path)

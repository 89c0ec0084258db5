"""What jobs produce, stored once under the key of their inputs and settings."""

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


@dataclass(frozen=True)
class Folders:
    """An output that its job has already written under the root."""

    paths: list[str]


Outputs = Mapping[str, xr.Dataset | bytes | Folders]


class JobRecord(Manifest):
    """How a job's result came about."""

    job: str
    job_version: int
    key: str
    settings: Annotated[dict[str, JsonValue], AfterValidator(lambda s: redact_settings(s))]
    """Redacted when they are read too, so that a secret in an old manifest spreads no further."""
    inputs: dict[str, str]
    """A hash of the content that it read from each dataset, artifact and plug-in."""

    def changed_since(self, earlier: "JobRecord") -> list[str]:
        """The names of its inputs that differ from those of an earlier result."""
        return changed(self.inputs, earlier.inputs)


def external_file(address: str, content: str | None) -> str:
    """The input for a file outside the store, from the hashes of its address and its content."""
    return f"{address}:{content or ''}"


def changed(inputs: Mapping[str, str], earlier: Mapping[str, str]) -> list[str]:
    """The names of the inputs that differ. An external file's content decides, if it was read."""

    def same(ours: str, theirs: str) -> bool:
        (address, _, content), (old_address, _, old) = ours.partition(":"), theirs.partition(":")
        return content == old if content and old else address == old_address

    return [name for name, value in inputs.items() if not same(value, earlier.get(name, ""))]


class Artifact(JobRecord):
    files: dict[str, str]
    """The SHA-256 of each output, which is also its place."""
    folders: list[str] = []
    """Folders under the root that hold the rest of it, if it is too large for files."""

    def content(self) -> str:
        return digest([self.files, self.synthetic])


def find(root: Root, job: str, key: str) -> Artifact | None:
    path = f"artifacts/{job}/{key}.json"
    data = root.read(path)
    return None if data is None else Artifact.parse(data, f"{root}/{path}")


def every(root: Root, job: str) -> list[Artifact]:
    """The job's artifacts, whatever their keys."""
    keys = [name[:-5] for name in root.list(f"artifacts/{job}") if name.endswith(".json")]
    return list(filter(None, concurrently(lambda key: find(root, job, key), keys)))


def newest(root: Root, job: str) -> Artifact | None:
    """The job's most recent artifact, whatever its key."""
    return max(every(root, job), key=lambda artifact: artifact.created, default=None)


def save(root: Root, origin: JobRecord, outputs: Outputs) -> Artifact:
    """Store the outputs, then the manifest. If another run was first, its artifact stands."""
    files, folders = {}, []
    for name, output in outputs.items():
        if isinstance(output, Folders):
            folders += output.paths
            continue
        if isinstance(output, xr.Dataset):
            labelled = output.assign_attrs(global_attributes(origin.job, origin.synthetic))
            # NetCDF 3 gives equal bytes for equal data; HDF5 stamps each file with its time.
            output = bytes(labelled.drop_encoding().to_netcdf(engine="scipy"))
        files[name] = digest(output)
        root.replace(_path(origin.job, name, files[name]), output)
    artifact = Artifact(**origin.model_dump(exclude={"created"}), files=files, folders=folders)
    if root.create(f"artifacts/{origin.job}/{origin.key}.json", artifact.to_bytes()):
        return artifact
    return find(root, origin.job, origin.key) or artifact


def load_bytes(root: Root, artifact: Artifact, name: str) -> bytes:
    """A damaged artifact is forgotten, so that the next update replaces it.

    One with folders is left as it is: it may have taken days, and a backup can mend it.
    """
    data = root.read(path := _path(artifact.job, name, artifact.files[name]))
    if data is not None and digest(data) == artifact.files[name]:
        return data
    manifest = f"artifacts/{artifact.job}/{artifact.key}.json"
    remedy = f"Restore {root}/{path}, or delete {root}/{manifest} and run again."
    if not artifact.folders:
        with suppress(OSError):
            root.delete(manifest)
            remedy = "Run the update again, which replaces it."
    raise TradewindError(f"the stored result of {artifact.job} is damaged. {remedy}")


def load_dataset(root: Root, artifact: Artifact, name: str) -> xr.Dataset:
    data = io.BytesIO(load_bytes(root, artifact, name))
    dataset = xr.load_dataset(data, engine="scipy", decode_times=IN_SECONDS)
    own = dataset.attrs.keys() - global_attributes("", synthetic=True).keys()
    dataset.attrs = {key: value for key, value in dataset.attrs.items() if key in own}
    return dataset.drop_encoding()


def _path(job: str, name: str, sha256: str) -> str:
    return f"artifacts/{job}/{sha256}-{name}"


@dataclass(frozen=True)
class Checkpoint:
    """The unfinished state of one key of one job."""

    root: Root
    job: str
    key: str

    @property
    def _path(self) -> str:
        return f"checkpoints/{self.job}/{self.key}"

    def load(self) -> bytes | None:
        return self.root.read(self._path)

    def save(self, data: bytes) -> None:
        self.root.replace(self._path, data)

    def discard(self) -> None:
        self.root.remove(self._path)

"""Loading the networks from the model hub or a folder, and recording their provenance."""

import hashlib
import re
import tempfile
import warnings
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tradewind.errors import TradewindError, explain
from tradewind.pacemaker.dlesym import library
from tradewind.pacemaker.dlesym.spec import PUBLISHED, DLESyMSpec, Pair, fields_of
from tradewind.redaction import conceal, redact
from tradewind.urls import filesystem

_HOURS = {
    "atmos_input_times": range(-18, 1, 6),
    "atmos_output_times": range(6, 97, 6),
    "ocean_input_times": range(-48, 1, 48),
    "ocean_output_times": range(48, 97, 48),
}


class _Package:
    """Stands in for earth2studio's `Package`, and records the files that `load_model` reads."""

    def __init__(self, spec: DLESyMSpec, scratch: str) -> None:
        self._spec, self._scratch = spec, Path(scratch)
        self.repository = PUBLISHED[spec.version or "v0"].repository
        self.read: dict[str, Path] = {}

    def resolve(self, name: str) -> str:
        """Return a local path for a file of the repository, fetching it on first use."""
        if name not in self.read:
            folder = self._spec.weights
            self.read[name] = self._copy(folder, name) if folder else self._download(name)
        return str(self.read[name])

    def _copy(self, folder: str, name: str) -> Path:
        fs, root = filesystem(folder)
        if not fs.isfile(path := f"{root.rstrip('/')}/{name}"):
            raise TradewindError(
                f"lacks {name}. Set `weights` to a complete copy of {self.repository}."
            )
        fs.get_file(path, str(copy := self._scratch / f"{len(self.read)}-{Path(name).name}"))
        return copy

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, name, revision=self._spec.revision))
        except OSError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise TradewindError(
                f"the model hub did not return {name} ({conceal(cause)}). Check the network, "
                "`revision` and HF_TOKEN, or set `emulator.weights` to a downloaded copy."
            ) from error


@dataclass(frozen=True)
class Weights:
    """What a package holds."""

    models: list[Any]
    """earth2studio's coupled model for each pair of checkpoints, on the CPU."""
    land: np.ndarray | None
    """True in the cells that are mostly land, if the networks' constants include a land mask."""
    provenance: dict[str, str]
    """The attributes for the output, including a hash of the files that were read."""


def load(spec: DLESyMSpec, from_ttr: bool) -> Weights:
    """Load the networks as earth2studio does.

    Parameters
    ----------
    spec
        The version, the location of the weights and the checkpoints to use. It must be pinned.
    from_ttr
        Whether to load the climatologies too with which v0 converts ERA5's radiation.

    Raises
    ------
    TradewindError
        If the weights cannot be fetched or loaded, or are not those of a model like that version.
    """
    v1_class = library.model_class()
    from earth2studio.models.px import DLESyMv0_ISCCP_ERA5
    from earth2studio.models.px.dlesym import _load_package_config
    from loguru import logger

    def load_pair(pair: Pair) -> Any:
        if spec.version == "v0":
            return DLESyMv0_ISCCP_ERA5.load_model(package, from_ttr, *pair)
        return v1_class.load_model(package, *pair, spec.version)

    with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
        package = _Package(spec, scratch)
        origin = redact(spec.weights or f"hf://{package.repository}@{spec.revision}")
        logger.disable("earth2studio")  # it would print that v1.0 is deprecated
        try:
            top = yaml.safe_load(Path(package.resolve("config.yaml")).read_bytes())
            if ("versions" in top) != (spec.version == "v1.0"):
                raise TradewindError(f"does not hold DLESyM {spec.version}. Leave `version` out.")
            with warnings.catch_warnings(action="ignore"):
                config = _load_package_config(package, "v1.0" if "versions" in top else None)
                pairs = _pairs(spec, config.checkpoints)
                models = list(map(load_pair, pairs))
            _check_model(models[0], spec, package.repository)
        except Exception as error:
            raise TradewindError(f"{origin}: {_diagnose(error, package)}") from error
        finally:
            logger.enable("earth2studio")
        content = hashlib.sha256()
        for _, path in sorted(package.read.items()):
            content.update(hashlib.sha256(path.read_bytes()).digest())
        constants = [*config.constants["ocean"], *config.constants["atmos"]]
        mask = next((f"{name}.npy" for name in constants if re.search("land|lsm", name)), None)
        fraction = np.load(package.read[mask]) if mask else None
    provenance = {
        "emulator": f"DLESyM {spec.version}",
        "emulator_weights": origin,
        "emulator_checkpoints": "; ".join("atmosphere {}, ocean {}".format(*p) for p in pairs),
        "emulator_land_mask": mask or "Natural Earth",
        "emulator_sha256": content.hexdigest(),
        "emulator_precision": spec.precision,
        "emulator_software": library.installed(),
    }
    if label := top.get("stand_in"):
        provenance["stand_in"] = str(label)
    # A package may hold its constants normalised, so half way is not always 0.5.
    land = None if fraction is None else fraction > (fraction.min() + fraction.max()) / 2
    return Weights(models, land, provenance)


def _pairs(spec: DLESyMSpec, files: dict[str, list[str]]) -> list[Pair]:
    """List the pairs to use. All of them come in the order of earth2studio's ensemble recipe."""
    held = list(product(range(len(files["atmos"])), range(len(files["ocean"]))))
    if spec.checkpoints == "all":
        return held
    pairs = [(int(a), int(b)) for a, b in np.reshape(spec.checkpoints, (-1, 2))]
    if absent := [list(pair) for pair in pairs if pair not in held]:
        raise TradewindError(
            f"has no checkpoints {absent[0]}. They count from 0, up to {list(held[-1])}."
        )
    return pairs


def _check_model(model: Any, spec: DLESyMSpec, repository: str) -> None:
    """Check the lead times and variables that the nudging and the daily means rely on."""
    same_times = all(
        np.array_equal(getattr(model, name), np.array(hours, "timedelta64[h]"))
        for name, hours in _HOURS.items()
    )
    names = model.atmos_variables + model.ocean_variables
    same_names = sorted(names) == sorted(fields_of(spec.version))
    if model.stochastic or not (same_times and same_names and model.ocean_variables == ["sst"]):
        raise TradewindError(
            f"is not a deterministic DLESyM with the variables and lead times of {spec.version}. "
            f"Use the weights of {repository}."
        )


def _diagnose(error: Exception, package: _Package) -> str:
    if isinstance(error, TradewindError):
        return str(error)
    last = next(reversed(package.read), "the package")
    return (
        f"failed to load after reading {last} ({explain(error)}). "
        f"Download {package.repository} again, including its large files."
    )

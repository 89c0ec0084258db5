"""Loading the networks from the model hub or a folder, and recording their provenance."""

import hashlib
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tradewind.errors import TradewindError, explain
from tradewind.pacemaker.dlesym import library
from tradewind.pacemaker.dlesym.spec import FIELDS, DLESyMSpec
from tradewind.redaction import conceal, redact
from tradewind.urls import filesystem

REPOSITORY = "nvidia/dlesym-v1-era5"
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
            raise TradewindError(f"lacks {name}. Set `weights` to a complete copy of {REPOSITORY}.")
        fs.get_file(path, str(copy := self._scratch / f"{len(self.read)}-{Path(name).name}"))
        return copy

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(REPOSITORY, name, revision=self._spec.revision))
        except OSError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise TradewindError(
                f"the model hub did not return {name} ({conceal(cause)}). Check the network, "
                "`revision` and HF_TOKEN, or set `emulator.weights` to a downloaded copy."
            ) from error


def load(spec: DLESyMSpec) -> tuple[Any, dict[str, str]]:
    """Load earth2studio's model on the CPU.

    Parameters
    ----------
    spec
        The location of the weights and the checkpoints to use.

    Returns
    -------
    model : earth2studio.models.px.DLESyM
        The coupled model, as earth2studio builds it.
    provenance : dict
        The attributes for the output, including a hash of the files that were read.

    Raises
    ------
    TradewindError
        If the weights cannot be fetched or loaded, or are not those of a model like v1.0.
    """
    model_class = library.model_class()
    from loguru import logger

    origin = redact(spec.weights or f"hf://{REPOSITORY}@{spec.revision}")
    with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
        package = _Package(spec, scratch)
        logger.disable("earth2studio")  # it would print that v1.0 is deprecated
        try:
            with warnings.catch_warnings(action="ignore"):
                model = model_class.load_model(package, *spec.checkpoints, spec.version)
            _check_model(model)
        except Exception as error:
            raise TradewindError(f"{origin}: {_diagnose(error, spec, package)}") from error
        finally:
            logger.enable("earth2studio")
        content = hashlib.sha256()
        for _, path in sorted(package.read.items()):
            content.update(hashlib.sha256(path.read_bytes()).digest())
        label = yaml.safe_load(package.read["config.yaml"].read_bytes()).get("stand_in")
    provenance = {
        "emulator": f"DLESyM {spec.version}",
        "emulator_weights": origin,
        "emulator_checkpoints": "atmosphere {}, ocean {}".format(*spec.checkpoints),
        "emulator_sha256": content.hexdigest(),
        "emulator_precision": spec.precision,
        "emulator_software": library.installed(),
    }
    return model, provenance | ({"stand_in": str(label)} if label else {})


def _check_model(model: Any) -> None:
    """Check the lead times and variables that the nudging and the daily means rely on."""
    same_times = all(
        np.array_equal(getattr(model, name), np.array(hours, "timedelta64[h]"))
        for name, hours in _HOURS.items()
    )
    same_names = sorted(model.atmos_variables + model.ocean_variables) == sorted(FIELDS)
    if model.stochastic or not (same_times and same_names and model.ocean_variables == ["sst"]):
        raise TradewindError(
            "is not a deterministic DLESyM with the variables and lead times of v1.0. "
            f"Use the weights of {REPOSITORY}."
        )


def _diagnose(error: Exception, spec: DLESyMSpec, package: _Package) -> str:
    if isinstance(error, TradewindError):
        return str(error)
    # If a package has only one checkpoint, earth2studio's `core` raises a plain ValueError.
    raised_in = traceback.extract_tb(error.__traceback__)[-1].name
    if any(spec.checkpoints) and (isinstance(error, IndexError) or raised_in == "core"):
        return f"has no checkpoints {list(spec.checkpoints)}. Lower them: they count from 0."
    last = next(reversed(package.read), "the package")
    return (
        f"failed to load after reading {last} ({explain(error)}). "
        f"Download {REPOSITORY} again, including its large files."
    )

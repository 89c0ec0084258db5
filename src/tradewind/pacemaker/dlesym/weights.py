"""Loading the networks from the model hub or a folder, with a record of what was read."""

import hashlib
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tradewind.errors import TradewindError, explain
from tradewind.pacemaker.dlesym import library
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.dlesym.variables import FIELDS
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
    """What `load_model` asks of a package: a local path for each file's name."""

    def __init__(self, settings: DLESyMSettings, scratch: str) -> None:
        self._settings, self._scratch = settings, Path(scratch)
        self.read: dict[str, Path] = {}

    def resolve(self, name: str) -> str:
        if name not in self.read:
            folder = self._settings.weights
            self.read[name] = self._copy(folder, name) if folder else self._download(name)
        return str(self.read[name])

    def _copy(self, folder: str, name: str) -> Path:
        fs, root = filesystem(folder)
        if not fs.isfile(path := f"{root.rstrip('/')}/{name}"):
            raise TradewindError(f"lacks {name}. Name a complete copy of {REPOSITORY}.")
        fs.get_file(path, str(copy := self._scratch / f"{len(self.read)}-{Path(name).name}"))
        return copy

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(REPOSITORY, name, revision=self._settings.revision))
        except OSError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise TradewindError(
                f"the model hub did not give {name} ({conceal(cause)}). Check the network, "
                "`revision` and HF_TOKEN, or name a downloaded copy as `emulator.weights`."
            ) from error


def load(settings: DLESyMSettings) -> tuple[Any, dict[str, str]]:
    """earth2studio's model on the CPU, and its provenance."""
    model_class = library.model_class()
    from loguru import logger

    origin = redact(settings.weights or f"hf://{REPOSITORY}@{settings.revision}")
    with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
        package = _Package(settings, scratch)
        logger.disable("earth2studio")  # it would call v1.0 deprecated, on standard output
        try:
            with warnings.catch_warnings(action="ignore"):
                model = model_class.load_model(package, *settings.checkpoints, settings.version)
            _check(model)
        except Exception as error:
            raise TradewindError(f"{origin}: {_cause(error, settings, package)}") from error
        finally:
            logger.enable("earth2studio")
        content = hashlib.sha256()
        for _, path in sorted(package.read.items()):
            content.update(hashlib.sha256(path.read_bytes()).digest())
        label = yaml.safe_load(package.read["config.yaml"].read_bytes()).get("stand_in")
    provenance = {
        "emulator": f"DLESyM {settings.version}",
        "emulator_weights": origin,
        "emulator_checkpoints": "atmosphere {}, ocean {}".format(*settings.checkpoints),
        "emulator_sha256": content.hexdigest(),
        "emulator_precision": settings.precision,
        "emulator_software": library.installed(),
    }
    return model, provenance | ({"stand_in": str(label)} if label else {})


def _check(model: Any) -> None:
    """Where SST is nudged, and how days are averaged, follow from these."""
    timed = all(
        np.array_equal(getattr(model, name), np.array(hours, "timedelta64[h]"))
        for name, hours in _HOURS.items()
    )
    named = sorted(model.atmos_variables + model.ocean_variables) == sorted(FIELDS)
    if model.stochastic or not (timed and named and model.ocean_variables == ["sst"]):
        raise TradewindError(
            "is not a deterministic DLESyM with the variables and lead times of v1.0. Name one."
        )


def _cause(error: Exception, settings: DLESyMSettings, package: _Package) -> str:
    if isinstance(error, TradewindError):
        return str(error)
    if any(settings.checkpoints) and (isinstance(error, IndexError) or "_idx" in str(error)):
        return f"has no checkpoints {list(settings.checkpoints)}. Choose lower ones, from 0."
    last = next(reversed(package.read), "the package")
    return (
        f"cannot be loaded, after reading {last} ({explain(error)}). "
        f"Download {REPOSITORY} again, with its large files."
    )

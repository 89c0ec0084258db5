"""Importing earth2studio quickly, and without its side effects on the rest of the process."""

import inspect
import os
import sys
import threading
import warnings
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from tradewind.errors import TradewindError

VERSION = "1.0.0"
_REMEDY = 'Install the extra, in a clone of Tradewind: pip install ".[dlesym]".'
_NEVER_CALLED = {
    "earth2grid": [""],
    "timm": ["", ".layers", ".layers.attention", ".models", ".models.swin_transformer"],
}
"""Modules that are imported only for other models and grids, and get placeholders if absent.

earth2grid is not on PyPI, and timm needs torchvision.
"""
_IMPORTING = threading.Lock()


class _Placeholder(ModuleType):
    """Stands in for a missing module during the import. Any name in it is `object`."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return object


def installed() -> str:
    """Return the versions of earth2studio and physicsnemo as text, without importing them.

    Raises
    ------
    TradewindError
        If either is missing, or earth2studio is not the supported version.
    """
    try:
        found = {name: metadata.version(name) for name in ("earth2studio", "nvidia-physicsnemo")}
    except metadata.PackageNotFoundError as error:
        raise TradewindError(f"DLESyM needs {error.name}. {_REMEDY}") from None
    if (other := found["earth2studio"]) != VERSION:
        raise TradewindError(f"DLESyM needs earth2studio {VERSION}, not {other}. {_REMEDY}")
    return ", ".join(f"{name} {version}" for name, version in found.items())


@cache
def model_class() -> Any:
    """Import earth2studio and return its `DLESyM` class.

    Call this before anything else imports earth2studio or physicsnemo.

    Raises
    ------
    TradewindError
        If the `dlesym` extra is not installed, or cannot be imported.
    """
    installed()
    try:
        with _IMPORTING:
            return _import()
    except ImportError as error:
        raise TradewindError(f"DLESyM cannot be loaded ({error}). {_REMEDY}") from error


def _import() -> Any:
    # Otherwise earth2studio replaces torch's allocator, which fails if the GPU was already used.
    os.environ.setdefault("EARTH2STUDIO_DISABLE_RMM", "1")
    # Its decorators call inspect.stack(), which searches all modules for each frame whose file it
    # does not know. Registering the import system's own frames saves about a minute.
    for name in ("importlib._bootstrap", "importlib._bootstrap_external"):
        inspect.modulesbyfile[f"<frozen {name}>"] = name
    absent = [
        package + part
        for package, parts in _NEVER_CALLED.items()
        if not find_spec(package)
        for part in parts
    ]
    sys.modules.update({name: _Placeholder(name) for name in absent})
    try:
        # The import turns all warnings off permanently, and this restores the filters.
        with warnings.catch_warnings(action="ignore"):
            for name in ("physicsnemo.models.dlwp_healpix", "earth2studio.models.px"):
                module = import_module(name)
        return module.DLESyM
    finally:
        for name in absent:
            del sys.modules[name]

"""Commented configurations to start from."""

from importlib.resources import files
from pathlib import Path

from tradewind.errors import TradewindError


def write(preset: str, path: str | Path) -> None:
    """Copy a preset to a new file.

    Parameters
    ----------
    preset
        "starter", "papers" or "demo".
    path
        Where to write it. An existing file is never replaced.
    """
    create(path, (files(__name__) / f"{preset}.yaml").read_bytes())


def create(path: str | Path, content: bytes) -> None:
    """Write a configuration to a new file.

    Parameters
    ----------
    path
        Where to write it. An existing file is never replaced.
    content
        The YAML, as UTF-8.
    """
    try:
        with Path(path).open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise TradewindError(f"{path} exists. Move it, or name another file with -o.") from None

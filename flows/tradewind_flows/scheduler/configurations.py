"""Telling whether a study's published result is that of a given configuration.

Two configurations may share a root, and a file may have been edited since the last update. A
release's manifest cannot tell: it stays when its files move, and it holds no URL's query.
"""

import os
from typing import Any

from pydantic import BaseModel

from tradewind.config import Config
from tradewind.settings import identity
from tradewind.store.manifests import digest
from tradewind.store.release_manifest import Release
from tradewind.store.root import Root


class Confirmation(BaseModel):
    """An update found that a release is the result of these settings."""

    release: str
    settings: dict[str, tuple[str, str]]
    """Two hashes of each section: with its paths as they are, and relative to the root. So either
    the root alone or a whole project may be moved."""


def confirm(config: Config, root: Root, study: str, release: Release) -> Confirmation:
    """Return the record that a release is this configuration's result.

    Parameters
    ----------
    config, root
        The configuration and its store.
    study, release
        The study and the release that the update found or made.
    """
    sections: dict[str, Any] = {}
    if settings := getattr(config, study):
        sections[study] = identity(settings)
    for name in release.provenance.get("datasets", {}):
        entry = name.partition("/")[0]
        if entry in config.sources:
            sections[f"sources.{entry}"] = identity(config.sources[entry])
        elif entry in ("cmip6", "cmip6-output"):
            sections["cmip6"] = identity(config.cmip6)
    hashes = {
        name: (digest(section)[:16], digest(_relative(section, str(root)))[:16])
        for name, section in sections.items()
    }
    return Confirmation(release=release.release, settings=hashes)


def mismatch(
    config: Config, root: Root, study: str, release: Release, last: Confirmation | None
) -> str | None:
    """Say why a release is not this configuration's result, or return None if it is.

    Parameters
    ----------
    config, root
        The configuration and its store.
    study, release
        The study and its current release.
    last
        What the last update recorded for this study, if anything.
    """
    if last and last.release == release.release:
        ours = confirm(config, root, study, release).settings
        differing = [
            name
            for name in sorted(ours.keys() | last.settings.keys())
            if not set(ours.get(name, ())) & set(last.settings.get(name, ()))
        ]
    else:  # as after a withdrawal. The study's own section is all that the release can show
        own = getattr(config, study).model_dump(mode="json")
        differing = [study] if release.settings.get("settings", own) != own else []
    if not differing:
        return None
    return (
        f"release {release.release} is not the result of this configuration: it was made with "
        f"other settings in `{'`, `'.join(differing)}`. Run this one, or give each its own root"
    )


def _relative(node: Any, root: str) -> Any:
    if isinstance(node, dict):
        return {key: _relative(value, root) for key, value in node.items()}
    if isinstance(node, list):
        return [_relative(value, root) for value in node]
    is_path = isinstance(node, str) and node.startswith("/") and root.startswith("/")
    return os.path.relpath(node, root) if is_path else node

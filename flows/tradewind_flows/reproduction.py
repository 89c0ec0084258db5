"""The configuration that a release records, and the file that runs it again."""

import io
import textwrap
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML

from tradewind.config import Config
from tradewind.engine.spec import spec_of
from tradewind.errors import TradewindError
from tradewind.store import datasets
from tradewind.store.opening import find_release
from tradewind.store.release_manifest import Release
from tradewind.store.root import Root


def recorded(config: Config, study: str, used: Collection[str]) -> dict[str, Any]:
    """Return the part of a configuration that decides a study's result, without credentials.

    The study's defaults are written out, because a later Tradewind may have others.

    Parameters
    ----------
    config
        The whole configuration.
    study
        The study's name.
    used
        The names of the datasets that went into its result.
    """
    section = config.studies[study]
    entries = {name.partition("/")[0] for name in used}
    entries |= {name for names in spec_of(study).sources(section).values() for name in names}
    sources = {
        name: source.model_dump(mode="json", exclude_defaults=True)
        for name, source in config.sources.items()
        if name in entries
    }
    return {
        "kernels": config.kernels,
        "sources": sources,
        "cmip6": config.cmip6.model_dump(mode="json", exclude_defaults=True),
        study: section.model_dump(mode="json"),
    }


def configuration(root: str, name: str) -> str:
    """Return the text of a configuration that computes a release again, in a new root.

    Parameters
    ----------
    root
        The store that holds the release.
    name
        The study and the release's number, such as "enso-7" or "enso-000007".

    Raises
    ------
    TradewindError
        If there is no such release, or it did not record its configuration.
    """
    study, _, number = name.rpartition("-")
    if not study:
        raise TradewindError(f"'{name}' does not name a study and a release. Write it as enso-7.")
    channel, release = find_release(root, study, release=number)
    name = f"{channel.name}-{release.release}"
    if not release.configuration:
        raise TradewindError(
            f"{name} was published before releases recorded their configuration. Its manifest, "
            f"{channel.url(f'releases/{release.release}.json')}, has every job's settings."
        )
    tree: dict[str, Any] = {"root": f"{name}-reproduced", **release.configuration}
    used: dict[str, Any] = release.provenance.get("datasets", {})
    copies = {entry: _stored_copy(channel.root, entry, used) for entry in tree["sources"]}
    tree["sources"] = {entry: copies[entry] or given for entry, given in tree["sources"].items()}
    unpinned = sorted({each.partition("/")[0] for each in used if not copies.get(each)})

    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = None, False
    yaml.dump(tree, text)
    return f"{_header(name, release, unpinned)}\n{text.getvalue()}"


def _stored_copy(root: Root, entry: str, used: dict[str, Any]) -> dict[str, str] | None:
    """Return a source that reads the very values that the release read, if they can be had."""
    if [name for name in used if name.partition("/")[0] == entry] != [entry]:
        return None
    dataset, channel = used[entry], datasets.channel(root, entry)
    try:
        if not root.read(f"{channel.folder}/{dataset['zarr']}/.zmetadata"):
            return None
    except (OSError, TradewindError):  # a reader of a public bucket sees only `results/`
        return None
    credits = {key: dataset[key] for key in ("variable", "licence", "citation")}
    return {"recipe": "files", "files": channel.url(dataset["zarr"]), **credits}


def _header(name: str, release: Release, unpinned: list[str]) -> str:
    jobs: dict[str, Any] = release.provenance.get("jobs", {})
    environments = [release.environment, *(job.get("environment", {}) for job in jobs.values())]
    found = {
        key: " and ".join(sorted({each[key] for each in environments if key in each}))
        for key in release.environment
    }
    paragraphs = [
        f"The configuration of {name}, of {release.created:%Y-%m-%d}: {release.headline}",
        f"Its jobs ran with {', '.join(f'{key} {value}' for key, value in found.items())}. "
        "Other versions, devices or numbers of threads may round differently.",
        "Credentials were removed, so put back any that an address or a plug-in needs.",
    ]
    if unpinned:
        paragraphs.append(
            f"Read again from their origin, which may have changed: {', '.join(unpinned)}."
        )
    comments = (textwrap.wrap(" ".join(text.split()), 98) for text in paragraphs)
    return "#\n".join("".join(f"# {line}\n" for line in lines) for lines in comments)

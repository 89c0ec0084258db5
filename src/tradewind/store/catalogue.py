"""A static STAC catalogue of `results/`. It is derived from the manifests, like `latest.json`."""

import json
from collections.abc import Sequence
from typing import Any

from tradewind.store.channel import Channel, active_numbers
from tradewind.store.release_manifest import Release
from tradewind.store.root import Root, concurrently

_MEDIA = {"html": "text/html", "csv": "text/csv"}


def update_collection(study: Channel[Release], name: str) -> None:
    """Bring one study's part of the catalogue up to date. This is idempotent.

    Items are written before the collection, so that no link ever points to a missing file.

    Parameters
    ----------
    study
        The study's releases.
    name
        The study's name.
    """
    study.root.update_derived(f"{study.folder}/collection.json", lambda: _collection(study, name))


def update_catalog(root: Root, names: Sequence[str]) -> None:
    """Bring `catalog.json` up to date, after the collections. This is idempotent.

    Parameters
    ----------
    root
        The store.
    names
        The names of all studies. The catalogue links to those that have a collection.
    """
    root.update_derived("results/catalog.json", lambda: _catalog(root, names))


def _catalog(root: Root, names: Sequence[str]) -> bytes | None:
    stored = root.read_all(f"results/{name}/collection.json" for name in names)
    children = [json.loads(data) for data in stored if data]
    if not children:
        return None
    return _document(
        "Catalog",
        "tradewind",
        any(child["synthetic"] for child in children),
        description="Results that Tradewind keeps current: a collection for each study.",
        links=[
            _link("root", "./catalog.json"),
            *(_link("child", f"./{child['id']}/collection.json") for child in children),
        ],
    )


def _collection(study: Channel[Release], name: str) -> bytes | None:
    """Write any missing items of the active releases, and return the collection that lists them."""
    listing = study.listing()
    if not listing["json"]:
        return None
    numbers, listed = active_numbers(listing), study.root.list(f"{study.folder}/stac")
    (newest,) = study.manifests(listing["json"][-1:])
    concurrently(
        lambda r: study.root.replace(f"{study.folder}/stac/{r.release}.json", _item(name, r)),
        study.manifests(number for number in numbers if f"{number}.json" not in listed),
    )
    return _document(
        "Collection",
        name,
        newest.synthetic,
        description=f"The releases of the {name} study, without those withdrawn.",
        license="other",
        extent={
            "spatial": {"bbox": [[-180, -90, 180, 90]]},
            "temporal": {"interval": [[newest.history[0].created.isoformat(), None]]},
        },
        links=[
            _link("root", "../catalog.json"),
            _link("parent", "../catalog.json"),
            *(_link("item", f"./stac/{number}.json") for number in numbers),
        ],
        withdrawn=listing["withdrawn"],
    )


def _item(study: str, release: Release) -> bytes:
    assets = {
        "zarr": _asset(release.zarr, "application/vnd+zarr", "data"),
        "manifest": _asset(f"releases/{release.release}.json", "application/json", "metadata"),
    }
    for suffix, path in release.companions.items():
        assets[suffix] = _asset(path, _MEDIA.get(suffix, "application/octet-stream"), "overview")
    return _document(
        "Feature",
        f"{study}-{release.release}",
        release.synthetic,
        collection=study,
        geometry=None,
        properties={"datetime": release.created.isoformat(), "description": release.headline},
        assets=assets,
        links=[
            _link("root", "../../catalog.json"),
            _link("parent", "../collection.json"),
            _link("collection", "../collection.json"),
        ],
    )


def _asset(path: str, media: str, role: str) -> dict[str, Any]:
    return {"href": f"../{path}", "type": media, "roles": [role]}


def _link(relation: str, href: str) -> dict[str, str]:
    media = "application/geo+json" if relation == "item" else "application/json"
    return {"rel": relation, "href": href, "type": media}


def _document(kind: str, name: str, synthetic: bool, **fields: Any) -> bytes:
    head = {"type": kind, "stac_version": "1.1.0", "id": name, "synthetic": synthetic}
    return json.dumps(head | fields, indent=1).encode()

"""What changed between a release and the one before it, according to their manifests."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from tradewind.phrases import some
from tradewind.plotting.formatting import number
from tradewind.store.release_manifest import CREDITS
from tradewind.store.releases import Release

_MOST_NAMED = 6


def movement(release: Release, previous: Release, causes: str | None) -> str:
    """Say how far the headline's value moved, or quote the old headline if either has no value.

    Parameters
    ----------
    release, previous
        The manifests of the newer and the older release.
    causes
        The study's own sentence on how much each cause contributed, if it has one.
    """
    before, now = previous.history[-1], release.history[-1]
    if before.value is None or now.value is None:
        return f"Release {previous.release} said: {previous.headline}"
    units = f" {now.units}" * (now.units != "1")
    text = (
        f"From {number(before.value, '.3f')} in release {previous.release} to "
        f"{number(now.value, '.3f')}{units}: {number(now.value - before.value, '+.3f')}."
    )
    return f"{text} {causes}" if causes else text


def reasons(release: Release, previous: Release) -> list[str]:
    """Return one sentence for each kind of difference in the data, the settings and the code.

    Parameters
    ----------
    release, previous
        The manifests of the newer and the older release.
    """
    found = [line for kind in (_datasets, _settings, _jobs) for line in kind(release, previous)]
    lifted = _entries(previous, "caveats").keys() - _entries(release, "caveats").keys()
    if lifted:
        found.append(f"No longer late or stale: {some(sorted(lifted), _MOST_NAMED)}.")
    if release.version != previous.version:
        found.append(f"Tradewind went from {previous.version} to {release.version}.")
    return found or ["The data, the settings and the code are the same."]


def _datasets(release: Release, previous: Release) -> Iterator[str]:
    now, before = _entries(release, "datasets"), _entries(previous, "datasets")
    groups = defaultdict(list)
    for name in sorted(now.keys() | before.keys()):
        if name not in before or name not in now:
            groups["Added" if name in now else "No longer used"].append(name)
        elif (new := now[name])["release"] != (old := before[name])["release"]:
            ends = old["last"][:7], new["last"][:7]
            if ends[0] != ends[1]:
                groups["Now ending in {1} instead of {0}".format(*ends)].append(name)
            if months := new["revised"]:
                period = " to ".join(dict.fromkeys([months[0], months[-1]]))
                groups[f"Revised in {period}"].append(name)
            elif any(new[field] != old[field] for field in CREDITS):
                groups["Licence or citation changed"].append(name)
            elif ends[0] == ends[1]:
                groups["Ingested again"].append(name)
    return (f"{change}: {some(names, _MOST_NAMED)}." for change, names in groups.items())


def _settings(release: Release, previous: Release) -> Iterator[str]:
    now, before = (dict(_leaves(r.settings.get("settings", {}))) for r in (release, previous))
    for key in sorted(now.keys() | before.keys()):
        if now.get(key) != before.get(key):
            old, new = (json.dumps(values.get(key), ensure_ascii=False) for values in (before, now))
            yield f"The setting `{key}` went from {old} to {new}."


def _jobs(release: Release, previous: Release) -> Iterator[str]:
    now, before = (
        _entries(r, "jobs") | {r.job: {"key": "", "job_version": r.job_version}}
        for r in (release, previous)
    )
    for field, change in (("job_version", "Method changed"), ("key", "Computed again")):
        if names := [n for n in now if n in before and now[n][field] != before[n][field]]:
            yield f"{change}: {some(names, _MOST_NAMED)}."


def _entries(release: Release, kind: str) -> dict[str, Any]:
    return release.provenance.get(kind, {})


def _leaves(node: Any, path: tuple[str, ...] = ()) -> Iterable[tuple[str, Any]]:
    """Flatten nested settings into pairs of a dotted name and a value."""
    if not isinstance(node, dict):
        return [(".".join(path), node)]
    return (leaf for key, value in node.items() for leaf in _leaves(value, (*path, key)))

"""The sources of a release, grouped for a reader."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tradewind.store.releases import Release


@dataclass(frozen=True)
class Credit:
    title: str
    licence: str
    citations: list[str]
    datasets: list[dict[str, Any]]


def credits(release: Release) -> list[Credit]:
    """One for each product and licence. Synthetic files in a provider's layout owe it nothing."""
    groups: dict[tuple[str, str], list[Any]] = defaultdict(list)
    datasets: dict[str, Any] = release.provenance.get("datasets", {})
    for dataset in datasets.values():
        if dataset["synthetic"]:
            groups["Synthetic data", "none needed"].append(dataset | {"citation": ""})
        else:
            terms = dataset["licence"] + "; no commercial use" * (not dataset["commercial_use"])
            groups[dataset["recipe"], terms].append(dataset)
    return [Credit(*key, _citations(group), group) for key, group in sorted(groups.items())]


def _citations(datasets: list[dict[str, Any]]) -> list[str]:
    """A run's citation begins with its own name, which the list of datasets gives instead."""
    citations = (d["citation"] for d in datasets if d["citation"])
    return sorted({c.split("; ", 1)[-1] if c.startswith("CMIP6 ") else c for c in citations})

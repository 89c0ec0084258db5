"""Telling a retraction from an outage, by what was chosen the last time."""

from dataclasses import asdict, replace

import numpy as np

from tradewind.cmip6 import Archives, Request
from tradewind.errors import TradewindError
from tradewind.store.root import Root
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.cmip6.offers import Offer, Place
from tradewind_recipes.cmip6.versions import Choice
from tradewind_recipes.transfer import in_parallel


class LastSelection:
    """What one request took of one model from the catalogue and ESGF, under the same settings.

    An index whose shard is down, or half a catalogue, looks like a complete answer with fewer runs.
    """

    def __init__(self, model: str, archives: Archives, request: Request, root: Root) -> None:
        places = archives.model_dump_json(include={"catalogue", "esgf"})
        self._entry = CacheEntry(
            root, "chosen", [places, asdict(replace(request, models=(model,)))]
        )
        self._excludes = archives.excludes
        self._stored = self._entry.read() or {"taken": [], "retracted": []}
        self._retracted = set(self._stored["retracted"])

    def mark_retractions(self, offers: list[Offer]) -> list[Offer]:
        """A retraction holds for every copy, and also when a later answer omits it."""
        self._retracted |= {offer.path for offer in offers if offer.retracted}
        return [replace(offer, retracted=offer.path in self._retracted) for offer in offers]

    def require_still_offered(self, offers: list[Offer]) -> None:
        """Each version taken must be retracted, or its months still be in it or a later one."""
        usable = sorted((o for o in offers if not o.retracted), key=lambda offer: offer.place)

        def require(taken: tuple[str, int, int]) -> None:
            path, first, last = taken
            dataset, _, version = path.rpartition("/v")
            months = np.arange(first, last + 1)
            if path in self._retracted or self._excludes(path):
                return
            if not any(
                offer.path.startswith(f"{dataset}/")
                and offer.version >= int(version)
                and np.isin(months, offer.months).all()
                for offer in usable
            ):
                raise TradewindError(
                    f"CMIP6 {path} was chosen before, but is no longer listed in full and is not "
                    "known to be retracted. If this is an outage, try again later. If it was "
                    f"withdrawn, add '{path}' to `cmip6.exclude`."
                )

        in_parallel(require, self._stored["taken"])

    def replace_with(self, choices: list[Choice]) -> None:
        taken = [
            [offer.path, int(months[0]), int(months[-1])]
            for choice in choices
            for offer in choice.offers
            if offer.place != Place.ARCHIVE
            and (months := np.intersect1d(offer.months, choice.months)).size
        ]
        now = {"taken": sorted(taken), "retracted": sorted(self._retracted)}
        if now != self._stored:
            self._entry.write(now)

"""Distinguishing a retraction from an outage, by comparing with the previous selection."""

from dataclasses import replace

import numpy as np

from tradewind.cmip6 import Archives, Request
from tradewind.errors import TradewindError
from tradewind.store.root import Root
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.cmip6.offers import Offer, Place
from tradewind_recipes.cmip6.versions import Choice
from tradewind_recipes.transfer import in_parallel


class LastSelection:
    """The versions of one model that a request last took from the catalogue and ESGF.

    An index with a shard down, or half a catalogue, looks like a complete answer with fewer runs.
    Only a comparison with the previous answer reveals it.

    Parameters
    ----------
    model
        The model's name.
    archives
        The `cmip6` settings. Each combination of catalogue and indexes has its own record.
    request
        What is asked for.
    root
        The root that holds the cache.
    """

    def __init__(self, model: str, archives: Archives, request: Request, root: Root) -> None:
        places = archives.model_dump_json(include={"catalogue", "esgf"})
        self._entry = CacheEntry(
            root, "chosen", [places, replace(request, models=(model,), means=()).key()]
        )
        self._excludes = archives.excludes
        self._stored = self._entry.read() or {"taken": [], "retracted": []}
        self._retracted = set(self._stored["retracted"])

    def mark_retractions(self, offers: list[Offer]) -> list[Offer]:
        """Return the offers with every copy of a retracted version marked as retracted.

        A retraction is remembered, so it also holds when a later search omits it.

        Parameters
        ----------
        offers
            The model's offers from all places.
        """
        self._retracted |= {offer.path for offer in offers if offer.retracted}
        return [replace(offer, retracted=offer.path in self._retracted) for offer in offers]

    def require_still_offered(self, offers: list[Offer]) -> None:
        """Check that the months chosen last time are still offered, in that version or a later one.

        Parameters
        ----------
        offers
            The model's offers that are not excluded.

        Raises
        ------
        TradewindError
            If a version has vanished or shrunk without being retracted or excluded.
        """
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
        """Cache a new selection, with all the retractions seen so far.

        Parameters
        ----------
        choices
            The model's chosen runs. Those from the user's own files are not recorded.
        """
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

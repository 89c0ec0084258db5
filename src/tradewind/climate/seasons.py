"""Seasons, named by the initials of their months."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind.errors import TradewindError


@dataclass(frozen=True)
class Season:
    """Consecutive months. A season across the new year has the year of its first month."""

    name: str
    first_month: int
    """1 for January."""

    @classmethod
    def named(cls, initials: str) -> Self:
        """Return the season with these initials.

        Parameters
        ----------
        initials
            The initials of consecutive months, in either case, such as "DJF".

        Raises
        ------
        TradewindError
            If they match no run of months, or several, as "J" does.
        """
        name, year = initials.strip().upper(), "JFMAMJJASOND"
        # The year is doubled so that a season can span the new year.
        starts = [month for month in range(12) if (2 * year)[month:].startswith(name)]
        if len(starts) != 1 or len(name) > 12:
            raise TradewindError(
                f"'{initials}' does not identify a season. Give the initials of consecutive "
                "months, such as DJF or JJAS."
            )
        return cls(name, starts[0] + 1)

    @property
    def length(self) -> int:
        """The number of months."""
        return len(self.name)

    def locate(self, months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the year in which the season last began, and whether each month lies in it.

        Parameters
        ----------
        months
            Counted from January of year 0.
        """
        years, position = np.divmod(months - self.first_month + 1, 12)
        return years, position < self.length

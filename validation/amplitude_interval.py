"""Does `enso amplitude`'s 90% sampling interval hold the amplitude of a large ensemble?

Each of 46 historical members of MIROC6 gets its interval from its own window alone. The truth is
the root-mean-square amplitude of the other 45 in the same years. The indices were computed by
J. Jeffree (github.com/jemmajeffree/rom_decadal, MIT licence).
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pooch

import tradewind
from validation.harness import Row

MEMBERS = "series/enso_indices/MIROC6_SMILE_indices.nc"
_ADDRESS = (
    "https://raw.githubusercontent.com/jemmajeffree/rom_decadal/"
    "cb17be74e84852884022ea370309b407c8b66e14/indices/MIROC6_SMILE_indices.nc"
)
_SHA256 = "11b82c0c4c6cad6bb3ee3b0e3f5456fb94e36159c071ef65718e107a47b1a086"
_CASES = (("nino34", 30), ("nino3", 30), ("nino4", 30), *(("nino34", n) for n in (10, 20, 50, 100)))


def coverage(path: Path, index: str, window: int) -> list[Row]:
    """Compare the intervals of one index and length of window with the ensemble."""
    result = tradewind.enso_amplitude(path, index=index, window=window)
    lower, upper, squares = result.amplitude_lower, result.amplitude_upper, result.amplitude**2
    truth = np.sqrt((squares.sum("member") - squares) / (result.member.size - 1))
    # Windows overlap, so only the members are independent.
    covered = ((lower <= truth) & (truth <= upper)).mean("year").values
    spread = result.amplitude.quantile([0.05, 0.95], "member", method="weibull").diff("quantile")
    figures = {
        "coverage": (covered.mean(), "Share of windows whose interval holds the truth"),
        "error": (covered.std(ddof=1) / np.sqrt(covered.size), "Standard error of that share"),
        "width": ((upper - lower).mean() / spread.mean(), "Width over the members' 5-95% range"),
    }
    table = f"{result.attrs['index']}, {window}-year windows"
    return [
        Row(f"{name}_{index}_{window}", float(value), meaning, table)
        for name, (value, meaning) in figures.items()
    ]


def run() -> Iterator[Row]:
    """Check three indices, and windows from 10 to 100 years."""
    default = Path(__file__).parents[2] / "shared" / "data"
    if not (path := Path(os.environ.get("TRADEWIND_TEST_DATA", default)) / MEMBERS).exists():
        path = Path(pooch.retrieve(_ADDRESS, _SHA256, path=pooch.os_cache("tradewind")))
    for index, window in _CASES:
        yield from coverage(path, index, window)

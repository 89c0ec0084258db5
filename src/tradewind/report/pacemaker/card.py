"""The trust card of a `pacemaker` release."""

from collections.abc import Iterator

import xarray as xr

from tradewind.report.card import Card, Finding
from tradewind.report.wording import count, number


def card(result: xr.Dataset) -> Card:
    quantity = "North Pacific low of the DJF Z500 composite, El Nino less La Nina"
    return Card(quantity, "90% bootstrap range", list(_findings(result)))


def _findings(result: xr.Dataset) -> Iterator[Finding]:
    stand_in = result.attrs.get("stand_in")
    meaning = f"A stand-in: {stand_in}." if stand_in else "This is an experiment, and no forecast."
    yield Finding("Emulator", result.attrs["emulator"], meaning, bool(stand_in))
    warm, cold = (int((result.phase == sign).sum()) for sign in (1, -1))
    yield Finding(
        "Events in the forcing",
        f"{warm} El Nino, {cold} La Nina",
        f"The winters behind the composite of each of {count(result.member.size, 'member')}.",
    )
    yield Finding(
        "Pattern correlation",
        number(result.pattern_correlation),
        "With the reanalysis' composite north of 20N, on the winters that they share.",
    )

"""The global attributes of everything that Tradewind writes."""

from tradewind import __version__

SYNTHETIC = "SYNTHETIC DATA, not for citation"


def global_attributes(title: str, synthetic: bool) -> dict[str, str]:
    attrs = {
        "Conventions": "CF-1.11, ACDD-1.3",
        "title": title,
        "source": f"Tradewind {__version__}",
    }
    return attrs | {"title": f"{title} ({SYNTHETIC})", "synthetic": "true"} if synthetic else attrs

"""The kinds of file that a figure can be saved as. Commands check a name before they work."""

from tradewind.errors import TradewindError


def format_of(path: str) -> str:
    if (kind := path.rpartition(".")[2].lower()) not in ("png", "pdf", "svg"):
        raise TradewindError("the name of a plot must end in .png, .pdf or .svg.")
    return kind

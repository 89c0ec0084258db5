"""The file formats of figures. It is separate so that commands can check a name without NumPy."""

from tradewind.errors import TradewindError


def format_of(path: str) -> str:
    """Return "png", "pdf" or "svg", or raise `TradewindError` for any other suffix.

    Parameters
    ----------
    path
        The name of the file to write. Its suffix may be in either case.
    """
    if (kind := path.rpartition(".")[2].lower()) not in ("png", "pdf", "svg"):
        raise TradewindError("the name of a plot must end in .png, .pdf or .svg.")
    return kind

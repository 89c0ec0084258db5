"""The error that users see without a traceback."""


class TradewindError(Exception):
    """A mistake that the user can mend. The message names the subject, the cause and the remedy."""

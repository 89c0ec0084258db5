"""The error that users see without a traceback, and how any other error is reported."""

import logging
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tradewind.redaction import conceal

debug_log = logging.getLogger("tradewind.debug")
"""Takes the traceback of each error that is reported in one line. `--debug` turns it on."""

_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<")


class TradewindError(Exception):
    """A mistake that the user can fix. The message names the subject, the cause and the remedy."""


def explain(error: BaseException) -> str:
    """Return one line on any error, without credentials, and log its traceback for `--debug`.

    An unforeseen error keeps the name of its type, and gains the file and line where it arose.

    Parameters
    ----------
    error
        A `TradewindError`, whose message is kept, or any other.
    """
    if debug_log.isEnabledFor(logging.DEBUG):
        debug_log.debug("%s", conceal("".join(traceback.format_exception(error))).rstrip())
    if isinstance(error, TradewindError):
        return conceal(str(error))
    frames = traceback.extract_tb(error.__traceback__)
    # A library's line rarely shows the cause, so the last line outside the libraries follows it.
    callers = [f for f in frames if _is_ours(f) or not f.filename.startswith(_LIBRARIES)]
    places = ", called from ".join(dict.fromkeys(map(_place, [*frames[-1:], *callers[-1:]])))
    return conceal(f"{type(error).__name__}: {error}") + f" (at {places})" * bool(places)


def place_in_user_code(error: BaseException) -> str | None:
    """Return the last line of a plug-in that an error passed through, unless it is installed.

    Parameters
    ----------
    error
        One that has been raised.
    """
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not _is_ours(f) and not f.filename.startswith(_LIBRARIES)]
    return next((_place(frame) for frame in reversed(own) if frame.filename.endswith(".py")), None)


def _is_ours(frame: traceback.FrameSummary) -> bool:
    packages = ("tradewind", "tradewind_recipes", "tradewind_flows")
    return any(folder in packages for folder in Path(frame.filename).parts[-5:-1])


def _place(frame: traceback.FrameSummary) -> str:
    return f"{'/'.join(Path(frame.filename).parts[-2:])}, line {frame.lineno}"


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Prefix the message of any `TradewindError` in the block with what it is about.

    Parameters
    ----------
    subject
        The name of a file, a dataset or a setting.
    """
    try:
        yield
    except TradewindError as error:
        raise TradewindError(f"{subject}: {error}") from error


def missing_extra(module: str, extra: str) -> list[str]:
    """Return a list with one sentence if an optional module is not installed, or else none.

    Parameters
    ----------
    module
        The name to import.
    extra
        The extra of Tradewind that installs it.
    """
    if find_spec(module):
        return []
    return [f"it needs {module}. In Tradewind's clone, run: pip install '.[{extra}]'"]

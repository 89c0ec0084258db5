"""Writing a command's result and its plot."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click
import xarray as xr

from tradewind.errors import TradewindError, explain
from tradewind.redaction import redact
from tradewind.store import outputs, zarrs
from tradewind.store.outputs import MARK, STORE, Draft


@contextmanager
def replacing(output: str, inputs: Sequence[str]) -> Iterator[Draft]:
    """Yield a draft that atomically replaces the output when the block ends without an error.

    SIGTERM, as from the time limit of a batch scheduler, removes the draft too.

    Parameters
    ----------
    output
        What `-o` gave.
    inputs
        The files that the command reads, which the output must not replace.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = in_main_thread and signal.signal(signal.SIGTERM, lambda n, _: sys.exit(128 + n))
    try:
        with outputs.replacing(output, inputs) as draft:
            yield draft
    finally:
        if in_main_thread:
            signal.signal(signal.SIGTERM, before)
    click.echo(f"Wrote {redact(output)}", err=True)


def write(draft: Draft, result: xr.Dataset, command: str) -> None:
    """Put a result that is in memory in the draft.

    Parameters
    ----------
    draft
        What `replacing` yielded.
    result
        The dataset to store as Zarr.
    command
        The command's name, which is recorded as an attribute.
    """
    draft.put_all(STORE, zarrs.encode(result.assign_attrs({MARK: command})))


def draw(result: xr.Dataset, path: str | None) -> None:
    """Draw `--plot`, once the result is stored.

    Parameters
    ----------
    result
        The command's result.
    path
        What `--plot` gave. If None, nothing is drawn.
    """
    if path is None:
        return
    from tradewind.plotting.results import plot

    try:
        plot(result, path)
    except Exception as error:
        raise TradewindError(
            f"{redact(path)} could not be drawn ({explain(error)}). The result itself is complete."
        ) from error

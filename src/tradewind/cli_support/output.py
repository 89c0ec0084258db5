"""Writing or printing a command's result, and drawing its plot."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click
import pandas as pd
import xarray as xr

from tradewind.cli_support.tables import as_table, as_text
from tradewind.errors import TradewindError, explain
from tradewind.redaction import redact
from tradewind.store import outputs
from tradewind.store.outputs import MARK, STORE, Draft


@contextmanager
def replacing(
    output: str | None, inputs: Sequence[str], csv: bool = True
) -> Iterator[Draft | None]:
    """Yield a draft that atomically replaces the output when the block ends without an error.

    SIGTERM, as from the time limit of a batch scheduler, removes the draft too.

    Parameters
    ----------
    output
        What `-o` gave. If None, the draft is None too, and `write` prints.
    inputs
        The files that the command reads, which the output must not replace.
    csv
        Whether the result has series or a table. If not, CSV is refused before the work starts.
    """
    if output is None:
        yield None
        return
    if not csv and outputs.format_of(output) == "csv":
        raise TradewindError(f"{redact(output)}: CSV cannot hold maps. Write .nc or .zarr.")
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = in_main_thread and signal.signal(signal.SIGTERM, lambda n, _: sys.exit(128 + n))
    try:
        with outputs.replacing(output, inputs) as draft:
            yield draft
    finally:
        if in_main_thread:
            signal.signal(signal.SIGTERM, before)
    click.echo(f"Wrote {redact(output)}", err=True)


def write(
    draft: Draft | None,
    result: xr.Dataset,
    command: str,
    table: pd.DataFrame | None = None,
    text: str | None = None,
) -> None:
    """Put a result in the draft, in the format of the output's suffix, or else print it.

    Parameters
    ----------
    draft
        What `replacing` yielded.
    result
        The dataset.
    command
        The command's name, which is recorded as an attribute.
    table
        What CSV holds and what is printed, without its index. By default the result's series.
    text
        What to print in place of the table.
    """
    result = result.assign_attrs({MARK: command})
    # Each format's library is imported only when it is needed, since that takes a while.
    if draft is None:
        click.echo(as_text(result, table) if text is None else text)
    elif draft.format == "csv":
        table = as_table(result) if table is None else table
        if "synthetic" in result.attrs:
            table = table.assign(synthetic=True)
        table.to_csv(draft.file, index=False)
        draft.describe_table(result, list(table.columns))
    elif draft.format == "netcdf":
        from tradewind.store import netcdf

        netcdf.write(result, draft.file)
    else:
        from tradewind.store import zarrs

        draft.put_all(STORE, zarrs.encode(result))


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

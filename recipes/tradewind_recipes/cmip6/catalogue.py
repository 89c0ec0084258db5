"""Finding runs in the Pangeo catalogue of Zarr stores, which does not list their years."""

import re
import tempfile
from functools import partial
from pathlib import Path

from tradewind.climate.files import reading
from tradewind.cmip6 import Request, Run
from tradewind.errors import TradewindError
from tradewind.redaction import conceal, redact
from tradewind.sources import File
from tradewind.store.root import Root
from tradewind_recipes import tables, transfer
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.cmip6.offers import Offer, Place, monthly_table, read_contents

# Over HTTPS the public buckets are read anonymously, whatever credentials the root needs.
_PUBLIC = {
    "gs://cmip6": "https://storage.googleapis.com/cmip6",
    "s3://cmip6-pds": "https://cmip6-pds.s3.amazonaws.com",
}
CATALOGUES = {
    "google": f"{_PUBLIC['gs://cmip6']}/pangeo-cmip6.csv",
    "aws": f"{_PUBLIC['s3://cmip6-pds']}/pangeo-cmip6.csv",
}
_COLUMNS = (
    *("source_id", "experiment_id", "member_id", "variable_id"),
    *("table_id", "grid_label", "version", "zstore"),
)


def search(catalogue: str, stores: str | None, request: Request, root: Root) -> list[Offer]:
    """List each version of each requested run in a catalogue.

    The catalogue is downloaded only if it has changed since this request last read it.

    Parameters
    ----------
    catalogue
        `google`, `aws`, or the URL of the catalogue's CSV file.
    stores
        Another address for the bucket that its rows name, if any.
    request
        The models, experiments and variables to look for.
    root
        The root that caches the matching rows and the stores' time coverage.
    """
    file = File(url=CATALOGUES.get(catalogue.lower(), catalogue))
    fingerprint = transfer.fingerprint(file)
    asked = [request.models, list(request.experiments), request.variables]
    entry = CacheEntry(root, "catalogue", [fingerprint, asked])
    if (rows := entry.read()) is None:
        with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
            transfer.download(file, Path(folder, "catalogue.csv"))
            with reading(redact(file.url)):
                rows = _wanted_rows(f"{folder}/catalogue.csv", request)
        if fingerprint and all(redact(row[-1]) == row[-1] for row in rows):  # none is signed
            entry.write(rows)
    offers = []
    for *names, _, grid, version, zstore in rows:
        run = Run(*names)
        contents = partial(read_contents, [store_address(zstore, stores)], run, root)
        offers.append(Offer(run, grid, int(version.removeprefix("v")), Place.CATALOGUE, contents))
    return offers


def store_address(zstore: str, stores: str | None) -> str:
    """Return the URL to read a store from, with the final slash that marks it as Zarr.

    Parameters
    ----------
    zstore
        The address in the catalogue.
    stores
        An address that replaces its bucket. Without one, the public buckets are read over HTTPS.
    """
    if split := re.fullmatch(r"((?:gs|s3)://[^/]+)(/.*)", zstore):
        zstore = (stores or _PUBLIC.get(split[1], split[1])).rstrip("/") + split[2]
    return f"{zstore.rstrip('/')}/"


def _wanted_rows(path: str, request: Request) -> list[tuple[str, ...]]:
    header, *rows = tables.read_rows(path, "zstore")
    if absent := [column for column in _COLUMNS if column not in header]:
        raise TradewindError(f"has no column '{absent[0]}'. Use a Pangeo CMIP6 catalogue.")
    columns = [header.index(column) for column in _COLUMNS]
    needed, wanted = max(columns), set()
    for row in rows:
        if len(row) <= needed:
            raise TradewindError(
                f"the row '{conceal(','.join(row))[:80]}' is cut short. Fetch it again, or fix it."
            )
        *_, variable, table, _, version, _ = values = [row[i] for i in columns]
        if request.includes(Run(*values[:4])) and table == monthly_table(variable):
            if not re.fullmatch(r"v?\d+", version):
                raise TradewindError(f"has the version '{version}'. Write it as YYYYMMDD.")
            wanted.add(tuple(values))
    return sorted(wanted)

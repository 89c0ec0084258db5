"""Reading a Zarr store over HTTP, with the time-outs and retries of a download."""

from typing import Any

import tenacity
import xarray as xr
from zarr.core.buffer import Buffer
from zarr.storage import FsspecStore

from tradewind.climate.files import open_lazily
from tradewind_recipes import retries, transfer


class _PatientStore(FsspecStore):
    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer | None:
        with retries.fetching(self.path):
            return await tenacity.AsyncRetrying(**retries.policy())(
                super().get, key, *args, **kwargs
            )


def open_store(url: str) -> xr.Dataset:
    """Open lazily, with times undecoded. HTTP lists no keys, so the store must be consolidated."""
    store: Any = _PatientStore.from_url(url, transfer.web_options(), read_only=True)
    return open_lazily(store, engine="zarr", consolidated=True)

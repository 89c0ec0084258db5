"""Downloads from the Copernicus Climate Data Store (CDS), through cdsapi."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import tenacity
from pydantic import JsonValue
from requests import HTTPError

from tradewind.errors import TradewindError, missing_extra
from tradewind.redaction import conceal, redact
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind_recipes import retries, transfer
from tradewind_recipes.periods import this_month
from tradewind_recipes.recipe import Recipe

_MAX_QUEUE_SECONDS = 12 * 3600


class CDSFile(transfer.Versioned):
    """A file that the CDS produces on request. Its `url` is only a name, and cannot be fetched."""

    request: dict[str, JsonValue]


class CDSRecipe(Recipe):
    """The base class for a CDS dataset, which is requested one year at a time."""

    url = "https://cds.climate.copernicus.eu/api"
    collection: ClassVar[str]
    """The dataset's identifier in the CDS."""
    first_year: ClassVar[int]
    request: ClassVar[dict[str, JsonValue]]
    """The parameters of a request, except for the year and the months."""
    bulky = True

    def problems(self) -> list[str]:
        if not self.from_provider:
            return super().problems()
        return super().problems() + (missing_extra("cdsapi", "cds") or _key_problems())

    def last_month(self, end: datetime) -> int:
        """Return the last complete month, counted from January of year 0.

        Parameters
        ----------
        end
            The end of the record according to the CDS catalogue.
        """
        return end.year * 12 + end.month - 1

    def discover(self, address: str) -> list[File]:
        with retries.fetching(address):
            end = self._client().client.get_collection(self.collection).end_datetime
        last = min(self.last_month(end), this_month() - 1)
        files: list[File] = []
        for year in filter(self.wants, range(self.first_year, last // 12 + 1)):
            months = [f"{month + 1:02d}" for month in range(12) if year * 12 + month <= last]
            request: dict[str, Any] = {"data_format": "netcdf", "download_format": "unarchived"}
            request |= self.request | {"year": [str(year)], "month": months}
            url = f"{address.rstrip('/')}/{self.collection}/{year}01-{year}{months[-1]}.nc"
            # The request is the revision, so a year is requested again when it gains a month.
            files.append(CDSFile(url=url, revision=digest(request), request=request))
        return files

    def sample(self, files: list[File]) -> File:
        """Return a request for the last month alone and, of daily data, for its first two days."""
        if not isinstance(last := files[-1], CDSFile):
            return super().sample(files)
        request: dict[str, Any] = dict(last.request)
        request["month"] = request["month"][-1:]
        request |= {"day": request["day"][:2]} if "day" in request else {}
        return last.model_copy(update={"request": request})

    def fetch(self, file: File, target: Path) -> None:
        if isinstance(file, CDSFile):
            file = File(url=self._result(file))
        super().fetch(file, target)

    def _result(self, file: CDSFile) -> str:
        """Submit a request, wait until it is done, and return the URL of its file."""
        poll = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda ready: not ready),
            wait=tenacity.wait_exponential(0.5, 60),
            stop=tenacity.stop_after_delay(_MAX_QUEUE_SECONDS),
            sleep=retries.sleep,
        )
        label = f"the request for {redact(file.url)}"
        with retries.fetching(file.url):
            job = self._client().retrieve(self.collection, file.request)
            try:
                poll(lambda: job.results_ready)
            except tenacity.RetryError:
                raise TradewindError(f"{label} is still queued. Try again later.") from None
            except (RuntimeError, HTTPError) as error:
                cause = conceal(str(error))
                raise TradewindError(f"{label} failed ({cause}). Try again later.") from None
            return str(job.get_results().location)

    def _client(self) -> Any:
        import cdsapi

        return cdsapi.Client(
            self.address.rstrip("/"),
            quiet=True,
            timeout=transfer.SILENCE,
            retry_max=retries.ATTEMPTS,
            sleep_max=60,
            wait_until_complete=False,
        )


def _key_problems() -> list[str]:
    """Report a CDS key that is missing or has the retired form."""
    from cdsapi.api import read_config

    saved = Path(os.environ.get("CDSAPI_RC", "~/.cdsapirc")).expanduser()
    key = os.environ.get("CDSAPI_KEY", saved.exists() and read_config(saved).get("key"))
    if key and ":" not in key:
        return []
    return [
        f"{'its CDS key is of the retired form UID:KEY' if key else 'it needs a CDS key'}. "
        "Set CDSAPI_KEY to the token at https://cds.climate.copernicus.eu/profile, and accept "
        "the dataset's licence there."
    ]

"""Searching NASA Earthdata and logging in to it, through earthaccess."""

import os
import re
import warnings
from contextlib import suppress
from functools import cached_property, partial
from netrc import NetrcParseError, netrc
from pathlib import Path
from typing import Any, ClassVar

from tradewind.errors import TradewindError, missing_extra
from tradewind.sources import File
from tradewind.urls import file_name
from tradewind_recipes import retries, transfer
from tradewind_recipes.recipe import Recipe

_LOGIN_HOST = "urs.earthdata.nasa.gov"
_REMEDY = f"Set EARTHDATA_TOKEN to a token from https://{_LOGIN_HOST}, or put a login in ~/.netrc."
_MAX_GRANULES = 100_000


class EarthdataRecipe(Recipe):
    """The base class for a collection in NASA's Common Metadata Repository (CMR)."""

    url = "https://cmr.earthdata.nasa.gov/search/"
    collection: ClassVar[dict[str, str]]
    """The search parameters that identify the collection."""

    def problems(self) -> list[str]:
        found = super().problems()
        if self.from_provider:
            found += missing_extra("earthaccess", "earthdata")
            found += [] if _login_strategy() else [f"it needs an Earthdata login. {_REMEDY}"]
        return found

    def granules(self, address: str, pattern: str) -> list[tuple[re.Match[str], File]]:
        """Search for the collection's files.

        Parameters
        ----------
        address
            The URL of the CMR search.
        pattern
            A regular expression that the entire file name must match.

        Returns
        -------
        list of (re.Match, File)
            The match and the file for each name, sorted by name.
        """
        from earthaccess import DataGranules

        query: Any = DataGranules().mode(address.rstrip("/") + "/").parameters(**self.collection)
        # earthaccess takes no timeout, so it is set on the session.
        query.session.request = partial(query.session.request, timeout=transfer.SILENCE)
        # The search needs no login. Without this, requests would send `.netrc`'s `default` one.
        query.session.auth = lambda request: request

        def search() -> list[Any]:
            try:
                with warnings.catch_warnings(action="ignore", category=FutureWarning):  # its own
                    return query.get(_MAX_GRANULES)
            except RuntimeError as error:  # earthaccess wraps the error that holds the status
                raise error.__cause__ or error from None

        found = {}
        for granule in retries.retrying(address, search):
            revision = str(granule["meta"]["revision-id"])
            # The search gives sizes in MiB, and 0 if it does not know.
            size = round(granule["size"] * 2**20) or None
            for url in granule.data_links(access="external"):
                if match := re.fullmatch(pattern, file_name(url)):
                    found[match[0]] = match, Granule(url=url, revision=revision, size=size)
        return [found[name] for name in sorted(found)]

    def fetch(self, file: File, target: Path) -> None:
        """Download a file. The token is sent only for files that the search returned."""
        login = {"Authorization": f"Bearer {self._token}"} if isinstance(file, Granule) else None
        transfer.download(file, target, login)

    @cached_property
    def _token(self) -> str:
        from earthaccess import Auth
        from earthaccess.exceptions import LoginAttemptFailure, LoginStrategyUnavailable

        try:
            auth = retries.retrying(
                _LOGIN_HOST, lambda: Auth().login(_login_strategy() or "environment")
            )
        except (LoginAttemptFailure, LoginStrategyUnavailable):
            raise TradewindError(f"the Earthdata login was refused. {_REMEDY}") from None
        return str(auth.token["access_token"])


class Granule(transfer.Versioned):
    """A file that the search returned, and that needs the login."""


def _login_strategy() -> str | None:
    """Return where earthaccess can find a login, or None if there is none."""
    given = {name for name, value in os.environ.items() if value}
    if "EARTHDATA_TOKEN" in given or {"EARTHDATA_USERNAME", "EARTHDATA_PASSWORD"} <= given:
        return "environment"
    with suppress(OSError, NetrcParseError):
        if _LOGIN_HOST in netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts:
            return "netrc"
    return None

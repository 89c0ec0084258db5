"""The runs that a study can have, from all the places that the configuration names."""

from tradewind.cmip6 import Archives, Inventory, Request
from tradewind.store.root import Root
from tradewind_recipes.cmip6 import archive


def find_runs(archives: Archives, request: Request, root: Root) -> Inventory:
    return archive.search(archives.files, request)

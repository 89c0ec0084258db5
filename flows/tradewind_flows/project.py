"""A configuration together with its root."""

from tradewind.config import Config, load
from tradewind.errors import TradewindError
from tradewind.store.root import Root


def open_project(path: str, root: str | None) -> tuple[Config, Root]:
    config = load(path)
    if not (url := root or config.root):
        raise TradewindError(f"{path} sets no `root`. Add one, or give --root.")
    return config, Root(url)

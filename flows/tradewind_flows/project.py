"""A configuration together with its root: from a file, or from Prefect inside a container."""

from pathlib import Path

from tradewind.config import Config, load, parse
from tradewind.errors import TradewindError
from tradewind.store.root import Root

_SHARED = "secret://"


def open_project(path: str, root: str | None) -> tuple[Config, Root]:
    """Load a configuration, and open its store.

    Parameters
    ----------
    path
        A YAML file, or the reference that `share` returned.
    root
        A folder or bucket in place of the configuration's.
    """
    config, shared_root = _fetch(path) if path.startswith(_SHARED) else (load(path), None)
    if not (url := root or shared_root or config.root):
        raise TradewindError(f"{path} sets no `root`. Add one, or give --root.")
    return config, Root(url)


def reference(name: str) -> str:
    """Return the reference under which a deployed configuration is kept in Prefect.

    Parameters
    ----------
    name
        The `deploy.name` setting.
    """
    return f"{_SHARED}tradewind-{name}"


def share(path: str, root: str | None, name: str) -> str:
    """Keep the file in a Prefect Secret block, and return the reference that opens it.

    It is kept as written, so each `${NAME}` comes from the environment of whoever opens it.

    Parameters
    ----------
    path
        The YAML file.
    root
        What `--root` gave, if anything.
    name
        The `deploy.name` setting.
    """
    from prefect.blocks.system import Secret

    if root and "://" not in root:
        root = str(Path(root).expanduser().absolute())
    file = Path(path).absolute()
    value = {"text": file.read_text("utf-8-sig"), "path": str(file), "root": root}
    Secret(value=value).save(reference(name).removeprefix(_SHARED), overwrite=True)  # type: ignore[arg-type,unused-ignore]
    return reference(name)


def _fetch(shared: str) -> tuple[Config, str | None]:
    from prefect.blocks.system import Secret

    try:
        value = Secret.load(shared.removeprefix(_SHARED)).get()  # type: ignore[union-attr,unused-ignore]
    except ValueError:
        raise TradewindError(f"Prefect holds no {shared}. Run `tradewind deploy` again.") from None
    return parse(value["text"], value["path"]), value["root"]

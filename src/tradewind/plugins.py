"""A user's recipe or emulator: finding its code, and hashing it so that an edit changes the key."""

import ast
import sys
import sysconfig
import tokenize
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

from tradewind.store.manifests import digest

_OURS = ("tradewind", "tradewind_recipes", "tradewind_flows")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def is_plugin(kind: type) -> bool:
    """Whether a class comes from outside Tradewind, whose own classes have a `version` instead.

    Parameters
    ----------
    kind
        A recipe's class, or that of an emulator's settings.
    """
    return kind.__module__.partition(".")[0] not in _OURS


def look_beside(settings: object, folder: Path) -> None:
    """Make a folder importable, if it holds a module that a `kind` or a `pattern` names.

    It goes last on the path, so that a file there cannot hide an installed module.

    Parameters
    ----------
    settings
        A configuration as it was parsed, or any part of one.
    folder
        The folder of its file.
    """
    for key, value in settings.items() if isinstance(settings, dict) else ():
        look_beside(value, folder)
        # `emulator: module:Class` is short for its `kind`.
        if key in ("kind", "emulator", "pattern") and isinstance(value, str) and ":" in value:
            package = value.partition(":")[0].partition(".")[0]
            if str(folder) not in sys.path and PathFinder.find_spec(package, [str(folder)]):
                sys.path.append(str(folder))


@cache  # by class, so that it describes the code that was imported, until that is reloaded
def source_digest(kind: type) -> str:
    """Hash the name and the source of a plug-in class.

    That is its module, those of its own base classes, and all that they import from their package
    or, if they are not installed, from their folder. Other libraries do not count. Neither does
    where the files lie, so that a container arrives at the same hash.

    Parameters
    ----------
    kind
        A recipe's class, or that of an emulator's settings.
    """
    lineage = kind.__mro__
    last_own = max(place for place, base in enumerate(lineage) if not is_plugin(base))
    sources: dict[str, str] = {}
    for base in filter(is_plugin, lineage):
        module = sys.modules.get(base.__module__)
        file = str(getattr(module, "__file__", ""))
        is_library = lineage.index(base) > last_own and file.startswith(_INSTALLED)
        if file.endswith(".py") and not is_library:
            depth = base.__module__.count(".") + file.endswith("__init__.py")
            _collect(base.__module__, Path(file), Path(file).parents[depth], sources)
    return digest([kind.__module__, kind.__qualname__, sources])


def _collect(module: str, file: Path, folder: Path, sources: dict[str, str]) -> None:
    """Add a module's text to `sources`, and that of its imports. `folder` holds its package."""
    if module in sources:
        return
    with tokenize.open(file) as text:
        sources[module] = text.read()
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for name in _imports(sources[module], package):
        top, path = name.partition(".")[0], folder.joinpath(*name.split("."))
        in_reach = top == module.partition(".")[0] or not str(folder).startswith(_INSTALLED)
        for candidate in (path.with_suffix(".py"), path / "__init__.py"):
            if in_reach and top not in _OURS and candidate.is_file():
                _collect(name, candidate, folder, sources)


def _imports(source: str, package: str) -> Iterator[str]:
    """Every name that may be an imported module, also inside functions, which have not yet run."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a module that has not been imported yet; its text still counts
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + bool(package):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))

"""What a plug-in emulator's runs depend on, beyond its settings as they are stored."""

from contextlib import suppress

from tradewind import plugins
from tradewind.pacemaker.emulator import EmulatorSettings
from tradewind.pacemaker.files import sha256
from tradewind.settings import FILE_KEYS, identity
from tradewind.store.artifacts import external_file
from tradewind.store.manifests import digest


def plugin_inputs(emulator: EmulatorSettings) -> dict[str, str]:
    """Hash a plug-in's code, its files and the queries of its URLs. A built-in one has none.

    Returns
    -------
    dict
        Each hash, by the words that a message uses for it when it has changed.
    """
    kind = type(emulator)
    if not plugins.is_plugin(kind):
        return {}
    settings = identity(emulator)
    found = {f"the code of {kind.__module__}": plugins.source_digest(kind)}
    if kind.pinned is EmulatorSettings.pinned:  # otherwise the plug-in hashes its own files
        for name in FILE_KEYS:
            if locations := getattr(emulator, name, None) if name in settings else None:
                address = digest(settings.pop(name))
                found[f"`emulator.{name}`"] = external_file(address, _content(locations))
    return found | {"`emulator`": digest(settings)}


def _content(locations: object) -> str | None:
    """None if they cannot be read from here: a signature may have expired, or only the plug-in
    may know how to log in."""
    with suppress(Exception):  # each file system has errors of its own
        each = locations if isinstance(locations, list | tuple) else [locations]
        return digest([sha256(str(location)) for location in each])
    return None

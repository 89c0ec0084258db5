from types import SimpleNamespace

import xarray as xr

from tradewind.pacemaker.jobs import sections


def test_an_emulators_attributes_get_their_prefix_once():
    stated = {"emulator": "DLESyM v1.0", "emulator_weights": "a folder", "revision": "2"}
    inputs = SimpleNamespace(dataset=lambda *_: xr.Dataset(attrs=stated))
    run, settings = SimpleNamespace(name="free", ensemble=True), SimpleNamespace(emulator=None)
    assert sections.emulator(inputs, run, settings) == {
        "emulator": "DLESyM v1.0",
        "emulator_weights": "a folder",
        "emulator_revision": "2",
    }

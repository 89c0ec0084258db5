"""A user's script. `make test-install` has mypy check it against the installed wheel.

Each mistake names the error that mypy must find, and an unused `type: ignore` fails the check.
"""

import tradewind

amplitude = tradewind.enso_amplitude("sst.nc", index="nino3", window=20).amplitude
tradewind.open("demo", "enso", release=7).load()

tradewind.enso_amplitud("sst.nc")  # type: ignore[attr-defined]
tradewind.enso_amplitude("sst.nc", windw=20)  # type: ignore[call-arg]
tradewind.blocking("z500.nc", persistence="five")  # type: ignore[arg-type]
tradewind.convert("sst.nc", grid="atlantic")  # type: ignore[arg-type]
tradewind.open("demo")  # type: ignore[call-arg]

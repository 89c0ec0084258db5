"""Print every name that the first release's manual shows. It runs under that release's code too."""

import inspect
from collections import ChainMap
from pkgutil import resolve_name
from typing import get_args

import tradewind
from tradewind.config import Config
from tradewind_flows.cli import main

IMPORTS = [
    "tradewind.climate.grids:GLOBAL",
    "tradewind.climate.land:is_ocean",
    "tradewind.settings:Settings",
    "tradewind.enso.network.ensemble:Ensemble",
    "tradewind.enso.network.settings:EnsembleSettings",
    "tradewind.pacemaker.emulator:Cells",
    "tradewind.pacemaker.emulator:EmulatorSettings",
    "tradewind.pacemaker.emulator:Samples",
    "tradewind.pacemaker.emulator:Step",
    "tradewind.pacemaker.emulator:Variable",
    "tradewind.pacemaker.emulator:Emulator",
    "tradewind.pacemaker.emulator:Setup",
    "tradewind.pacemaker.dlesym.library:model_class",
    "tradewind.synthetic.world:World",
    "tradewind_recipes.ranges:SST",
    "tradewind_recipes.transfer:listing",
    "tradewind_recipes.recipe:Recipe",
    "tradewind_flows.update:update",
]


def parameters(name, value):
    yield name
    if inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("tradewind")]
        for member, inner in ChainMap(*map(vars, ours)).items():
            if not member.startswith(("_", "model_")):
                yield from parameters(f"{name}.{member}", getattr(inner, "__func__", inner))
    elif inspect.isfunction(value := getattr(value, "fn", value)):
        for position, parameter in enumerate(inspect.signature(value).parameters):
            yield f"{name}({position}: {parameter})"


def options(name, command):
    yield from (f"{name} {word}" for parameter in command.params for word in parameter.opts)
    for inner in getattr(command, "commands", {}).values():
        yield from options(f"{name} {inner.name}", inner)


def settings(name, kind):
    for inner in get_args(kind):
        yield from settings(name, inner)
    for key, field in getattr(kind, "model_fields", {}).items() if inspect.isclass(kind) else ():
        yield f"{name}.{key}"
        yield from settings(f"{name}.{key}", field.annotation)


if __name__ == "__main__":
    paths = [*IMPORTS, *(f"tradewind:{name}" for name in dir(tradewind))]
    names = [line for path in paths for line in parameters(path, resolve_name(path))]
    print("\n".join([*names, *options("tradewind", main), *settings("config", Config)]))

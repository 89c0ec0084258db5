"""How diagnostics read an experiment's runs."""

from tradewind.settings import Settings


class Ensemble(Settings):
    name: str

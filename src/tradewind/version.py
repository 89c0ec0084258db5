"""The version, apart from `__init__`, which type checkers see as importing everything."""

__version__ = "0.2.0"

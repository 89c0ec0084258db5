"""The `tradewind enso` commands as Python functions."""

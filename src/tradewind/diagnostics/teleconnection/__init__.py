"""Diagnostics of the response to ENSO, for any model or reanalysis."""

"""The constrained projection of ENSO amplitude."""

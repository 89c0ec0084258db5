"""Finding CMIP6 runs."""

"""Finding CMIP6 runs and choosing among them. The entry point is `selection.find_runs`."""

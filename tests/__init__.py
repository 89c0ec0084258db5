"""A regular package, so that it wins over the `tests` that pangeo-forge-recipes installs."""

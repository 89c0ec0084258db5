"""Programs that build the manual. None is installed with the package."""

"""The commands on a user's files, as functions that take and return xarray objects."""

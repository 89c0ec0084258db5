"""Recipes that turn providers' files into canonical Zarr datasets."""

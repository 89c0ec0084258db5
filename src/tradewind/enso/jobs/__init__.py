"""The jobs of the ENSO study. `graph.build_jobs` puts them together."""

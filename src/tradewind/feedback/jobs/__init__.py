"""The jobs of the feedback study. `graph.build_jobs` puts them together."""

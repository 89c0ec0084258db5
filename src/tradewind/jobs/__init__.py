"""Typed jobs: each reads datasets and artifacts, calls the science, and yields one artifact."""

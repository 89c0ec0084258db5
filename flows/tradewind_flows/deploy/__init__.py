"""Registering the flows with a Prefect server."""

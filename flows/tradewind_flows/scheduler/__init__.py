"""Deciding which steps of the job graph must run, and running them in order."""

"""Statistics that both the studies and the commands on a user's files use."""

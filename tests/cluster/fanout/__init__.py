"""A toy study for the cluster tests: jobs that wait to be let go, and a release that sums them."""

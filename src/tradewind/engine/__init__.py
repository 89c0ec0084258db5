"""The job graph: what a job declares, its content key, running it, and publishing a release."""

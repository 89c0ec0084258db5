"""Where steps run: as Prefect tasks in this process, or each in a container."""

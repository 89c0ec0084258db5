"""Reports and figures, drawn from a result alone. Only drawing imports matplotlib."""

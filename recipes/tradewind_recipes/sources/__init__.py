"""One module for each source: a declaration and its quirks."""

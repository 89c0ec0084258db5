"""Maps, styles and the figure builder that reports and `--plot` share."""

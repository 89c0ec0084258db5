"""Scores of any climate model against a reference, each beside the range of a perfect model."""

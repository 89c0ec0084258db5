"""The radiative feedback monitor."""

"""Blocking: persistent positive anomalies of daily geopotential height, as ConTrack defines it."""

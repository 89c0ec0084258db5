"""Blocks as persistent anomalies of daily geopotential height, to ConTrack's definition."""

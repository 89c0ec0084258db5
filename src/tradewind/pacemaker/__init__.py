"""Pacemaker experiments: an emulator whose tropical Pacific follows observations."""

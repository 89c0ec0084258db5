"""Checking an emulator against its interface in a few steps, for `tradewind check-emulator`."""

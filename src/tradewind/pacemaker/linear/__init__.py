"""The built-in linear inverse model: the baseline that a learned emulator has to beat."""

"""The ensemble of small networks that maps a Pacific mean state to ENSO amplitude."""

"""The observation-constrained projection of ENSO amplitude, after Zhu et al. (2025)."""

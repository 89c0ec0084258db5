"""The trust card of the ENSO study, and the five figures of Zhu et al. (2025)."""

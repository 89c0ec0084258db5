"""The hot operations for CPUs: numba kernels with a batch's samples across the vector lanes."""

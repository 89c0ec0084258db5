"""The hot operations for NVIDIA GPUs: Triton kernels with a batch's samples across a warp."""

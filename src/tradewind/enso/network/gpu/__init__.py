"""Triton kernels that compute `plain_block` and its gradients on an NVIDIA GPU.

As on a CPU, the network has too few channels to keep the hardware busy, so the kernels are parallel
over samples: arrays end in a `lane` axis of 32 samples, the size of a warp, and neighbouring
samples are neighbours in memory. `passes` holds the kernels, and `kernels` launches them.
"""

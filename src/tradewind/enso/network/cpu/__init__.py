"""Numba kernels that compute `plain_block`, its gradients and occlusion on a CPU.

The network has only a few channels (2 to 8 by default), too few to fill a SIMD vector. These
kernels therefore vectorise over samples: arrays end in a `lane` axis of 16 samples, and every
instruction does for 16 samples what scalar code would do for one. They also fuse activation,
convolution, pooling and the sums for batch normalisation, so that a task's intermediate values stay
in registers and cache.

Read `stencil` (the inner loops) first, then `passes` and `occlusion` (the kernels), and `kernels`
(their torch interface). `learning.memory` and `learning.workers` supply arrays and threads.
"""

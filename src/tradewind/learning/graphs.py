"""CUDA graphs: a step of a hundred small kernels for the price of one launch."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replayed:
    """Runs a function that works in place on tensors at fixed addresses.

    The first call with arguments of some shapes runs normally, which compiles the kernels, and
    records a graph. Later calls replay it. On a CPU every call runs normally.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def __call__(self, *arguments: Tensor) -> None:
        key = tuple(argument.shape for argument in arguments)
        if key in self._graphs:
            graph, slots = self._graphs[key]
            for slot, argument in zip(slots, arguments, strict=True):
                slot.copy_(argument)
            graph.replay()
            return
        self._function(*arguments)
        if arguments[0].is_cuda:
            graph, slots = torch.cuda.CUDAGraph(), [argument.clone() for argument in arguments]
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._function(*slots)
            self._graphs[key] = graph, slots

"""Choose the device of a training, and manage a GPU's precision, streams and CUDA graphs."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from tradewind.errors import TradewindError

_GPU = threading.RLock()


def choose_device(name: str) -> torch.device:
    """Return the torch device for the value of a `device` setting.

    Parameters
    ----------
    name
        `cpu`, `cuda`, or `auto`, which selects a GPU if there is one.

    Raises
    ------
    TradewindError
        If the name is unknown, or is `cuda` and torch finds no GPU.
    """
    if name not in ("auto", "cpu", "cuda"):
        raise TradewindError(f"There is no device called {name!r}. Choose auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise TradewindError(
            f"The device is set to cuda, but torch {torch.__version__} finds no GPU. "
            "Install a CUDA build of torch on a machine that has one, or choose auto or cpu."
        )
    return torch.device("cpu")


@contextmanager
def using(device: torch.device) -> Iterator[None]:
    """Reserve the GPU for this thread, and make it compute in full float32 precision.

    By default a GPU's convolutions round their products to TF32. The switch for that and the
    recording of CUDA graphs both affect the whole process, so threads take turns under a lock.

    Parameters
    ----------
    device
        The device that the `with` block uses. For a CPU, nothing is changed or locked.
    """
    if device.type != "cuda":
        yield
        return
    switches = (torch.backends.cuda.matmul, torch.backends.cudnn.conv)  # type: ignore[attr-defined]
    with _GPU:
        before = [switch.fp32_precision for switch in switches]
        for switch in switches:
            switch.fp32_precision = "ieee"
        try:
            yield
        finally:
            for switch, precision in zip(switches, before, strict=True):
                switch.fp32_precision = precision


@cache
def _stream(number: int) -> torch.cuda.Stream:
    return torch.cuda.Stream()


def concurrently(functions: Sequence[Callable[[], Tensor]], device: torch.device) -> list[Tensor]:
    """Call each function, and return the results in order.

    On a GPU the functions run on up to 8 CUDA streams, so that their kernels overlap in both the
    forward and the backward pass. On a CPU they run one after another.

    Parameters
    ----------
    functions
        Computations that do not depend on one another.
    device
        The device of their tensors.
    """
    if device.type != "cuda":
        return [function() for function in functions]
    main, results = torch.cuda.current_stream(), []
    streams = [_stream(number % 8) for number in range(len(functions))]
    for function, stream in zip(functions, streams, strict=True):
        # The inputs may still be being computed on the main stream.
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            results.append(function())
    for stream in streams:
        main.wait_stream(stream)
    return results


class CudaGraphStep:
    """Runs a training step as a CUDA graph, which launches its many small kernels at once.

    The first call with arguments of given shapes runs normally, which compiles the kernels, and
    then records a graph. Later calls with those shapes replay it. On a CPU every call runs
    normally.

    Parameters
    ----------
    function
        Takes tensors and works in place. Any other tensor that it uses must stay at a fixed
        address, because a graph records addresses.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def __call__(self, *arguments: Tensor) -> None:
        key = tuple(argument.shape for argument in arguments)
        if key in self._graphs:
            graph, buffers = self._graphs[key]
            for buffer, argument in zip(buffers, arguments, strict=True):
                buffer.copy_(argument)
            graph.replay()
            return
        self._function(*arguments)
        if arguments[0].is_cuda:
            # Recording executes nothing, so the step is not taken twice.
            graph, buffers = torch.cuda.CUDAGraph(), [argument.clone() for argument in arguments]
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._function(*buffers)
            self._graphs[key] = graph, buffers

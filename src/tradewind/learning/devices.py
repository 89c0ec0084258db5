"""Where a training runs, at what precision, and on which streams."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import torch

from tradewind.errors import TradewindError

_GPU = threading.RLock()


def choose_device(name: str) -> torch.device:
    """The device called `cpu` or `cuda`; `auto` takes a GPU if there is one."""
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
    """Keep a GPU from rounding float32 products to TF32, as its convolutions do by default.

    That switch and the recording of CUDA graphs affect the whole process, so threads take turns.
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


def concurrently(
    functions: Sequence[Callable[[], torch.Tensor]], device: torch.device
) -> list[torch.Tensor]:
    """Each function's result. On a GPU they overlap, forward and backward, on up to 8 streams."""
    if device.type != "cuda":
        return [function() for function in functions]
    main, results = torch.cuda.current_stream(), []
    streams = [_stream(number % 8) for number in range(len(functions))]
    for function, stream in zip(functions, streams, strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            results.append(function())
    for stream in streams:
        main.wait_stream(stream)
    return results

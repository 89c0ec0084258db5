"""Where a training runs, and at what precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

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

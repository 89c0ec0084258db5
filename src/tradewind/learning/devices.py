"""Where a training runs, and at what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tradewind.errors import TradewindError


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
def full_precision(device: torch.device) -> Iterator[None]:
    """Keep a GPU from rounding float32 products to TF32, as its convolutions do by default."""
    switches = (torch.backends.cuda.matmul, torch.backends.cudnn.conv)  # type: ignore[attr-defined]
    before = [(switch, switch.fp32_precision) for switch in switches if device.type == "cuda"]
    for switch, _ in before:
        switch.fp32_precision = "ieee"
    try:
        yield
    finally:
        for switch, precision in before:
            switch.fp32_precision = precision

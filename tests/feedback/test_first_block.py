import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from tradewind.feedback.first_block import first_block


@given(st.integers(2, 11), st.integers(2, 21), st.integers(1, 37), st.booleans())
def test_values_and_gradients_are_torchs_on_any_grid(height, width, channels, gaps):
    torch.manual_seed(0)
    maps = torch.randn(3, height, width)
    if gaps:  # a flat stretch makes ties, which go to the first cell
        maps[:, : height // 2] = 0
    kernel, bias = (torch.randn(s, requires_grad=True) for s in ((3, 3, 1, channels), channels))
    plain = functional.conv2d(maps[:, None], kernel.permute(3, 2, 0, 1), bias, padding=1)
    both = first_block(maps, kernel, bias), functional.max_pool2d(plain, 2)
    torch.testing.assert_close(*both, atol=1e-5, rtol=1e-5)
    slope = torch.randn_like(both[1])
    gradients = [torch.autograd.grad(pooled, (kernel, bias), slope) for pooled in both]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)

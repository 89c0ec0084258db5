import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from tradewind.feedback.first_block import first_block
from tradewind.feedback.later_block import later_block

CHANNELS = st.integers(1, 37)


@pytest.mark.parametrize("block", [first_block, later_block])
@given(st.integers(2, 11), st.integers(2, 21), CHANNELS, CHANNELS, st.booleans())
def test_values_and_gradients_equal_plain_torch_on_any_grid(
    block, height, width, inputs, outputs, gaps
):
    torch.manual_seed(0)
    maps = torch.randn(3, 1 if block is first_block else inputs, height, width)
    if gaps:  # a constant region makes ties, which go to the first cell
        maps[:, :, : height // 2] = 0
    kernel, bias = torch.randn(outputs, maps.shape[1], 3, 3), torch.randn(outputs)
    learnt = [t.requires_grad_() for t in (kernel, bias, maps)[: 2 if block is first_block else 3]]
    plain = functional.max_pool2d(functional.conv2d(maps, kernel, bias, padding=1), 2)
    both = block(maps, kernel, bias), plain
    torch.testing.assert_close(*both, atol=1e-5, rtol=1e-5)
    d_pooled = torch.randn_like(plain)
    gradients = [torch.autograd.grad(pooled, learnt, d_pooled) for pooled in both]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)

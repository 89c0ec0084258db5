import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from tradewind.feedback.first_block import first_block
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.training import pre_train, untrained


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


@pytest.mark.parametrize(
    "shape", [{"filters": (4, 6)}, {"filters": (3, 4, 5), "dense": (6,), "activation": "relu"}]
)
def test_training_with_the_kernel_gives_the_networks_of_training_without(shape):
    x = np.random.default_rng(0).normal(size=(90, 9, 18)).astype("float32")
    y, role = x[:, :3].mean(axis=(1, 2)), np.arange(90) // 70
    samples = {"maps": (("year", "lat", "lon"), x), "response": ("year", y), "role": ("year", role)}
    settings = NetworkSettings(seeds=2, learning_rate=1e-3, max_epochs=4, **shape)
    start = untrained(settings, x.shape[1:])
    plain = start.fit(x[:70], y[:70], x[70:], y[70:], settings, device="cpu", start=start)
    fused = pre_train([xr.Dataset(samples)], settings, device="cpu")
    assert abs(plain.predict(x) - start.predict(x)).max() > 1e-3
    np.testing.assert_allclose(fused.predict(x), plain.predict(x), atol=1e-5)

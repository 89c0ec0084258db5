"""The network that maps a temperature anomaly to the global radiative response."""

from functools import cached_property, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tradewind.errors import TradewindError
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.checkpoint import Checkpoint
from tradewind.learning.devices import choose_device, concurrently
from tradewind.learning.kernels import kernels_enabled
from tradewind.learning.layout import Layout, Shape, convolutional_layout
from tradewind.learning.loop import Progress, train
from tradewind.learning.samples import Samples
from tradewind.learning.state import TrainingState
from tradewind.learning.trained import TrainedEnsemble
from tradewind.learning.workers import kernel_session, parallel_map


class ResponseNetwork:
    """Blocks of 3x3 convolution, 2x2 max pooling and activation, then dense layers.

    Van Loon et al. activate before pooling. ELU and ReLU are both monotonic, so pooling first gives
    the same function with a quarter of the activations to compute.

    Parameters
    ----------
    settings
        Supplies the widths of the layers and the activation.
    grid
        The (lat, lon) size of an input map.
    """

    statistics = Layout({})
    evaluation_batch = 32
    settling_steps = 0

    def __init__(self, settings: NetworkSettings, grid: Shape) -> None:
        self.grid = grid
        self.weights = convolutional_layout(grid, settings.filters, settings.dense)
        self._settings = settings
        # The trunk has three layers for each block, and ends with the flattening.
        layers, flattened = self._layers(), 3 * len(settings.filters) + 1
        self._trunk, self._head = layers[:flattened], layers[flattened:]

    def _layers(self) -> nn.Sequential:
        """Return the layers on torch's `meta` device, where their weights take no memory."""
        activation = {"elu": nn.ELU, "relu": nn.ReLU}[self._settings.activation]
        layers = nn.Sequential()
        for block in range(len(self._settings.filters)):
            *_, inputs, outputs = self.weights.shapes[f"conv{block}.kernel"]
            layers.add_module(
                f"conv{block}", nn.Conv2d(inputs, outputs, 3, padding=1, device="meta")
            )
            layers.add_module(f"pool{block}", nn.MaxPool2d(2))
            layers.add_module(f"conv_activation{block}", activation())
        layers.add_module("flatten", nn.Flatten())
        for layer in range(len(self._settings.dense) + 1):
            inputs, outputs = self.weights.shapes[f"dense{layer}.kernel"]
            layers.add_module(f"dense{layer}", nn.Linear(inputs, outputs, device="meta"))
            # Neither the last hidden layer nor the output has an activation.
            if layer < len(self._settings.dense) - 1:
                layers.add_module(f"dense_activation{layer}", activation())
        return layers

    def _parameters(self, row: Tensor) -> dict[str, Tensor]:
        """Return one learner's weights under torch's names and in torch's shapes."""
        parameters = {}
        memory_format = torch.contiguous_format if row.is_cuda else torch.channels_last
        for name, part in self.weights.split(row).items():
            if part.ndim == 4:
                part = part.permute(3, 2, 0, 1).clone(memory_format=memory_format)
            parameters[name.replace("kernel", "weight")] = part.T if part.ndim == 2 else part
        return parameters

    def module(self, row: Tensor) -> nn.Sequential:
        """Return one learner as a plain torch module from (n, 1, lat, lon) to (n, 1).

        Parameters
        ----------
        row
            The learner's weights, which are copied.
        """
        layers = self._layers()
        copies = {
            name: part.clone(memory_format=torch.contiguous_format)
            for name, part in self._parameters(row).items()
        }
        layers.load_state_dict(copies, assign=True)
        return layers.eval()

    def __call__(
        self, weights: Tensor, statistics: Tensor, maps: Tensor, rows: Tensor, *, training: bool
    ) -> Tensor:
        """See `tradewind.learning.network.Network`."""
        batches = rows.expand(len(weights), -1)
        if maps.is_cuda or not kernels_enabled():
            learners = zip(weights, batches, strict=True)
            work = [partial(self._plain, row, maps, batch) for row, batch in learners]
            outputs = concurrently(work, maps.device)
        else:
            outputs = self._with_kernels(weights, maps, batches)
        return torch.stack(outputs)[..., 0]

    def _plain(self, row: Tensor, maps: Tensor, batch: Tensor) -> Tensor:
        """Return one learner's output (batch, 1) by plain torch, which a GPU always runs."""
        parameters = self._parameters(row)
        return _call(self._head, parameters, _call(self._trunk, parameters, maps[batch, None]))

    def _with_kernels(self, weights: Tensor, maps: Tensor, batches: Tensor) -> list[Tensor]:
        """Return each learner's output (batch, 1), with the trunk shared among the CPU's cores."""
        learners = [self._parameters(row) for row in weights]
        # The activations of eight maps fit in cache; those of a whole batch do not.
        tasks = [
            [maps[chunk, None], *(parameters[name] for name, _ in self._trunk.named_parameters())]
            for parameters, batch in zip(learners, batches, strict=True)
            for chunk in batch.split(8)
        ]
        features, chunks = parallel_map(self._features, tasks), len(tasks) // len(learners)
        return [
            _call(self._head, parameters, torch.cat(features[n * chunks : (n + 1) * chunks]))
            for n, parameters in enumerate(learners)
        ]

    def _features(self, values: Tensor, *parameters: Tensor) -> Tensor:
        """Compute what `_trunk` does with the CPU kernels, from each block's kernel and bias."""
        # Imported here, so that plain torch never loads Numba.
        from tradewind.feedback.first_block import first_block
        from tradewind.feedback.later_block import later_block

        # In place, ELU's gradient comes from its output and needs no second exponential.
        activate = {"elu": functional.elu_, "relu": functional.relu_}[self._settings.activation]
        values = first_block(values, *parameters[:2])
        for kernel, bias in zip(parameters[2::2], parameters[3::2], strict=True):
            values = later_block(activate(values), kernel, bias)
        return activate(values).flatten(1)


def _call(layers: nn.Module, parameters: dict[str, Tensor], inputs: Tensor) -> Tensor:
    """Apply layers with the given weights in place of their own."""
    own = {name: parameters[name] for name, _ in layers.named_parameters()}
    return torch.func.functional_call(layers, own, inputs)


class ResponseEnsemble(TrainedEnsemble[NetworkSettings]):
    """Networks that differ only by their random seed. Create one with `fit` or `from_bytes`."""

    kind = "radiative-response/1"
    settings_type = NetworkSettings

    @property
    def network(self) -> ResponseNetwork:
        """The function that the weights belong to."""
        return ResponseNetwork(self.settings, self.grid)

    @cached_property
    def networks(self) -> list[nn.Sequential]:
        """Each seed as a plain torch module on the CPU, from (n, 1, lat, lon) to (n, 1).

        The modules use none of our kernels, and `shap.DeepExplainer` accepts them.
        """
        return [self.network.module(row) for row in self.weights]

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        x_val: np.ndarray,
        y_val: np.ndarray,
        settings: NetworkSettings,
        *,
        device: str = "auto",
        checkpoint: Checkpoint | None = None,
        progress: Progress | None = None,
        start: "ResponseEnsemble | None" = None,
    ) -> Self:
        """Train an ensemble, and keep each seed's weights of lowest validation error.

        Parameters
        ----------
        x
            The training maps of temperature anomaly, as (sample, lat, lon), in K.
        y
            Their global radiative responses, as (sample,), in W m-2.
        x_val, y_val
            The validation maps and responses, which decide when each seed stops.
        settings
            The architecture and the training settings.
        device
            `cpu`, `cuda`, or `auto`, which selects a GPU if there is one.
        checkpoint
            Where to save the training at intervals, and to resume it from.
        progress
            Called with the number of epochs done and the maximum number.
        start
            An ensemble to fine-tune: all layers are trained, with a fresh optimiser, and `start`
            itself is left unchanged. By default the weights start at random.

        Raises
        ------
        TradewindError
            If the samples are unusable, the device is unavailable, a seed diverges, or `settings`
            describe another architecture than that of `start`.
        """
        torch_device = choose_device(device)
        training = Samples.checked(x, y, start.grid if start else None, "training")
        validation = Samples.checked(x_val, y_val, training.grid, "validation")
        network = ResponseNetwork(settings, training.grid)
        for name in ("seeds", "filters", "dense", "activation"):
            if start and getattr(start.settings, name) != getattr(settings, name):
                raise TradewindError(
                    f"Fine-tuning cannot change {name} from {getattr(start.settings, name)} to "
                    f"{getattr(settings, name)}. Use the setting of the pre-trained networks."
                )
        weights = start.weights if start else network.weights.initial(settings.seeds, settings.seed)
        with kernel_session():
            state = train(
                network,
                TrainingState.start(weights, torch.empty(settings.seeds, 0)),
                training,
                validation,
                settings,
                device=torch_device,
                checkpoint=checkpoint,
                progress=progress,
            )
        return cls.best_of(state, settings, training.grid)

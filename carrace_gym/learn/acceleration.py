"""Making torch quick on small networks. The saved model stays an ordinary one."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.autograd.function import FunctionCtx

from carrace_gym.jit.compile import kernel
from carrace_gym.jit.maths import tanh


@kernel
def _fill_with_tanh(values: NDArray[np.float32], results: NDArray[np.float32]) -> None:
    for index in range(len(values)):
        results[index] = tanh(values[index])


class _TanhFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: FunctionCtx, values: torch.Tensor) -> torch.Tensor:
        results = torch.empty(values.shape)
        _fill_with_tanh(values.detach().numpy().ravel(), results.numpy().ravel())
        context.save_for_backward(results)
        return results

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return torch.ops.aten.tanh_backward(*gradients, *context.saved_tensors)


class QuickTanh(torch.nn.Module):
    """The tanh of the compiled agents. torch's own took a fifth of the training time."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        results: torch.Tensor = _TanhFunction.apply(values)  # type: ignore[no-untyped-call]
        return results


def use_quick_tanh(network: torch.nn.Module) -> None:
    for layers in network.modules():
        if isinstance(layers, torch.nn.Sequential):
            for index, layer in enumerate(layers):
                if isinstance(layer, torch.nn.Tanh):
                    layers[index] = QuickTanh()


@contextlib.contextmanager
def torch_set_for_small_networks(threads: int) -> Iterator[None]:
    """oneDNN takes seconds to start, and is slower than plain BLAS on matrices of this size."""
    usual_threads = torch.get_num_threads()
    used_onednn = torch.backends.mkldnn.enabled
    torch.set_num_threads(threads)
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.set_num_threads(usual_threads)
        torch.backends.mkldnn.enabled = used_onednn

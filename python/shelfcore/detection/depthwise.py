"""A depthwise convolution with a backward pass that avoids PyTorch's slow CPU kernels."""

from typing import Any

import torch
from torch import Tensor, nn

from shelfcore import _core

_SAME_BITS = {torch.float32: torch.float32, torch.bfloat16: torch.uint16}


class DepthwiseConv(nn.Conv2d):
    @classmethod
    def adopt(cls, network: nn.Module) -> None:
        """Take over the layers that PyTorch is slow at. Their weights and names stay."""
        for layer in network.modules():
            if type(layer) is nn.Conv2d and layer.groups > 1 and layer.bias is None:
                kernel, stride = layer.kernel_size[0], layer.stride[0]
                if (kernel > 3 or stride > 1) and layer.padding == (kernel // 2,) * 2:
                    layer.__class__ = cls

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and input.dtype in _SAME_BITS):
            return super().forward(input)
        output: Tensor = _Convolve.apply(input, self.weight, self.stride[0])
        return output


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        weight = weight.to(features.dtype)
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        return _convolve(features, weight, stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, weight), (gradient,) = ctx.saved_tensors, gradients
        kernel, stride, spread = weight.shape[-1], ctx.stride, gradient
        if stride > 1:  # a plain convolution over the zeros between is still the faster way
            spread = torch.zeros_like(features)
            spread[..., ::stride, ::stride] = gradient
        of_features = _convolve(spread, weight.flip(2, 3), 1)
        inputs, outputs = (
            tensor.detach().permute(0, 2, 3, 1).view(_SAME_BITS[tensor.dtype]).numpy()
            for tensor in (features, gradient)
        )
        sums = _core.depthwise_weight_gradient(
            (inputs, outputs), kernel, stride, torch.get_num_threads()
        )
        return of_features, torch.from_numpy(sums).view(1, kernel, kernel, -1).movedim(3, 0), None


def _convolve(features: Tensor, weight: Tensor, stride: int) -> Tensor:
    return nn.functional.conv2d(
        features, weight, None, stride, weight.shape[-1] // 2, 1, len(weight)
    )

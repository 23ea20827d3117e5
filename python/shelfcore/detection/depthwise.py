"""A depthwise convolution whose weight gradient, on a CPU, comes from the Rust kernel."""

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
        ctx.layout = {"stride": stride, "padding": weight.shape[-1] // 2, "groups": len(weight)}
        return nn.functional.conv2d(features, weight, **ctx.layout)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, weight), (gradient,) = ctx.saved_tensors, gradients
        kernel, (stride, padding, groups) = weight.shape[-1], ctx.layout.values()
        # nn.grad.conv2d_input would lose the channels-last layout.
        of_features = torch.ops.aten.convolution_backward(
            *(gradient, features, weight, None, [stride] * 2, [padding] * 2, [1, 1]),
            *(False, [0, 0], groups, [True, False, False]),
        )[0]
        inputs, outputs = (
            tensor.detach().permute(0, 2, 3, 1).view(_SAME_BITS[tensor.dtype]).numpy()
            for tensor in (features, gradient)
        )
        sums = _core.depthwise_weight_gradient(
            (inputs, outputs), kernel, stride, torch.get_num_threads()
        )
        return of_features, torch.from_numpy(sums).view(1, kernel, kernel, -1).movedim(3, 0), None

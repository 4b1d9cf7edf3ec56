"""A model in which a NaN can be planted anywhere, by changing a tensor, and so in a CUDA graph too."""

import math

import torch
from torch import nn

WIDTH = 64


class Spoil(torch.autograd.Function):
    """Adds one number to an element on the way forward, and another to an element of the gradient."""

    @staticmethod
    def forward(context, x, plants):
        context.save_for_backward(plants)
        return x + spot(x, plants[0])

    @staticmethod
    def backward(context, gradient):
        return gradient + spot(gradient, context.saved_tensors[0][1]), None


def spot(x, number):
    return torch.where(torch.arange(x.numel(), device=x.device).view(x.shape) == 77, number, 0).to(x.dtype)


def spoilable(kind):
    class Spoilable(kind):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.register_buffer("plants", torch.zeros(2))

        def forward(self, x):
            return Spoil.apply(super().forward(x), self.plants)

    return Spoilable


Linear, LayerNorm, GELU = map(spoilable, (nn.Linear, nn.LayerNorm, nn.GELU))


class Block(nn.Module):
    """Two of its layers share an input, and so does its residual connection."""

    def __init__(self):
        super().__init__()
        self.norm, self.act = LayerNorm(WIDTH), GELU()
        self.gate, self.up, self.down = Linear(WIDTH, 4 * WIDTH), Linear(WIDTH, 4 * WIDTH), Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        normed = self.norm(x)
        return x + self.down(self.act(self.gate(normed)) * self.up(normed))


class Model(nn.Module):
    def __init__(self, blocks=3):
        super().__init__()
        self.first = Linear(WIDTH, WIDTH)
        self.layers = nn.ModuleList(Block() for _ in range(blocks))

    def forward(self, x):
        x = self.first(x)
        for layer in self.layers:
            x = layer(x)
        return x

    def spoilable(self):
        return [name for name, module in self.named_modules() if hasattr(module, "plants")]

    def plant(self, name, is_backward, value=math.nan):
        self.get_submodule(name).plants[int(is_backward)].fill_(value)

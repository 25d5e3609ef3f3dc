"""What the kernels beside this file stand for, where that is no single operator."""

import torch


def softmax(x):
    return torch.softmax(x, -1)


def log(x):
    return x.log()


def norm(x):
    return x * x.square().mean(-1, keepdim=True).add(1e-6).rsqrt()


def accumulate(x, y):
    x.detach().add_(y.detach())


class MovingAverage(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.average = 0

    def forward(self, x):
        self.average = self.average / 2 + x.detach() / 2
        return self.average

"""Triton's kernels print tensors and store them. What they stored is saved in stored.npz, by label."""

import numpy as np
import torch
import triton
import triton.language as tl
from with_torch import product


@triton.jit
def accumulate(source, target, steps):
    at = tl.arange(0, 32)[:, None] * 16 + tl.arange(0, 16)[None, :]
    total = tl.zeros((32, 16), tl.float32)
    for step in range(steps):
        total += tl.load(source + step * 512 + at)
        tl.device_print("total", total)
        tl.store(target + step * 512 + at, total)


@triton.jit
def triple(source, target):
    at = tl.arange(0, 16)
    values = tl.load(source + at) * 3
    tl.device_print("short", values)
    tl.store(target + at, values)


@triton.jit
def negate(source, target):
    at = tl.arange(0, 256)
    values = -tl.load(source + at)
    tl.device_print("again", values)
    tl.store(target + at, values)


@triton.jit
def show(source, target):
    at = tl.arange(0, 128)
    values = tl.load(source + at)
    tl.device_print("several", values, at - 64, tl.load(source + 5))
    tl.store(target + at, values)


def main():
    torch.manual_seed(0)
    stored = {
        "tile": torch.empty(256, 128, device="cuda"),
        "total": torch.empty(5, 32, 16, device="cuda"),
        "short": torch.empty(16, dtype=torch.int64, device="cuda"),
        "again": torch.empty(2, 256, device="cuda"),
        "several": torch.empty(128, dtype=torch.float16, device="cuda"),
    }
    product[(2,)](torch.randn(256, 512).half().cuda(), torch.randn(512, 128).half().cuda(), stored["tile"], 512)
    accumulate[(1,)](torch.randn(5, 32, 16).cuda(), stored["total"], 5)
    triple[(1,)](torch.randint(-(2**60), 2**60, (16,)).cuda(), stored["short"])
    for row in stored["again"]:
        negate[(1,)](torch.randn(256).cuda(), row)
    show[(1,)](torch.randn(128).half().cuda(), stored["several"])
    np.savez("stored.npz", **{label: tensor.cpu().numpy() for label, tensor in stored.items()})


if __name__ == "__main__":
    main()

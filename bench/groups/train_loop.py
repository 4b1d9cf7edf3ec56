#!/usr/bin/env python3
"""Trains a small transformer on random tokens. It prints nothing, and has nothing of perdix in it.

It reports its first step on a socket, as a line of JSON. Each request there is then a number of steps to time.
remote.hpp has the other side.
"""

from __future__ import annotations

import json
import math
import os
import socket
import sys
import time
from collections.abc import Callable

VOCABULARY = 16384
WIDTH = 768
HEADS = 12
LAYERS = 6
BATCH = 32
LENGTH = 512


class Stretches:
    """Cuts the time since it was made into stretches, which are the same in each run. Every import ends one."""

    def __init__(self) -> None:
        self.began = self.last = time.monotonic()
        self.seconds: dict[str, float] = {}
        sys.meta_path.insert(0, self)

    def end(self, name: str) -> None:
        began, self.last = self.last, time.monotonic()
        self.seconds[name] = self.seconds.get(name, 0) + self.last - began

    def find_spec(self, name: str, _path: object, _target: object = None, /) -> None:
        self.end("import " + name)


def make_trainer(device: str, stretches: Stretches) -> Callable[[int], None]:
    """Returns a function that runs some steps and waits for them."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    with torch.device(device):
        words = nn.Embedding(VOCABULARY, WIDTH)
        places = nn.Embedding(LENGTH, WIDTH)
        layers = [
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, activation="gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        ]
        head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False))
        positions = torch.arange(LENGTH)
    mask = nn.Transformer.generate_square_subsequent_mask(LENGTH, device=device)
    optimizer = torch.optim.AdamW(nn.ModuleList([words, places, *layers, head]).parameters(), lr=1e-4)

    def train(steps: int) -> None:
        for _ in range(steps):
            tokens = torch.randint(VOCABULARY, (BATCH, LENGTH + 1), device=device)
            with torch.autocast(device, dtype=torch.bfloat16):
                hidden = words(tokens[:, :-1]) + places(positions)
                for number, layer in enumerate(layers):
                    stretches.end(f"before layer {number}")
                    hidden = layer(hidden, src_mask=mask, is_causal=True)
                loss = nn.functional.cross_entropy(head(hidden).flatten(0, 1), tokens[:, 1:].flatten())
            stretches.end("loss")
            loss.backward()
            stretches.end("backward")
            optimizer.step()
            optimizer.zero_grad()
        # `item` waits for the optimizer's kernels too, which are on the same CUDA stream.
        if not math.isfinite(loss.item()):
            sys.exit(f"train_loop.py: the loss is {loss.item()}")

    return train


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: train_loop.py SOCKET")
    stretches = Stretches()
    import torch

    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])

        def answer(**fields: object) -> None:
            connection.sendall(json.dumps(fields).encode() + b"\n")

        if not torch.cuda.is_available():
            answer(has_gpu=False)
            connection.recv(1)  # The other side closes first.
            return
        train = make_trainer("cuda", stretches)
        train(1)
        stretches.end("step")
        free, total = torch.cuda.mem_get_info()
        times = {"began": stretches.began, "stepped": stretches.last, "stretches": stretches.seconds}
        answer(has_gpu=True, pid=os.getpid(), gpu_memory=total - free, **times)

        with connection.makefile() as requests:
            for steps in map(int, requests):
                train(1)  # Not timed: another process has had the GPU.
                start = time.monotonic()
                train(steps)
                answer(step=(time.monotonic() - start) / steps)


if __name__ == "__main__":
    main()

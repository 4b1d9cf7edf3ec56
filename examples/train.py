#!/usr/bin/env python3
"""Trains a small transformer to write the text of Python's own manual, byte by byte, with perdix watching it."""

from __future__ import annotations

import argparse
import math
from pydoc_data.topics import topics

import torch
from torch import nn

import perdix

WIDTH, LENGTH, BATCH = 64, 32, 16


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.qkv(self.norm1(x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(nn.functional.gelu(self.up(self.norm2(x))))


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.bytes, self.places = nn.Embedding(256, WIDTH), nn.Parameter(torch.zeros(LENGTH, WIDTH))
        self.layers = nn.Sequential(Block(), Block())
        self.head = nn.Linear(WIDTH, 256)

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        return self.head(self.layers(self.bytes(text) + self.places))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=1e-3, help="the learning rate")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--plant", type=int, metavar="STEP", help="make one weight NaN at this step")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()

    torch.manual_seed(0)
    text = torch.tensor(list("".join(topics.values()).encode()), device=options.device)
    offsets = torch.arange(LENGTH + 1, device=options.device)
    model = Model().to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.lr)

    with perdix.open("train") as log, perdix.watch(model, log) as watch:
        for step in range(options.steps):
            if step == options.plant:
                model.layers[1].up.weight.data[5, 7].fill_(math.nan)
            batch = text[torch.randint(len(text) - LENGTH, (BATCH, 1), device=options.device) + offsets]
            logits = model(batch[:, :-1])
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
            optimizer.zero_grad()
            loss.backward()
            norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()

            log.metrics(step=step, loss=loss, grad_norm=norm)
            if step % 100 == 0:
                log.print("logits {}", perdix.stats(logits))
            watch.step()


if __name__ == "__main__":
    main()

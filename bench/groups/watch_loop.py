#!/usr/bin/env python3
"""Times GPT-2 with and without `perdix.watch`, beside hooks that synchronize and anomaly mode; and `perdix.stats`.

It prints {"training": {WAY: [...]}, "decode": {...}, "stats": {ARRAY: [...]}, "bandwidth": ...}. The first two are
seconds for a step in each trial, and the figures at one index were taken back to back. The others are bytes a second.
It fails unless each watch is silent while it is timed, and then names a planted NaN.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers

import perdix

Step = Callable[[], object]
Way = Callable[[], "contextlib.AbstractContextManager[Step]"]
PLANTED = "transformer.h.1"
TYPES = "float8_e4m3fn", "float8_e5m2", "bfloat16", "float16", "float32", "float64"


class Bench:
    def __init__(self, device: str, trials: int) -> None:
        self.device, self.trials = device, trials
        self.is_small = device == "cpu"
        self.wait = torch.cuda.synchronize if device == "cuda" else lambda: None
        self.log = perdix.open("watch-loop")
        config = transformers.GPT2Config(**({"n_layer": 2, "n_embd": 24} if self.is_small else {}))
        with torch.device(device):
            self.model = transformers.GPT2LMHeadModel(config).bfloat16()
        self.blocks = self.model.transformer.h
        everything = self.model.modules()
        self.leaves = [each for each in everything if not list(each.children()) and type(each) is not torch.nn.Dropout]

    def seconds(self, step: Step, count: int) -> float:
        step()
        self.wait()
        start = time.perf_counter()
        for _ in range(count):
            step()
        self.wait()
        return (time.perf_counter() - start) / count

    def in_turns(self, timers: dict[str, Callable[[], float]], trials: int) -> dict[str, list[float]]:
        """Each trial starts one way later, and the first is left out."""
        seconds: dict[str, list[float]] = {way: [] for way in timers}
        ways = list(timers)
        for trial in range(1 + trials):
            for way in ways[trial % len(ways) :] + ways[: trial % len(ways)]:
                seconds[way].append(timers[way]())
        return {way: each[1:] for way, each in seconds.items()}

    def expect_report(self, step: Step) -> None:
        def reports() -> list[str]:
            return [event.text for event in perdix.read("watch-loop") if event.level == "error"]

        self.wait()
        before = reports()
        bias = self.model.get_submodule(PLANTED).mlp.c_proj.bias.data
        kept = bias.clone()
        bias[0] = math.nan
        step()
        bias.copy_(kept)
        self.wait()
        new = reports()[len(before) :]
        if any(PLANTED not in text for text in before) or len(new) != 1 or f"output of {PLANTED}" not in new[0]:
            sys.exit(f"watch_loop.py: a NaN in {PLANTED} gave the reports {new}, after {before}")

    @contextlib.contextmanager
    def watching(self, **options: Any) -> Iterator[Step]:
        with perdix.watch(self.model, self.log, **options) as watch:
            yield watch.step

    @contextlib.contextmanager
    def synchronizing(self) -> Iterator[Step]:
        def check(_module: object, _inputs: object, output: Any) -> None:
            if not torch.isfinite(output).all():
                raise FloatingPointError

        with contextlib.ExitStack() as hooks:
            for leaf in self.leaves:
                hooks.enter_context(leaf.register_forward_hook(check))
            yield lambda: None

    @contextlib.contextmanager
    def in_anomaly_mode(self) -> Iterator[Step]:
        with torch.autograd.set_detect_anomaly(True):
            yield lambda: None

    def training(self) -> dict[str, list[float]]:
        self.model.train()
        optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)
        ids = torch.randint(50_000, (1, 4) if self.is_small else (16, 1024), device=self.device)

        def timer(way: Way, count: int) -> Callable[[], float]:
            def train(end_step: Step) -> None:
                self.model(ids, labels=ids).loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                end_step()

            def run() -> float:
                with way() as end_step:
                    return self.seconds(lambda: train(end_step), count)

            return run

        watches: dict[str, Way] = {
            "blocks": lambda: self.watching(modules=self.blocks),
            "leaves": lambda: self.watching(modules=self.leaves, backward=False),
            "everything": self.watching,
        }
        timers = {
            "nothing": timer(lambda: contextlib.nullcontext(lambda: None), 3),
            **{name: timer(way, 3) for name, way in watches.items()},
            "synchronizing": timer(self.synchronizing, 1),
            "anomaly": timer(self.in_anomaly_mode, 1),
        }
        seconds = self.in_turns(timers, self.trials)
        for way in watches.values():
            with way(), torch.no_grad():
                self.expect_report(lambda: self.model(ids))
        return seconds

    def decode(self) -> dict[str, list[float]]:
        """The blocks alone, for one token in each of four rows."""
        self.model.eval()
        start = torch.randn(4, 1, self.model.config.n_embd, device=self.device, dtype=torch.bfloat16)

        def captured(end_step: Step) -> Step:
            @torch.no_grad()  # type: ignore[untyped-decorator]
            def run() -> None:
                hidden = start
                for block in self.blocks:
                    hidden = block(hidden)
                    hidden = hidden[0] if isinstance(hidden, tuple) else hidden
                end_step()

            run()
            if self.device == "cpu":
                return run  # type: ignore[no-any-return]
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                run()
            return graph.replay  # type: ignore[no-any-return]

        plain = captured(lambda: None)
        with self.watching(modules=self.blocks) as end_step:
            watched = captured(end_step)
            count = 2 if self.is_small else 50
            timers = {"nothing": lambda: self.seconds(plain, count), "blocks": lambda: self.seconds(watched, count)}
            seconds = self.in_turns(timers, 4 * self.trials)
            self.expect_report(watched)
        return seconds

    def stats(self) -> dict[str, list[float]]:
        """Each call is a whole `print`."""
        size = 1 << (16 if self.is_small else 30)

        def filled(dtype: Any, count: int) -> Any:
            return torch.randn(count, device=self.device, dtype=torch.bfloat16).to(dtype)

        def rates(array: Any) -> list[float]:
            seconds = (self.seconds(lambda: self.log.print(perdix.stats(array)), 20) for _ in range(self.trials))
            return [array.numel() * array.element_size() / each for each in seconds]

        types = {name: getattr(torch, name) for name in TYPES}
        found = {name: rates(filled(dtype, size // dtype.itemsize)) for name, dtype in types.items()}
        matrix = filled(torch.bfloat16, size // 2).view(-1, 4096)
        found["transposed"] = rates(matrix.T)
        found["sliced"] = rates(matrix[:, 3:-2])
        return found


def memory_bandwidth() -> float:
    """As the card's data sheet has it: two transfers in each cycle of its memory's clock."""
    driver = ctypes.CDLL("libcuda.so.1")
    kilohertz, bits = ctypes.c_int(), ctypes.c_int()
    for value, attribute in (kilohertz, 36), (bits, 37):
        if driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, torch.cuda.current_device()) != 0:
            sys.exit("watch_loop.py: the driver does not tell the speed of the card's memory")
    return 2e3 * kilohertz.value * bits.value / 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda", choices=["cpu", "cuda"], help="on the CPU everything is small")
    parser.add_argument("--trials", type=int, default=12)
    options = parser.parse_args()
    torch.manual_seed(0)
    transformers.logging.set_verbosity_error()
    bench = Bench(options.device, options.trials)
    with bench.log:
        figures: dict[str, object] = {"training": bench.training(), "decode": bench.decode(), "stats": bench.stats()}
    print(json.dumps({**figures, "bandwidth": None if bench.is_small else memory_bandwidth()}))


if __name__ == "__main__":
    main()

"""The logger for both of Lightning's packages, which have the same `Logger` as two classes."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from .._stream import Stream
from ._destination import Destination


class LoggerMethods:
    def __init__(self, stream: Stream | str = "train", save_dir: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        self._destination = Destination(stream)
        self._save_dir = None if save_dir is None else os.fspath(save_dir)
        self._held_lines: list[str] = []
        self._last_place: object = None

    # Lightning makes the checkpoints' folder of these three. Empty ones leave it where it is with no logger.

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    @property
    def save_dir(self) -> str | None:
        return self._save_dir

    @property
    def experiment(self) -> Stream:
        """This rank's stream, for lines of your own. The Trainer asks for it once the rank is known."""
        stream = self._destination.stream()
        self._write_held_lines()
        return stream

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        self._write_held_lines()
        # Lightning adds the epoch to each call. Said twice, it would split a step's row in a table.
        place = step, metrics.get("epoch")
        if isinstance(place[1], int):
            if place == self._last_place:
                metrics = {name: value for name, value in metrics.items() if name != "epoch"}
            self._last_place = place
        self._destination.write(metrics, step)

    def log_hyperparams(self, params: Mapping[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        """As text, since they are no series, and an infinite limit is no fault."""
        named = vars(params) if isinstance(params, Namespace) else params
        if named:
            self._held_lines.append(" ".join(["hyperparameters:", *(f"{key}={value}" for key, value in named.items())]))
        # A stream that was opened before `fit` would not be named for its rank.
        if self._destination.is_open:
            self._write_held_lines()

    def finalize(self, status: str) -> None:
        """Lightning calls it after each of `fit`, `validate` and `test`, so only a failure ends the stream."""
        self._write_held_lines()
        if status == "failed":
            self._destination.fail(sys.exc_info()[1])

    def close(self, reason: str | BaseException | None = None) -> None:
        """Ends the stream, unless it was given one. What is logged later starts the next run."""
        self._write_held_lines()
        self._destination.close(reason)

    def _write_held_lines(self) -> None:
        while self._held_lines:
            self._destination.stream().print(self._held_lines.pop(0))

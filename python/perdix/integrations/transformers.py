"""A callback for the Hugging Face `Trainer`."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

from transformers import Trainer, TrainerCallback

from .. import _watch
from .._stream import Stream
from ._destination import Destination

__all__ = ["PerdixCallback"]


@functools.cache
def _wrap_train() -> None:
    """The Trainer tells its callbacks nothing of an exception. One with no PerdixCallback is left as it was."""
    train = Trainer.train

    @functools.wraps(train)
    def wrapped(self: Any, *arguments: Any, **options: Any) -> Any:
        callbacks = [each for each in self.callback_handler.callbacks if isinstance(each, PerdixCallback)]
        for callback in callbacks:
            callback._trainer = self
        try:
            return train(self, *arguments, **options)
        except BaseException as error:
            for callback in callbacks:
                callback._on_exception(error)
            raise
        finally:
            for callback in callbacks:
                callback._trainer = None

    Trainer.train = wrapped


class PerdixCallback(TrainerCallback):  # type: ignore[misc]
    """Writes what the Trainer logs as metrics, with the global step. Each rank writes its own stream.

    Given a name, it opens that stream, and fails it if `train` raises. Otherwise the stream stays open for `evaluate`
    and `predict`, until `close` or the exit. It turns `logging_nan_inf_filter` off, which would hide a NaN loss.

    With `watch`, which is True or the options for `perdix.watch`, it watches the model while it trains.
    """

    def __init__(self, stream: Stream | str = "train", *, watch: bool | Mapping[str, Any] = False) -> None:
        self._watch_options = dict(watch) if isinstance(watch, Mapping) else {} if watch else None
        self._watch: _watch.Watch | None = None
        self._watched_step = 0
        self._destination = Destination(stream)
        self._trainer: Any = None  # While it trains.
        self._step = 0  # The last that was written.
        _wrap_train()

    @property
    def stream(self) -> Stream:
        """For lines of your own."""
        return self._destination.stream()

    def close(self, reason: str | BaseException | None = None) -> None:
        """Ends the stream, unless it was given one. What is logged later starts the next run."""
        self._stop_watching()
        self._destination.close(reason)
        self._step = 0

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        args.logging_nan_inf_filter = False
        self._stop_watching()  # `auto_find_batch_size` begins again with no end.
        if state.global_step < self._step:
            self.close()  # The steps start again, as in each trial of a search.
        stream = self._destination.stream()
        if self._watch_options is not None:
            self._watched_step = state.global_step + 1  # The Trainer logs a step once it has counted it.
            self._watch = _watch.watch(model, stream, **self._watch_options, step=self._watched_step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Not at a step's end, so that the evaluation after it has its number, as in the logs.
        if self._watch is not None and self._watched_step != state.global_step + 1:
            self._watched_step = state.global_step + 1
            self._watch.step(self._watched_step)

    def on_prediction_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        args.logging_nan_inf_filter = False  # It applies to an evaluation's loss too.

    def on_log(self, args: Any, state: Any, control: Any, logs: Mapping[str, Any] | None = None, **_: Any) -> None:
        self._write(logs or {}, state)
        loss = (logs or {}).get("loss")
        # The Trainer empties its sum of losses by subtracting it from itself, so one NaN would stay for ever.
        if isinstance(loss, float) and not math.isfinite(loss) and hasattr(self._trainer, "_tr_loss"):
            self._trainer._tr_loss.zero_()

    def on_predict(self, args: Any, state: Any, control: Any, metrics: Mapping[str, Any], **_: Any) -> None:
        self._write(metrics, state)  # Unlike an evaluation's, these are never logged.

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._stop_watching()
        self._trainer = None

    def _stop_watching(self) -> None:
        if self._watch is not None:
            self._watch.close()
            self._watch = None

    def _on_exception(self, error: BaseException) -> None:
        self._stop_watching()
        # A search ends a trial in the ordinary way before it raises to prune it.
        if self._trainer is not None:
            self._destination.fail(error)
            self._step = 0

    def _write(self, logs: Mapping[str, Any], state: Any) -> None:
        self._step = state.global_step
        self._destination.write(logs, self._step)

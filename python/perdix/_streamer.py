from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from ._stream import Stream
from ._tokens import TokenBatch, checked_decoding
from ._vocabulary import Vocabulary


def _caller_of_put() -> str | None:
    """Its name, if it is one of transformers' functions for generating. A wrapper's `put` is passed over."""
    frame = inspect.currentframe()
    while frame and (frame.f_globals is globals() or frame.f_code.co_name == "put"):
        frame = frame.f_back
    if frame and frame.f_globals.get("__name__") == "transformers.generation.utils":
        return frame.f_code.co_name
    return None


class Streamer:
    """For `model.generate(..., streamer=...)`: streams one sequence as `name`, and several as `name/0`, `name/1`...

    Each `generate` makes new runs of those streams. With `show_prompt`, each starts with its prompt and a line end,
    as a record with the role `user`. The other keywords are those of `TokenBatch.assign` and `open`.
    """

    __module__ = "perdix"

    def __init__(
        self,
        name: str,
        tokenizer: object,
        *,
        show_prompt: bool = False,
        end_tokens: int | Iterable[int] | None = None,
        stop: str | Iterable[str] | None = None,
        skip_special: bool = True,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"Streamer takes a name and then a tokenizer, not a {type(name).__name__} first")
        if show_prompt and not hasattr(tokenizer, "decode"):
            raise TypeError("show_prompt needs a tokenizer that can decode, not a path or a Vocabulary")
        self._name = name
        self._tokenizer: Any = tokenizer
        self._vocabulary = Vocabulary(tokenizer)
        self._show_prompt = show_prompt
        self._end_tokens = tuple(end_tokens) if isinstance(end_tokens, Iterable) else end_tokens
        self._stop = stop if isinstance(stop, str) else tuple(stop or ())
        # Now, since `generate` would find a mistake only after a stream has opened.
        checked_decoding(() if self._end_tokens is None else self._end_tokens, self._stop, skip_special)
        self._skip_special = skip_special
        self._labels = labels
        self._batch: TokenBatch | None = None
        self._prompts: list[list[int]] = []
        self._goes_by_steps = False

    def put(self, value: Any) -> None:
        """`generate` gives the prompts first, then (rows) at each step, or (1, n) in assisted decoding."""
        is_step = len(value.shape) == 1
        if not is_step and self._batch is not None and self._is_new_prompt(value):
            self._close("generate raised an exception")  # Or it would have called `end`.
        if self._batch is None:
            self._begin([value.tolist()] if is_step else value.tolist())
        else:
            self._goes_by_steps = is_step
            self._batch.emit(value)

    def _is_new_prompt(self, value: Any) -> bool:
        if self._goes_by_steps or len(value) != 1 or len(self._prompts) != 1:
            return True
        # One prompt has the shape of assisted decoding's tokens, and only its source can tell them apart for sure.
        caller = _caller_of_put()
        return caller == "generate" or (caller != "_assisted_decoding" and value.tolist() == self._prompts)

    def _begin(self, prompts: list[list[int]]) -> None:
        self._prompts = prompts
        rows = len(prompts)
        batch = TokenBatch(self._vocabulary, rows)
        for row in range(rows):
            with Stream(self._name if rows == 1 else f"{self._name}/{row}", labels=self._labels) as stream:
                if self._show_prompt and (text := self._prompt_text(prompts[row])):
                    stream.print("{}", text, role="user", end="" if text.endswith("\n") else "\n")
                batch.assign(row, stream, end_tokens=self._end_tokens, stop=self._stop, skip_special=self._skip_special)
        self._batch = batch

    def _prompt_text(self, tokens: list[int]) -> str:
        """An encoder-decoder model gives only its decoder's first token, which is padding or special too."""
        padding = getattr(self._tokenizer, "pad_token_id", None)
        first = next((place for place, token in enumerate(tokens) if token != padding), len(tokens))
        if hasattr(self._tokenizer, "special_tokens_set"):  # tiktoken has no such keyword.
            return str(self._tokenizer.decode(tokens))
        return str(self._tokenizer.decode(tokens[first:], skip_special_tokens=self._skip_special))

    def end(self) -> None:
        """Ends the streams. `generate` calls it unless it raises; leaving a `with` then ends them as failed."""
        self._close(None)

    def _close(self, reason: str | BaseException | None) -> None:
        batch, self._batch, self._goes_by_steps = self._batch, None, False
        if batch is not None:
            batch.close(reason)

    def __enter__(self) -> Streamer:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._close(error)

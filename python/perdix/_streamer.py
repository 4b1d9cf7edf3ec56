from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ._stream import Stream
from ._tokens import TokenBatch
from ._vocabulary import Vocabulary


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
        self._skip_special = skip_special
        self._labels = labels
        self._batch: TokenBatch | None = None
        self._rows = 0
        self._goes_by_steps = False

    def put(self, value: Any) -> None:
        """`generate` gives the prompts first, then (rows) at each step, or (1, n) in assisted decoding."""
        is_step = len(value.shape) == 1
        # New prompts: the last generate raised, and never called `end`.
        if not is_step and (self._goes_by_steps or len(value) != self._rows):
            self.end()
        if self._batch is None:
            self._begin(value[None] if is_step else value)
        else:
            self._goes_by_steps = is_step
            self._batch.emit(value)

    def _begin(self, prompts: Any) -> None:
        rows = self._rows = len(prompts)
        batch = TokenBatch(self._vocabulary, rows)
        for row in range(rows):
            with Stream(self._name if rows == 1 else f"{self._name}/{row}", labels=self._labels) as stream:
                if self._show_prompt and (text := self._prompt_text(prompts[row].tolist())):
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
        """Ends the streams. `generate` calls it unless it raises; leaving a `with` calls it in any case."""
        batch, self._batch, self._goes_by_steps = self._batch, None, False
        if batch is not None:
            batch.close()

    def __enter__(self) -> Streamer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

"""Greedy decoding with GPT-2, in a step whose shapes and addresses never change, so that a CUDA graph can hold it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM


def load_model(name: str, device: str, random_weights: bool) -> Any:
    torch.manual_seed(0)
    if random_weights:
        # With the usual small weights, it would repeat one token for ever.
        model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name, initializer_range=0.3))
    else:
        model = AutoModelForCausalLM.from_pretrained(name)
    return model.to(device).eval().requires_grad_(False)


class DecodeLoop:
    """All rows start at position 0 and take their prompts a token a step, so none needs padding."""

    def __init__(self, model: Any, prompts: list[list[int]], new_tokens: int) -> None:
        self.model = model
        self.new_tokens = new_tokens
        length = max(map(len, prompts)) + new_tokens
        self.steps = length - 1
        config, device = model.config, model.device
        if config.model_type != "gpt2" or length > config.n_positions or not all(prompts):
            raise ValueError("this loop needs a GPT-2 model, and prompts that are not empty and fit its context")
        self.sequences = torch.tensor([prompt + [0] * (length - len(prompt)) for prompt in prompts], device=device)
        self.first_new = torch.tensor([[len(prompt)] for prompt in prompts], device=device)
        self.places = torch.arange(length, device=device)
        self.position = torch.zeros(1, dtype=torch.long, device=device)
        shape = (config.n_layer, 2, len(prompts), config.n_head, length, config.n_embd // config.n_head)
        self.cache = torch.zeros(shape, dtype=model.dtype, device=device)

    def rewind(self) -> None:
        self.position.zero_()

    def step(self) -> Any:
        """Each row's next token, of the shape (rows, 1). It is -1 for a row that is in its prompt, or has finished."""
        body = self.model.transformer
        hidden = body.wte(self.sequences.index_select(1, self.position)) + body.wpe(self.position)
        future = self.places > self.position
        for block, (keys, values) in zip(body.h, self.cache):
            hidden = hidden + self._attend(block.attn, block.ln_1(hidden), keys, values, future)
            hidden = hidden + block.mlp(block.ln_2(hidden))
        chosen = self.model.lm_head(body.ln_f(hidden)).argmax(-1)

        self.position.add_(1)
        in_prompt = self.position < self.first_new
        given = self.sequences.index_select(1, self.position)
        self.sequences.index_copy_(1, self.position, torch.where(in_prompt, given, chosen))
        return chosen.masked_fill(in_prompt | (self.position >= self.first_new + self.new_tokens), -1)

    def _attend(self, attention: Any, hidden: Any, keys: Any, values: Any, future: Any) -> Any:
        rows, heads, _, width = keys.shape
        query, key, value = attention.c_attn(hidden).view(rows, 3, heads, 1, width).unbind(1)
        keys.index_copy_(2, self.position, key)
        values.index_copy_(2, self.position, value)
        scores = (query @ keys.transpose(2, 3) * width**-0.5).masked_fill(future, float("-inf"))
        return attention.c_proj((scores.softmax(-1) @ values).reshape(rows, 1, heads * width))

    def prepare(self, emit: Callable[[Any], None] | None = None, pool: Any = None) -> Callable[[], Any]:
        """A function that takes a step, emits its tokens and returns them. On a GPU it replays a graph."""

        def step() -> Any:
            tokens = self.step()
            if emit:
                emit(tokens)
            return tokens

        if not self.position.is_cuda:
            return step

        # Libraries set themselves up at their first call, which may wait for the GPU. These tokens are all "none".
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            self.rewind()
            nothing = self.step().fill_(-1)
            if emit:
                emit(nothing)
            self.rewind()
        torch.cuda.synchronize()

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            tokens = step()

        def replay() -> Any:
            graph.replay()
            return tokens

        return replay

    def generated(self) -> list[list[int]]:
        """Each row's new tokens. This waits for the GPU."""
        rows = zip(self.sequences.tolist(), self.first_new.flatten().tolist())
        return [sequence[first : first + self.new_tokens] for sequence, first in rows]

#!/usr/bin/env python3
"""Streams a language model's replies to several prompts at once. Watch them with `perdix attach chat`.

On the CPU it uses `model.generate`. On a GPU it replays a captured decode step, and never waits for a token.
It prints each stream's name and what `tokenizer.decode` gives for it, as JSON: `perdix cat` gives the same.
"""

from __future__ import annotations

import argparse
import json
from typing import Any

import torch
from transformers import AutoTokenizer

import perdix
from gpt2_loop import DecodeLoop, load_model

PROMPTS = ["The grey partridge is a bird that", "Once upon a time", "To write a fast GPU kernel, you", "東京は"]


def with_generate(model: Any, tokenizer: Any, prompts: list[str], name: str, new_tokens: int) -> list[list[int]]:
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, padding_side="left").to(model.device)
    sequences = model.generate(
        **inputs,
        max_new_tokens=new_tokens,
        do_sample=True,
        pad_token_id=tokenizer.pad_token_id,
        streamer=perdix.Streamer(name, tokenizer),
    )
    return list(sequences[:, inputs["input_ids"].shape[1] :].tolist())


def with_loop(model: Any, tokenizer: Any, prompts: list[str], names: list[str], new_tokens: int) -> list[list[int]]:
    loop = DecodeLoop(model, tokenizer(prompts)["input_ids"], new_tokens)
    with perdix.TokenBatch(tokenizer, rows=len(prompts)) as batch:
        for row, name in enumerate(names):
            batch.assign(row, name)
        step = loop.prepare(batch.emit)
        for _ in range(loop.steps):
            step()
    return loop.generated()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompts", nargs="*", default=PROMPTS, metavar="PROMPT")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on the hub, or a folder")
    parser.add_argument("--random-weights", action="store_true", help="needs only the configuration and tokenizer")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", choices=["cpu", "cuda"])
    parser.add_argument("--loop", action="store_true", help="take the GPU's decode step on the CPU too")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add to each prompt")
    parser.add_argument("--name", default="chat")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = load_model(options.model, options.device, options.random_weights)
    rows = len(options.prompts)
    names = [options.name] if rows == 1 else [f"{options.name}/{row}" for row in range(rows)]
    if options.loop or options.device == "cuda":
        replies = with_loop(model, tokenizer, options.prompts, names, options.tokens)
    else:
        replies = with_generate(model, tokenizer, options.prompts, options.name, options.tokens)

    for name, tokens in zip(names, replies):
        end = tokens.index(tokenizer.eos_token_id) if tokenizer.eos_token_id in tokens else len(tokens)
        print(json.dumps({"stream": name, "text": tokenizer.decode(tokens[:end], skip_special_tokens=True)}))


if __name__ == "__main__":
    main()

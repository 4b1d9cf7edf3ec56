from __future__ import annotations

import ctypes
import json
import os
from typing import Any

from . import _library as lib
from ._handle import Handle

_CACHED_TOKENIZERS = 4
# By a tokenizer's id: the tokenizer, so that the id stays its own, its added tokens then, and what it compiled to.
_compiled: dict[int, tuple[object, object, Handle]] = {}


class Vocabulary:
    """A model's tokens, and how they join into text.

    `source` is a tokenizer of `transformers` or `tokenizers`, a `tiktoken.Encoding`, or the path of a
    `tokenizer.json`, a `.tiktoken` file or a model's folder.
    """

    __module__ = "perdix"

    def __init__(self, source: object) -> None:
        self._handle: Handle
        self._end_tokens: tuple[int, ...] = ()
        if isinstance(source, Vocabulary):
            self._handle, self._end_tokens = source._handle, source._end_tokens
        elif isinstance(source, (str, os.PathLike)):
            path = os.fsencode(source)
            if b"\0" in path:
                raise ValueError("a path cannot hold a NUL")
            self._handle = Handle(lib.vocabulary_from_file, lib.vocabulary_free, ctypes.c_char_p(path))
        else:
            self._handle = _compile(source)
            self._end_tokens = _end_tokens_of(source)


def _end_tokens_of(tokenizer: Any) -> tuple[int, ...]:
    if hasattr(tokenizer, "special_tokens_set"):
        return (tokenizer.eot_token,) if "<|endoftext|>" in tokenizer.special_tokens_set else ()
    token = getattr(tokenizer, "eos_token_id", None)
    return () if token is None else (token,)


def _compile(source: Any) -> Handle:
    tokenizer = getattr(source, "backend_tokenizer", source)
    is_tiktoken = hasattr(tokenizer, "token_byte_values")
    if not is_tiktoken and not hasattr(tokenizer, "to_str"):
        raise TypeError(
            f"cannot make a vocabulary from a {type(source).__name__}; pass a path, a tiktoken Encoding, "
            "or a tokenizer that is backed by the tokenizers library"
        )
    added = None if is_tiktoken else repr((tokenizer.get_added_tokens_decoder(), tokenizer.decoder))
    known = _compiled.pop(id(tokenizer), None)
    if known is None or known[1] != added:
        text = (_as_tokenizer_json(tokenizer) if is_tiktoken else tokenizer.to_str()).encode()
        known = tokenizer, added, Handle(lib.vocabulary_from_text, lib.vocabulary_free, text, len(text))
    _compiled[id(tokenizer)] = known
    for oldest in list(_compiled)[:-_CACHED_TOKENIZERS]:
        _compiled.pop(oldest, None)
    return known[2]


def _as_tokenizer_json(encoding: Any) -> str:
    """A `.tiktoken` file would leave the special tokens out."""
    # ByteLevel spells each byte that Latin-1 does not print with the next character from U+0100.
    unprintable = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    spelling = {byte: 0x100 + place for place, byte in enumerate(unprintable)}
    tokens = {
        token.decode("latin-1").translate(spelling): encoding.encode_single_token(token)
        for token in encoding.token_byte_values()
    }
    special = {text: encoding.encode_single_token(text) for text in sorted(encoding.special_tokens_set)}
    # Some encodings have several names for one special token.
    names = {token: text for text, token in special.items()}
    return json.dumps(
        {
            "added_tokens": [{"id": token, "content": text, "special": True} for token, text in names.items()],
            "model": {"type": "BPE", "vocab": {**tokens, **{text: token for token, text in names.items()}}},
            "decoder": {"type": "ByteLevel"},
        }
    )

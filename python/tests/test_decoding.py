"""What `perdix cat` shows of tokens is what the tokenizer's own library decodes, however the ids are split up."""

from __future__ import annotations

import base64
import json
import random

import pytest

import perdix

pytestmark = pytest.mark.heavy

tokenizers = pytest.importorskip("tokenizers", minversion="0.23")
hub = pytest.importorskip("huggingface_hub")

TEXTS = [
    "The red fox doesn't jump, does it?  It's 3.14 m away.\n\n\tdef f(x):\r\n        return x ** 2",
    "  Übermäßig große Cafés: naïve façades, e\u0301 and ﬁ, Łódź, İstanbul, tiếng Việt. ",
    "Съешь же ещё этих мягких булок. Γαζίες καὶ μυρτιὲς δὲν θὰ βρῶ πιά.",
    "日本語のテキストと、简体中文，还有 한국어 문장。ｶﾞｷﾞ ①",
    "مرحبا بالعالم، שלום עולם, नमस्ते दुनिया, สวัสดีชาวโลก, வணக்கம்",
    "🙂 👩\u200d💻 🇯🇵 𝔘𝔫𝔦 \ufffd ▁ \x00\x1b[1m <0x41> </s> <|endoftext|>",
]
# Each goes through the vocabulary's normalizer.
ADDED = ["<tool call>", "two  spaces ", "Größe", "ｶﾞ①", "ภาษาไทย", "e\u0301\n"]


def from_hub(model):
    return tokenizers.Tokenizer.from_file(hub.hf_hub_download(model, "tokenizer.json"))


def pieces(text, longest):
    """The text's characters, and the runs of up to `longest` that start at every third one."""
    return sorted({*text, *(text[at : at + n] for at in range(0, len(text), 3) for n in range(2, longest + 1))})


def with_byte_fallback(*decoders):
    """Laid out as Llama's is. It knows only some of the scripts, so it spells the others in bytes."""
    special = ["<unk>", "<s>", "</s>"]
    known = pieces("".join(TEXTS[:3]).replace(" ", "▁").replace("\n", ""), 4)
    tokens = special + [f"<0x{byte:02X}>" for byte in range(256)] + known
    merges = [(piece[:-1], piece[-1]) for piece in known if len(piece) > 1]
    ids = {token: number for number, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    normalizers = tokenizers.normalizers
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = tokenizers.decoders.Sequence(list(decoders))
    tokenizer.add_special_tokens(special)
    return tokenizer


def with_word_pieces():
    """Laid out as BERT's is."""
    special = ["[UNK]", "[CLS]", "[SEP]"]
    known = sorted({piece for word in " ".join(TEXTS).split() for piece in pieces(word, 3)} | {"n't", "'s", "do not"})
    tokens = special + known + ["##" + piece for piece in known]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({token: n for n, token in enumerate(tokens)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = tokenizers.decoders.WordPiece()
    tokenizer.add_special_tokens(special)
    return tokenizer


def extended(tokenizer):
    tokenizer.add_tokens(ADDED)
    tokenizer.add_special_tokens(["<|end of turn|>"])
    return tokenizer


def without_decoder(tokenizer):
    return tokenizers.Tokenizer.from_str(json.dumps({**json.loads(tokenizer.to_str()), "decoder": None}))


steps = tokenizers.decoders
TOKENIZERS = {
    "gpt2": lambda: from_hub("openai-community/gpt2"),
    "gpt2-extended": lambda: extended(from_hub("openai-community/gpt2")),
    "t5": lambda: from_hub("google-t5/t5-small"),
    "t5-extended": lambda: extended(from_hub("google-t5/t5-small")),
    "t5-no-decoder": lambda: without_decoder(from_hub("google-t5/t5-small")),
    "like-bert": with_word_pieces,
    "like-llama": lambda: extended(
        with_byte_fallback(steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1, 0))
    ),
    "like-gemma": lambda: with_byte_fallback(steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse()),
    "fallback-then-metaspace": lambda: with_byte_fallback(steps.ByteFallback(), steps.Metaspace()),
}


def sequences_for(encoded, draws, rng):
    """The texts whole; parts of them, which may start and end within a character; and ids from each of `draws`."""
    everything = [token for ids in encoded for token in ids]

    def part():
        start = rng.randrange(len(everything))
        return everything[start : start + rng.randint(1, 12)]

    def noise():
        return [rng.choice(rng.choice(draws)) for _ in range(rng.randint(1, 6))]

    def mixture(pieces):
        return [token for _ in range(pieces) for token in rng.choice([part, noise])()]

    every_kind = [rng.choice(draws[0]) for _ in range(2000)] + mixture(600)
    return [*encoded, every_kind, *(mixture(rng.randint(1, 4)) for _ in range(25))]


def shown(instance, vocabulary, sequences, rng, name, **decoding):
    """Emits the sequences side by side, each in groups of random sizes, and reads their streams."""
    names = [f"{name}/{row}" for row in range(len(sequences))]
    with perdix.TokenBatch(vocabulary, rows=len(sequences)) as batch:
        for row, stream in enumerate(names):
            batch.assign(row, stream, end_tokens=(), **decoding)
        rests = sequences
        while any(rests):
            width = rng.choice([1, 1, 2, 3, 7, 40])
            counts = [rng.randint(0, width) for _ in rests]
            batch.emit([(rest[:count] + [-1] * width)[:width] for rest, count in zip(rests, counts)])
            rests = [rest[count:] for rest, count in zip(rests, counts)]
    return [instance.raw(stream).decode() for stream in names]


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_text_equals_that_of_tokenizers(instance, tmp_path, kind):
    path = str(tmp_path / "tokenizer.json")
    TOKENIZERS[kind]().save(path)
    tokenizer = tokenizers.Tokenizer.from_file(path)
    vocabulary = perdix.Vocabulary(path)
    size = tokenizer.get_vocab_size()
    # Single bytes have the lowest ids. The last few are in no vocabulary.
    draws = [range(size), range(260), sorted(tokenizer.get_added_tokens_decoder()), range(size - 8, size + 3)]
    encoded = [tokenizer.encode(text).ids for text in [*TEXTS, " ".join(ADDED)]]

    rng = random.Random(kind)
    for skips in (True, False):
        sequences = sequences_for(encoded, draws, rng)
        expected = [tokenizer.decode(ids, skip_special_tokens=skips) for ids in sequences]
        assert shown(instance, vocabulary, sequences, rng, f"skips-{skips}", skip_special=skips) == expected


def test_text_equals_that_of_tiktoken(instance, tmp_path, monkeypatch):
    tiktoken = pytest.importorskip("tiktoken")
    load = pytest.importorskip("tiktoken.load")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    gpt2 = [hub.hf_hub_download("openai-community/gpt2", name) for name in ("merges.txt", "vocab.json")]
    ranks = load.data_gym_to_mergeable_bpe_ranks(*gpt2)
    path = tmp_path / "gpt2.tiktoken"
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    encoding = tiktoken.Encoding(
        "gpt2", pat_str=r" ?\S+|\s+", mergeable_ranks=load.load_tiktoken_bpe(str(path)), special_tokens={}
    )

    rng = random.Random(1)
    sequences = sequences_for([encoding.encode(text) for text in TEXTS], [range(len(ranks)), range(256)], rng)
    texts = shown(instance, perdix.Vocabulary(str(path)), sequences, rng, "tiktoken")
    assert texts[: len(TEXTS)] == TEXTS
    assert texts == [encoding.decode(ids) for ids in sequences]


def test_stop_strings_cut_real_text_where_python_finds_them(instance):
    path = hub.hf_hub_download("openai-community/gpt2", "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(path)
    stops = ["\n\tdef", "Cafés!", "ades, e", "ещё", "语のテ", "のテキスト", "नमस्ते", "\u200d💻"]
    sequences = [tokenizer.encode(text).ids for text in TEXTS]
    expected = [text[: min(text.find(stop) for stop in stops if stop in text)] for text in TEXTS]
    assert shown(instance, perdix.Vocabulary(path), sequences, random.Random(2), "stops", stop=stops) == expected

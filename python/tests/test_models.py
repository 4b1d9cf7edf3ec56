"""Real models on the CPU: examples/generate.py and the benchmark's loops."""

import json

import pytest

from conftest import COMMAND, PROMPTS, generate, run_main

pytestmark = pytest.mark.heavy


def test_the_example_streams_what_the_tokenizer_decodes(instance, transformers):
    replies = [json.loads(line) for line in run_main("examples/generate.py", "--device=cpu", "--tokens=16")]
    assert len(replies) == 4
    for reply in replies:
        assert reply["text"]
        assert instance.text(reply["stream"]) == reply["text"]


def test_the_gpus_step_gives_what_generate_does(instance, model, tokenizer):
    lines = run_main("examples/generate.py", "--device=cpu", "--loop", "--tokens=10", *PROMPTS)
    expected = tokenizer.batch_decode(generate(model, tokenizer, PROMPTS), skip_special_tokens=True)
    assert [json.loads(line)["text"] for line in lines] == expected
    assert [instance.text(f"chat/{row}") for row in range(3)] == expected


def test_the_benchmark_times_each_way_in_each_trial(instance, tokenizer, transformers):
    folder = instance.folder / "model"
    tokenizer.save_pretrained(folder)
    transformers.GPT2Config(n_layer=1, n_embd=16, n_head=2).save_pretrained(folder)
    options = [f"--model={folder}", f"--perdix={COMMAND}", "--device=cpu", "--trials=2", "--steps=3"]
    (line,) = run_main("bench/groups/decode_loop.py", *options)
    assert {way: len(seconds) for way, seconds in json.loads(line).items()} == dict.fromkeys(
        ["plain", "emit", "item", "copy"], 2
    )
    assert instance.listing("decode-loop/3")["records"] == 8


def test_the_benchmark_of_print_times_each_way_in_each_trial(instance, torch):
    (line,) = run_main("bench/groups/print_loop.py", "--device=cpu", "--trials=2")
    trials = {name: {way: len(seconds) for way, seconds in ways.items()} for name, ways in json.loads(line).items()}
    ways = dict.fromkeys(["nothing", "item", "copy", "perdix"], 2)
    assert trials == dict.fromkeys(["call", "launch-bound", "gpu-bound"], ways)


def test_the_benchmark_of_watch_times_each_way_and_finds_its_nans(instance, torch, transformers):
    (line,) = run_main("bench/groups/watch_loop.py", "--device=cpu", "--trials=1")
    figures = json.loads(line)
    ways = ["nothing", "blocks", "leaves", "everything", "synchronizing", "anomaly"]
    assert {way: len(seconds) for way, seconds in figures["training"].items()} == dict.fromkeys(ways, 1)
    assert list(figures["decode"]) == ways[:2]
    assert instance.text("watch-loop").count("first non-finite value") == 4

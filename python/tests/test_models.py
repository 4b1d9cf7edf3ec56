"""Real models on the CPU: `Streamer`, examples/generate.py and bench/groups/decode_loop.py."""

import json

import pytest

import perdix
from conftest import COMMAND, SMALL_MODEL, run_main

pytestmark = pytest.mark.heavy
PROMPTS = ["The grey partridge is a bird that", "Hello", "東京は"]


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def tokenizer(transformers):
    return transformers.AutoTokenizer.from_pretrained(SMALL_MODEL, padding_side="left", pad_token="<|endoftext|>")


@pytest.fixture(scope="module")
def model(transformers):
    return transformers.AutoModelForCausalLM.from_pretrained(SMALL_MODEL).eval()


def generate(model, tokenizer, prompts, **options):
    inputs = tokenizer(prompts, return_tensors="pt", padding=True)
    sequences = model.generate(**inputs, **{"max_new_tokens": 10, "pad_token_id": tokenizer.pad_token_id, **options})
    return sequences[:, inputs["input_ids"].shape[1] :].tolist()


def test_a_streamer_serves_one_generate_after_another(instance, model, tokenizer):
    streamer = perdix.Streamer("chat", tokenizer)
    replies = [generate(model, tokenizer, [prompt], streamer=streamer)[0] for prompt in PROMPTS[:2]]
    assert [instance.text("chat@1"), instance.text("chat")] == tokenizer.batch_decode(replies)
    assert instance.listing("chat")["state"] == "ended"


def test_each_of_a_prompts_samples_has_a_stream(instance, model, tokenizer):
    streamer = perdix.Streamer("chat", tokenizer)
    pytest.importorskip("torch").manual_seed(0)
    replies = generate(model, tokenizer, PROMPTS[:1], streamer=streamer, do_sample=True, num_return_sequences=2)
    assert [instance.text("chat/0"), instance.text("chat/1")] == tokenizer.batch_decode(replies)


def test_rows_show_their_prompts_and_end_at_their_own_end_tokens(instance, model, tokenizer):
    replies = generate(model, tokenizer, PROMPTS)
    ends = [replies[0][2], replies[1][5]]
    streamer = perdix.Streamer("chat", tokenizer, show_prompt=True, end_tokens=ends, skip_special=False)
    generate(model, tokenizer, PROMPTS, streamer=streamer, eos_token_id=ends)
    lengths = [next((n + 1 for n, token in enumerate(reply) if token in ends), len(reply)) for reply in replies]
    assert len(set(lengths)) > 1
    for row, prompt in enumerate(PROMPTS):
        assert instance.text(f"chat/{row}") == prompt + "\n" + tokenizer.decode(replies[row][: lengths[row]])
        assert instance.records(f"chat/{row}")[0]["role"] == "user"


def test_assisted_decoding_gives_several_tokens_at_once(instance, model, tokenizer):
    shapes = []

    class Watched(perdix.Streamer):
        def put(self, value):
            shapes.append(value.shape)
            super().put(value)

    prompt = "one two three four one two three four one two"
    (reply,) = generate(model, tokenizer, [prompt], streamer=Watched("chat", tokenizer), prompt_lookup_num_tokens=3)
    assert max(shape[1] for shape in shapes[1:]) > 1
    assert instance.text("chat") == tokenizer.decode(reply)


@pytest.mark.parametrize("options", [{}, {"prompt_lookup_num_tokens": 3}], ids=["plain", "assisted"])
def test_another_prompt_after_a_failure_is_not_taken_for_a_reply(instance, model, tokenizer, options):
    class Wrapped(perdix.Streamer):
        def put(self, value):
            super().put(value)

    def fail(*_):
        raise MemoryError

    streamer = Wrapped("chat", tokenizer)
    with model.register_forward_pre_hook(fail), pytest.raises(MemoryError):
        generate(model, tokenizer, PROMPTS[:1], streamer=streamer, **options)
    (reply,) = generate(model, tokenizer, PROMPTS[1:2], streamer=streamer, **options)
    assert instance.text("chat") == tokenizer.decode(reply)


def test_an_assisted_reply_may_repeat_its_prompt(instance, model, tokenizer):
    (prompt,) = tokenizer.encode("Hello")
    options = {"prompt_lookup_num_tokens": 3, "sequence_bias": [[[prompt], 1000.0]], "max_new_tokens": 3}
    generate(model, tokenizer, ["Hello"], streamer=perdix.Streamer("chat", tokenizer), **options)
    assert instance.text("chat") == "Hello" * 3


def test_an_encoder_decoder_model_streams_its_output_alone(instance, transformers):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    pytest.importorskip("torch").manual_seed(0)
    config = transformers.T5Config(vocab_size=32000, d_model=16, d_ff=16, num_layers=1, decoder_start_token_id=0)
    inputs = tokenizer(PROMPTS, return_tensors="pt", padding=True)
    sequences = transformers.T5ForConditionalGeneration(config).generate(
        **inputs, max_new_tokens=8, do_sample=True, streamer=perdix.Streamer("chat", tokenizer, show_prompt=True)
    )
    expected = tokenizer.batch_decode(sequences, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    assert all(expected)
    assert [instance.text(f"chat/{row}") for row in range(3)] == expected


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
    assert {way: len(seconds) for way, seconds in json.loads(line).items()} == {"plain": 2, "emit": 2, "item": 2}
    assert instance.listing("decode-loop/3")["records"] == 8

"""examples/serve.py, with a real model and real connections."""

import asyncio
import subprocess
import sys

import pytest

from conftest import DEADLINE, ROOT, SMALL_MODEL

EXAMPLE = ROOT / "examples" / "serve.py"


def test_the_example_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 40


async def ask_at_once(port, prompts):
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in prompts]
    for (_, writer), prompt in zip(connections, prompts):
        writer.write(f"GET /{prompt.replace(' ', '%20')} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    answers = await asyncio.wait_for(asyncio.gather(*(reader.read() for reader, _ in connections)), DEADLINE)
    for _, writer in connections:
        writer.close()
    return [answer.decode().partition("\r\n\r\n")[2] for answer in answers]


@pytest.mark.heavy
def test_each_of_a_hundred_clients_gets_the_reply_to_its_own_prompt(instance):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMALL_MODEL)
    prompts = [
        "The grey partridge is a bird that",
        "Once upon a time",
        "To write a fast kernel, you",
        "Monday, Tuesday,",
    ]
    expected = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt")
        reply = model.generate(**inputs, max_new_tokens=16)[0, inputs["input_ids"].shape[1] :]
        expected.append(tokenizer.decode(reply) + "\n[length]\n")

    with subprocess.Popen([sys.executable, str(EXAMPLE), "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stdout.readline().split()[-1])
            assert asyncio.run(ask_at_once(port, prompts[:1])) == expected[:1]
            assert asyncio.run(ask_at_once(port, prompts * 25)) == expected * 25
        finally:
            server.terminate()
    assert len(instance.streams()) == 101

"""Serves replies token by token: `python serve.py 8000`, then `curl -N localhost:8000/Once%20upon%20a%20time`."""

import asyncio
import sys
import uuid
from urllib.parse import unquote

from transformers import AutoModelForCausalLM, AutoTokenizer

import perdix


async def main(port: int, name: str = "distilbert/distilgpt2") -> None:
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left", pad_token="<|endoftext|>")
    model = AutoModelForCausalLM.from_pretrained(name)
    waiting: asyncio.Queue[tuple[str, asyncio.Future[str]]] = asyncio.Queue()

    async def serve(request: asyncio.StreamReader, reply: asyncio.StreamWriter) -> None:
        path = (await request.readuntil(b"\r\n\r\n")).split()[1].decode()
        waiting.put_nowait((unquote(path[1:200]) or "\n", stream := asyncio.Future[str]()))
        reply.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n")
        async for event in perdix.follow(await stream, forever=True):
            reply.write((event.text if event.kind == "record" else f"\n[{event.reason}]\n").encode())
            if event.kind == "end":
                break
        reply.close()

    server = await asyncio.start_server(serve, "127.0.0.1", port, backlog=1024)
    print("listening on port", server.sockets[0].getsockname()[1], flush=True)
    while requests := [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]:
        chat = f"chat/{uuid.uuid4().hex[:12]}"
        for row, (_, stream) in enumerate(requests):
            stream.set_result(f"{chat}/{row}" if len(requests) > 1 else chat)
        inputs = tokenizer([prompt for prompt, _ in requests], return_tensors="pt", padding=True)
        await asyncio.to_thread(model.generate, **inputs, max_new_tokens=16, streamer=perdix.Streamer(chat, tokenizer))


asyncio.run(main(int(sys.argv[1])))

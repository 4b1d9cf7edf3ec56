"""Runs the examples of README.md with the perdix that is installed, and checks the streams that they leave.

readme.py README [--commands-only] [--linux-4.18]. scripts/wheel-check runs it in fresh roots.
"""

import ctypes
import errno
import importlib.util
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from pathlib import Path
from typing import Any


def example(language: str, mark: str) -> str:
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", Path(sys.argv[1]).read_text(), re.DOTALL | re.MULTILINE)
    (found,) = (block for block in blocks if mark in block)
    return str(found)


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def expect(pattern: str, text: str) -> None:
    if not re.search(pattern, text):
        sys.exit(f"{text!r} does not match {pattern!r}")


def refuse_calls_after_linux_4_18() -> None:
    load_number, jump_if_above, give = 0x20, 0x25, 0x06
    last_call, fail_with, allow = 334, 0x50000, 0x7FFF0000
    steps = [(load_number, 0, 0, 0), (jump_if_above, 0, 1, last_call), (give, 0, 0, fail_with | errno.ENOSYS)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in [*steps, (give, 0, 0, allow)]))
    no_new_privileges, set_seccomp, with_filter, pidfd_open = 38, 22, 2, 434
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    libc.prctl(set_seccomp, ctypes.c_ulong(with_filter), struct.pack("HP", len(steps) + 1, ctypes.addressof(code)))
    if libc.syscall(pidfd_open, os.getpid(), 0) >= 0 or ctypes.get_errno() != errno.ENOSYS:
        sys.exit("the filter on system calls did not take")


def run_in_terminal(script: str) -> str:
    """Presses q once the overview shows the job, and that has drawn its screen."""
    shell, terminal = pty.fork()
    if shell == 0:
        termios.tcsetwinsize(0, (30, 100))
        os.execvp("bash", ["bash", "-ec", script])
    shown, has_quit = b"", False
    try:
        while more := os.read(terminal, 65536):
            shown += more
            if not has_quit and b"top" in shown.partition(b"\x1b[?1049h")[2]:
                output("perdix", "wait", "--for", "load average", "top")
                has_quit = os.write(terminal, b"q") > 0
    except OSError as error:
        if error.errno != errno.EIO:
            raise
    if os.waitpid(shell, 0)[1] != 0:
        sys.exit(f"this failed:\n{script}\n{shown[-2000:]!r}")
    return shown.decode(errors="replace")


def check_commands() -> None:
    expect(r"(?s)1\r\n.*5\r\n.*\x1b\[\?1049h", run_in_terminal(example("sh", "perdix attach")))
    expect("killed", output("perdix", "ls", "top"))
    expect("load average", output("perdix", "grep", r"load\s+av[a-z]+", "top"))

    Path("train.py").write_text(
        "print('preloaded' if 'libperdix-preload' in open('/proc/self/maps').read() else 'bare')"
    )
    run_in_terminal(example("sh", "--kernels").splitlines()[0])  # With no GPU there are no kernel lines to group.
    expect("preloaded", output("perdix", "cat", "train"))
    output("perdix", "rm", "train")

    before = output("perdix", "status", "--json")
    output("perdixd", "--replace", "--detach")
    if re.findall(r'"pid": ?\d+', before) == re.findall(r'"pid": ?\d+', output("perdix", "status", "--json")):
        sys.exit("the daemon was not replaced")
    expect("^1\n2\n3\n4\n5\n$", output("perdix", "cat", "numbers"))


def tiny_language_model() -> dict[str, Any]:
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(8)}, unk_token="w0"))
    sizes = {"vocab_size": 8, "n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": None, "eos_token_id": None}
    ids = torch.tensor([[1, 2, 3]])
    return {
        "model": transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)),
        "tokenizer": transformers.PreTrainedTokenizerFast(tokenizer_object=words),
        "inputs": {"input_ids": ids, "max_new_tokens": 4},
        "loader": [ids] * 3,
        "loss": torch.tensor(0.25),
    }


def check_python() -> None:
    import perdix

    names: dict[str, Any] = {"perdix": perdix, "step": 7, "loss": 0.25}
    exec(example("python", "log.print").partition("model.generate")[0], names)
    expect("^step 7 loss 0.2500\n$", output("perdix", "cat", "train/loss"))
    if importlib.util.find_spec("torch") is None:
        print("there is no PyTorch for this Python, so the examples with a model are left out")
        return
    names |= tiny_language_model()
    exec(example("python", "log.print"), names)
    expect("^step 7 loss 0.2500\n$", output("perdix", "cat", "train/loss"))
    expect(r"^ ?w\d( w\d){3}\n?$", output("perdix", "cat", "chat"))
    exec(example("python", "perdix.watch").replace("...", "model(batch)"), names)
    expect(r"^\[0.25, 0.25, 0.25\]$", str(list(names["table"]["loss"].dropna())))


if __name__ == "__main__":
    if "--linux-4.18" in sys.argv:
        refuse_calls_after_linux_4_18()
    check_commands()
    if "--commands-only" not in sys.argv:
        check_python()
    output("perdix", "stop", "--force")

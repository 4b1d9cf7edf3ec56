"""Runs each example of docs/debugging.md. Its first line names its file, and "…" in an output stands for a number."""

import os
import re
import sys
from pathlib import Path

import pytest

from conftest import COMMAND, ROOT, eventually

from .runner import find_nvcc
from .sandbox import clean_environment, sandbox

GUIDE = (ROOT / "docs" / "debugging.md").read_text()
EXAMPLES = re.findall(
    r"^```\w+\n((?:#|//) (\S+)\n.*?)^```\n.*?^```console\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL
)


def test_the_guide_has_all_its_examples():
    assert [Path(name).suffix for _, name, _ in EXAMPLES] == [".py", ".py", ".cu"]


def check_command(box, command, expected):
    def does_so():
        status, output, errors = box.run(["bash", "-o", "pipefail", "-c", command], timeout=150)
        print(f"$ {command}\n{output.decode()}{errors}")
        return status == 0 and re.fullmatch(re.escape(expected).replace("…", r"\d+"), output.decode() + errors)

    # Only `last` looks at a job that is still running.
    if command.startswith("perdix last"):
        eventually(does_so)
    else:
        assert does_so()


@pytest.mark.gpu
@pytest.mark.parametrize(("code", "name", "console"), EXAMPLES, ids=[name for _, name, _ in EXAMPLES])
def test_an_example_does_what_the_guide_says(tmp_path, code, name, console):
    nvcc = find_nvcc()
    if nvcc is None:
        pytest.skip("this needs nvcc")
    folders = [str(Path(program).parent) for program in (COMMAND, sys.executable, nvcc)]
    environment = clean_environment() | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}
    (tmp_path / name).write_text(code)
    with sandbox(tmp_path, tmp_path / "caches", environment) as box:
        for step in re.split(r"^\$ ", console, flags=re.MULTILINE)[1:]:
            command, _, expected = step.partition("\n")
            check_command(box, command, expected)

"""Runs each example of the Python guides. A `console` block after one is a command and what it must print."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import COMMAND, DEADLINE, ROOT, SMALL_MODEL

BLOCKS = re.compile(r"^```python\n(.*?)^```\n(?:\n```console\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
FRAMEWORKS = (ROOT / "docs" / "frameworks.md").read_text()


def examples():
    guides = "".join((ROOT / "docs" / name).read_text() for name in ("python.md", "generate.md", "numbers.md"))
    for number, (code, console) in enumerate(BLOCKS.findall(guides)):
        if "cuda" in code or "cupy" in code:
            marks = [pytest.mark.gpu]
        else:
            marks = [pytest.mark.heavy] if "torch" in code or "transformers" in code else []
        yield pytest.param(code, console, marks=marks, id=f"example{number}")


@pytest.mark.parametrize(("code", "console"), list(examples()))
def test_an_example_does_what_the_guide_says(instance, gpt2, code, console):
    for module in re.findall(r"^(?:import|from) (torch|transformers|cupy|tqdm)\b", code, re.MULTILINE):
        pytest.importorskip(module)
    if "cuda" in code:
        code = code.replace(SMALL_MODEL, gpt2)
    exec(compile(code, "the example", "exec"), {})
    commands = re.split(r"^\$ perdix ", console, flags=re.MULTILINE)[1:]
    assert commands
    for each in commands:
        command, _, expected = each.partition("\n")
        assert instance.command(*shlex.split(command)).decode().rstrip("\n") == expected.rstrip("\n")


def test_the_examples_for_reading_print_what_their_guide_says(instance, capsys):
    guide = (ROOT / "docs" / "reading.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```\n\n```text\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)
    assert len(blocks) == guide.count("```python")
    names = {}
    for code, expected in blocks:
        exec(compile(code, "docs/reading.md", "exec"), names)
        assert capsys.readouterr().out == expected


@pytest.mark.heavy
@pytest.mark.parametrize(("code", "console"), BLOCKS.findall(FRAMEWORKS), ids=["transformers", "lightning"])
def test_a_frameworks_example_writes_what_its_guide_says(instance, monkeypatch, tmp_path, code, console):
    for module in ("accelerate", "lightning", "transformers"):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    exec(compile(code, "docs/frameworks.md", "exec"), {"__name__": "example"})
    command, _, expected = console.removeprefix("$ perdix ").partition("\n")
    assert re.fullmatch(re.escape(expected).replace("…", ".+"), instance.command(*shlex.split(command)).decode())


def test_the_guide_to_training_finds_its_nan(instance, torch, device):
    guide = (ROOT / "docs" / "training.md").read_text()
    for line in BLOCKS.search(guide)[1].splitlines():
        assert line.strip() == "..." or line in (ROOT / "examples" / "train.py").read_text()
    path = os.pathsep.join([os.path.dirname(COMMAND), os.path.dirname(sys.executable), os.environ["PATH"]])
    commands = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", guide, re.MULTILINE)
    assert len(commands) == guide.count("\n$ ") > 0
    for command, expected in commands:
        command += f" --device {device}" if command.startswith("python3") else ""
        options = {"cwd": ROOT, "env": {**os.environ, "PATH": path}, "timeout": DEADLINE}
        done = subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True, **options)
        assert re.fullmatch(re.escape(expected).replace("…", ".*"), done.stdout), done.stdout


@pytest.mark.heavy
def test_the_picture_of_training_shows_both_runs_and_the_nan(torch, tmp_path):
    build = Path(COMMAND).resolve().parents[1]
    script = [ROOT / "scripts" / "picture-curves", tmp_path / "made.svg"]
    subprocess.run(script, check=True, env={**os.environ, "PERDIX_BUILD_DIR": str(build)}, timeout=DEADLINE)
    for picture in tmp_path / "made.svg", ROOT / "docs" / "training.svg":
        text = re.sub(r"<[^>]*>", "", picture.read_text())
        assert all(words in text for words in ("train@1", "train@2", "loss is NaN first at step 150", "grad_norm"))

"""Gives each test its own perdix instance, and checks that it leaves no process behind."""

import base64
import contextlib
import io
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from unittest import mock

import pytest

import perdix

ROOT = Path(__file__).resolve().parents[2]
SMALL_MODEL = "distilbert/distilgpt2"
PROMPTS = ["The grey partridge is a bird that", "Hello", "東京は"]
# A pool of compilers would outlive the test that started it.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
# Deadlines only turn a hang into a message.
DEADLINE = 240
# In a build folder the command is in the package; pip puts it beside Python.
COMMAND = next(
    str(folder / "perdix")
    for folder in (Path(perdix.__file__).parent / "bin", Path(sys.executable).parent)
    if (folder / "perdix").is_file()
)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)


def run_main(program, *arguments):
    """The lines that one of our programs prints. It runs in this process, which has imported PyTorch already."""
    path = ROOT / program
    output = io.StringIO()
    as_script = mock.patch.multiple(sys, argv=[str(path), *arguments], path=[str(path.parent), *sys.path])
    with as_script, contextlib.redirect_stdout(output):
        runpy.run_path(str(path), run_name="__main__")
    return output.getvalue().splitlines()


class Instance:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"PERDIX_DIR": f"{folder}/an instance", "PERDIX_HOST": "test-host"}

    def command(self, *arguments):
        done = subprocess.run([COMMAND, *arguments], capture_output=True, timeout=DEADLINE)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def raw(self, name):
        return self.command("cat", "--raw", name)

    def text(self, name):
        return self.raw(name).decode()

    def failed_text(self, name):
        done = subprocess.run([COMMAND, "cat", "--raw", name], capture_output=True, text=True, timeout=DEADLINE)
        assert f"{name}: failed: " in done.stderr
        return done.stdout

    def records(self, name):
        return [json.loads(line) for line in self.command("cat", "--json", name).splitlines()]

    def streams(self):
        return [json.loads(line) for line in self.command("ls", "-a", "--json").splitlines()]

    def listing(self, name):
        return json.loads(self.command("ls", "--json", name).splitlines()[0])

    def daemon(self):
        return json.loads(self.command("status", "--json"))["pid"]

    def python(self, *arguments, status=0):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=DEADLINE)
        assert done.returncode == status, done.stderr
        return done

    def saved(self, code):
        """In a file, which multiprocessing and Triton need."""
        path = self.folder / "script.py"
        path.write_text(textwrap.dedent(code))
        return str(path)

    def script(self, code, status=0):
        return self.python(self.saved(code), status=status)

    def texts(self, pattern="**"):
        """By name, of the runs that `cat` takes for the pattern."""
        texts = {}
        for event in perdix.read(pattern):
            if event.text:
                texts[event.stream] = texts.get(event.stream, "") + event.text
        return texts

    def processes(self):
        mark = f"PERDIX_DIR={self.folder}/".encode()
        found = []
        for process in filter(str.isdigit, os.listdir("/proc")):  # A glob would raise for one that has just ended.
            with contextlib.suppress(OSError):
                if mark in Path("/proc", process, "environ").read_bytes():
                    found.append(int(process))
        return found


@contextlib.contextmanager
def temporary_instance():
    """Its user stops it. This checks that its processes then end, and kills any that are left."""
    with tempfile.TemporaryDirectory(prefix="perdix-test-") as folder:
        made = Instance(Path(folder))
        try:
            yield made
            eventually(lambda: not made.processes())
        finally:
            for process in made.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


@pytest.fixture
def instance(monkeypatch):
    for name in list(os.environ):
        is_ours = name.startswith("PERDIX_") and not name.startswith("PERDIX_TEST_")
        if is_ours or name.startswith(("SLURM_", "OMPI_COMM", "PMI")) or name.endswith(("RANK", "WORLD_SIZE")):
            monkeypatch.delenv(name)
    with temporary_instance() as made:
        for name, value in made.variables.items():
            monkeypatch.setenv(name, value)
        yield made
        perdix.close()
        perdix.configure()
        made.command("stop", "--force")


@pytest.fixture
def log(instance):
    with perdix.open("log") as stream:
        yield stream


@pytest.fixture
def printed(instance):
    def run(template, *values, **named):
        with perdix.open("log") as log:
            log.print(template, *values, end="", **named)
        return instance.text("log")

    return run


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=[pytest.param("cpu", marks=pytest.mark.heavy), pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@contextlib.contextmanager
def no_sync(torch):
    if not torch.cuda.is_available():
        yield
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """A vocabulary in which token N is "N,", up to 1999."""
    path = tmp_path_factory.mktemp("vocabulary") / "numbers.tiktoken"
    path.write_text("".join(f"{base64.b64encode(f'{n},'.encode()).decode()} {n}\n" for n in range(2000)))
    return path


@pytest.fixture
def gpt2():
    """GPT-2's configuration and tokenizer. A GPU host that is offline needs them in a folder."""
    folder = os.environ.get("PERDIX_TEST_GPT2")
    return os.path.abspath(folder) if folder else SMALL_MODEL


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


def spelled(tokens):
    """What `numbers` makes of these."""
    return "".join(f"{token}," for token in tokens)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this needs a GPU")

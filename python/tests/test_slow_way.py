"""Where the GPU's side cannot start: on a mock of an old driver, with no driver, and on a GPU that gets no ring."""

import logging
import math
import resource
import shutil
import subprocess
import textwrap
import threading
from pathlib import Path

import pytest

import perdix
from conftest import eventually, spelled
from protocols import OnlyDLPack, OnlyInterface

SLOW = "perdix: arrays on the GPU are read the slow way"
# By the build.
CAUSES = ("supports only CUDA 11.4", "built without CUDA")
PRELUDE = """
import ctypes, numpy, perdix
driver = ctypes.CDLL("libcuda.so.1")

def count(name):
    return ctypes.c_long.in_dll(driver, name).value

class OnGpu:
    def __init__(self, values, stream=1):
        self.array = numpy.asarray(values)
        interface = self.array.__array_interface__
        self.__cuda_array_interface__ = {**interface, "data": (interface["data"][0] | 1 << 62, True), "stream": stream}
"""


@pytest.fixture(scope="session")
def old_driver(tmp_path_factory):
    if shutil.which("cc") is None:
        pytest.skip("this needs a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("old_driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-pthread", source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def on_old_driver(instance, old_driver, monkeypatch):
    """Runs code, and gives the lines of its standard error."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(old_driver), prepend=":")
    return lambda code: instance.script(PRELUDE + textwrap.dedent(code)).stderr.splitlines()


def assert_names_the_cause(line):
    assert any(cause in line for cause in CAUSES), line
    assert "update the driver" in line or "install its wheel" in line


def test_every_call_works_on_an_old_driver_which_is_said_once(instance, on_old_driver, numbers):
    (said,) = on_old_driver(f"""
        with perdix.open("log") as log, perdix.TokenBatch({str(numbers)!r}, rows=2) as batch:
            batch.assign(0, "a")
            batch.assign(1, "b")
            for step in range(2):
                log.print("{{}} {{:.1f}} {{}}", step, OnGpu([0.5, step]), numpy.arange(2))
                log.metrics(step=OnGpu(step), loss=OnGpu([0.25, float("nan")][step]))
                batch.emit(OnGpu([step, 10 + step]))
            values = OnGpu([[1.0, 3.0], [5.0, 7.0]])
            log.print(perdix.stats(values, rows=OnGpu(1)))
            assert str(perdix.stats(values)) == str(perdix.stats(values.array))
            assert str(perdix.stats(values, rows=OnGpu(-1))) == str(perdix.stats(values.array, rows=0))
        perdix.close()
        perdix.open("again").print(OnGpu(3))
        assert driver.contexts_pushed() == 0
        """)
    assert said.startswith(SLOW)
    assert_names_the_cause(said)
    assert [(record["level"], record["text"]) for record in instance.records("log")] == [
        ("info", "0 [0.5, 0.0] [0, 1]\n"),
        ("info", "step=0 loss=0.25\n"),
        ("info", "1 [0.5, 1.0] [0, 1]\n"),
        ("error", "step=1 loss=nan\n"),
        ("info", "f64[2, 2], 1 row: min 1, max 3, mean 2, std 1, 0 NaN, 0 Inf\n"),
    ]
    assert [instance.text(name) for name in ("a", "b", "again")] == [spelled([0, 1]), spelled([10, 11]), "3\n"]
    assert {stream["state"] for stream in instance.streams()} == {"ended"}


def test_a_copy_of_any_layout_reads_as_the_array_itself(instance, on_old_driver):
    on_old_driver("""
        import random
        from numpy.lib.stride_tricks import sliding_window_view
        rng = random.Random(1)
        long = numpy.arange(3_000_000, dtype="int32")
        views = [long, long[::-1], long[::2], long[::50_000], long.reshape(3, -1).T, long.reshape(1000, -1)[::-1, 5:]]
        views += [sliding_window_view(long[:500], 300), numpy.broadcast_to(long[:9], (20_000, 9)), long[:0], long[7:8]]
        for _ in range(100):
            shape = [rng.choice([1, 2, 7, 8, 9, 45]) for _ in range(rng.randrange(4))]
            view = long[: numpy.prod(shape, dtype=int)].astype(rng.choice(["i1", "f2", "f4", "i8", "c16"]))
            cuts = [slice(None, None, rng.choice([1, 1, -1, 2, -3])) for _ in shape]
            views.append(view.reshape(shape)[(*cuts, ...)].transpose(rng.sample(range(len(shape)), len(shape))))
        with perdix.open("copied") as copied, perdix.open("direct") as direct:
            for view in views:
                for log, array in (copied, OnGpu(view)), (direct, view):
                    log.print(array)
                    if view.size < 200_000 and view.dtype.kind == "i":
                        log.print(perdix.stats(array))
        """)
    assert instance.text("copied").splitlines() == instance.text("direct").splitlines()
    assert instance.text("copied").startswith("[0, 1, 2, ..., 2999997, 2999998, 2999999]\n[2999999, ")


def test_little_more_is_copied_than_is_printed(on_old_driver):
    on_old_driver("""
        perdix.configure(lowest_level="info")
        log = perdix.open("log")
        matrix = numpy.zeros((500, 20_000))
        log.print(OnGpu(matrix), level="debug")
        log.print(perdix.stats(OnGpu(matrix)), level="debug")
        assert count("copies") == 0
        log.print(OnGpu(matrix[:100, :600].copy().T))
        assert count("copies") == 1
        before = count("copied_bytes")
        log.print(OnGpu(matrix), OnGpu(matrix[:, 3]))
        assert count("copied_bytes") - before < matrix.nbytes / 50
        """)


def test_each_replay_writes_and_later_calls_follow_it(instance, on_old_driver, numbers):
    (said,) = on_old_driver(f"""
        values, rows, on_host = numpy.array([1.0, 3.0]), numpy.array(1), numpy.array([7, 8])
        tokens = numpy.array([[1, 2]])
        with perdix.open("log") as log, perdix.TokenBatch({str(numbers)!r}, rows=1) as batch:
            batch.assign(0, "first")
            log.print("{{}} {{}} {{}}", OnGpu(values, 99), 5, on_host[::-1])
            log.metrics(loss=OnGpu(values[1:].reshape(()), 99))
            log.print(perdix.stats(OnGpu(values, 99), rows=OnGpu(rows, 99)))
            batch.emit(OnGpu(tokens, 99))
            try:
                log.print("{{:d}}", OnGpu(values, 99))
            except (ValueError, perdix.Error):
                log.print("refused")
            on_host[:] = 0
            driver.replay(1)
            log.print("between")
            values[1], rows[()], tokens[0, 0] = numpy.nan, -1, 3
            driver.replay(1)
            batch.assign(0, "next", cuda_stream=0)
            log.close()
            driver.replay(2)
        del log, batch
        with perdix.open("other"), perdix.open("another"):
            driver.replay(1)
            driver.finish_replays()
        perdix.close()
        driver.replay(1)
        driver.finish_replays()
        """)
    assert said.startswith(SLOW)
    records = [(record["level"], record["text"]) for record in instance.records("log")]
    assert records[:-1] == [
        ("info", "refused\n"),
        ("info", "[1.0, 3.0] 5 [8, 7]\n"),
        ("info", "loss=3\n"),
        ("info", "f64[2], 1 row: min 1, max 1, mean 1, std 0, 0 NaN, 0 Inf\n"),
        ("info", "between\n"),
        ("info", "[1.0, nan] 5 [8, 7]\n"),
        ("error", "loss=nan\n"),
    ]
    assert records[-1][1].startswith("f64[2], 0 rows")
    texts = [instance.text(name) for name in ("first", "next", "other", "another")]
    assert texts == [spelled([1, 2, 3, 2]), spelled([3, 2, 3, 2]), "", ""]
    assert {stream["state"] for stream in instance.streams()} == {"ended"}


@pytest.mark.parametrize("end", ["log.close()", "perdix.close()", "perdix.flush(); os._exit(0)", "pass"])
def test_an_end_waits_for_queued_replays(instance, on_old_driver, end):
    on_old_driver(f"""
        import os
        log = perdix.open("log")
        log.print(OnGpu(1, 99))
        driver.replay(3)
        {end}
        """)
    assert [event.text for event in perdix.read("log") if event.text] == ["1\n"] * 3


def test_replays_that_outlast_a_close_are_written(instance, on_old_driver, numbers):
    on_old_driver(f"""
        perdix.configure(patience=0.01)
        is_hung = ctypes.c_long.in_dll(driver, "is_hung")
        with perdix.open("log") as log, perdix.TokenBatch({str(numbers)!r}, rows=1) as batch:
            batch.assign(0, "row")
            log.print(OnGpu(1, 99))
            batch.emit(OnGpu([2], 99))
            is_hung.value = 1
            driver.replay(2)
        del log, batch
        assert not perdix.close()
        driver.finish_replays()
        """)
    eventually(lambda: {stream["state"] for stream in instance.streams()} == {"ended"})
    assert (instance.text("log"), instance.text("row")) == ("1\n1\n", spelled([2, 2]))


def test_a_graph_reads_any_layout_through_little_pinned_memory(instance, on_old_driver):
    on_old_driver("""
        matrix = numpy.arange(10_000_000).reshape(2000, -1)
        deep = matrix.reshape(10, 100, 100, -1)
        with perdix.open("copied") as copied, perdix.open("direct") as direct:
            for view in matrix, matrix.T, matrix[::-1, 3], matrix[:2, ::-2], matrix[:0], deep:
                copied.print(OnGpu(view, 99), OnGpu(matrix[1, :3], 99))
                direct.print(view, matrix[1, :3])
            assert count("copies") == 0
            assert count("pinned_bytes") < matrix.nbytes / 10
            driver.replay(1)
        """)
    assert instance.text("copied") == instance.text("direct")


def test_what_a_graph_with_no_pinned_memory_would_have_written_is_said_to_be_missing(instance, on_old_driver, numbers):
    slow, missing = on_old_driver(f"""
        ctypes.c_long.in_dll(driver, "may_pin").value = 0
        with perdix.open("log") as log, perdix.TokenBatch({str(numbers)!r}, rows=1) as batch:
            batch.assign(0, "first")
            for _ in range(2):
                log.print(OnGpu(1, stream=99))
                log.print(perdix.stats(OnGpu([1], stream=99)))
                batch.emit(OnGpu([1], stream=99))
            log.print(OnGpu(2))
            batch.assign(0, "next", cuda_stream=0)
        perdix.open("other").print(OnGpu(3))
        """)
    assert slow.startswith(SLOW)
    assert "within a CUDA graph" in missing
    assert_names_the_cause(missing)
    for name in "log", "first", "next":
        assert "within a CUDA graph" in instance.listing(name)["reason"]
    assert (instance.failed_text("log"), instance.text("other")) == ("2\n", "3\n")


def test_a_writer_that_cannot_write_says_so_once_and_in_its_streams_end(instance, on_old_driver, numbers):
    (said,) = on_old_driver(f"""
        with perdix.open("log") as log, perdix.TokenBatch({str(numbers)!r}, rows=1) as batch:
            batch.assign(0, "row")
            for device in None, 0:
                log.writer(device)
                batch.writer(device)
        """)
    assert "their records are dropped" in said
    assert_names_the_cause(said)
    for name in "log", "row":
        assert_names_the_cause(instance.listing(name)["reason"])


@pytest.mark.heavy
def test_with_no_driver_pytorch_makes_the_copy(instance, torch):
    if perdix._cuda.has_driver():
        pytest.skip("this needs a machine with no NVIDIA driver")
    # As under ROCm, whose tensors call themselves CUDA's.
    done = instance.script("""
        import perdix, torch

        class Elsewhere(torch.Tensor):
            __dlpack_c_exchange_api__ = None
            is_cuda = True

            def cpu(self):
                return self.as_subclass(torch.Tensor) + 1

        torch.cuda.is_current_stream_capturing = lambda: False
        with perdix.open("log") as log:
            for _ in range(2):
                log.print(torch.arange(2).as_subclass(Elsewhere))
        """)
    assert done.stderr.count(SLOW) == 1
    assert instance.text("log") == "[1, 2]\n" * 2


@pytest.fixture
def no_ring(torch, log):
    """The limit on a file's size counts for a ring too. It is lifted at once, and the failure has to be remembered."""
    one = torch.ones((), device="cuda")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with perdix.open("first") as first:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18, limits[1]))
        try:
            first.print(one)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert perdix._cuda.takes_slow_way(perdix._producer.current(), 0)
    torch._dynamo.reset()


def text(instance, name="log"):
    assert perdix.flush()
    return instance.text(name)


@pytest.mark.gpu
def test_with_no_ring_every_librarys_arrays_are_read_in_order(instance, torch, log, no_ring, numbers):
    cupy, jax = pytest.importorskip("cupy"), pytest.importorskip("jax")
    values = torch.zeros(2, 3, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        values += torch.arange(3, device="cuda")
        log.print(values.T.bfloat16())
    log.print(cupy.arange(3)[::-1], jax.numpy.arange(2), OnlyDLPack(values[0]), OnlyInterface(values[1]))
    log.print(torch.arange(1 << 24, device="cuda"))
    log.metrics(loss=values.sum())
    log.print(perdix.stats(values.half(), rows=torch.tensor(1, device="cuda")))
    logger = logging.Logger("job")
    logger.addHandler(perdix.Handler(log))
    logger.info("%d", values[0, 2])
    with perdix.TokenBatch(numbers, rows=2) as batch:
        batch.assign(1, "row")
        batch.emit(values.long())
    assert text(instance).splitlines() == [
        "[[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]]",
        "[2, 1, 0] [0, 1] [0.0, 1.0, 2.0] [0.0, 1.0, 2.0]",
        "[0, 1, 2, ..., 16777213, 16777214, 16777215]",
        "loss=6",
        "f16[2, 3], 1 row: min 0, max 2, mean 1, std 0.8165, 0 NaN, 0 Inf",
        "2",
    ]
    assert (instance.text("first"), instance.text("row")) == ("1.0\n", spelled([0, 1, 2]))


@pytest.mark.gpu
@pytest.mark.parametrize("is_compiled", [False, True])
def test_with_no_ring_each_step_is_printed_and_watched(instance, torch, log, no_ring, is_compiled):
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()).cuda()

    def step(x, number):
        log.print("step")
        log.print("{}", number)
        y = model(x)
        watch.step()
        return y

    run = torch.compile(step, fullgraph=True, mode="reduce-overhead") if is_compiled else step
    with torch.no_grad(), perdix.watch(model, log) as watch:
        for number in range(6):
            run(torch.full((2, 4), math.nan if number == 5 else 1.0, device="cuda"), torch.tensor(number).cuda())
        watch.print()
    lines = text(instance).splitlines()
    assert lines[:12] == [line for number in range(6) for line in ("step", str(number))]
    assert lines[12] == "step 5: first non-finite value in the output of 0"
    assert lines[-1].startswith("the output of the model: f32[2, 4]")
    assert "8 NaN" in lines[-1]
    log.close()
    assert instance.listing("log")["state"] == "ended"


@pytest.mark.gpu
def test_with_no_ring_replays_write_what_they_do_with_one(instance, torch, numbers, request):
    def replayed(name):
        model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Tanh())
        value = torch.zeros(2, device="cuda")
        huge = torch.arange(1 << 24, device="cuda").view(4096, -1)
        count = torch.zeros(1, dtype=torch.int64, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with perdix.open(name) as log, perdix.TokenBatch(numbers, rows=1) as batch:
            batch.assign(0, f"{name}-first")
            with perdix.watch(model, log, step=10) as watch, torch.cuda.graph(graph):
                torch.cuda._sleep(20_000_000)
                count += 1
                log.print(count, 7, huge.T, perdix.stats(value, rows=count))
                log.metrics(loss=value.sum())
                model(value)
                watch.print()
                watch.step()
                batch.emit(count)
            del watch
            graph.replay()
            graph.replay()
            log.print("between")
            value.fill_(math.nan)
            graph.replay()
            batch.assign(0, f"{name}-next")
            graph.replay()
        graph.replay()
        torch.cuda.synchronize()
        assert perdix.flush()
        assert {instance.listing(name + end)["state"] for end in ("", "-first", "-next")} == {"ended"}
        assert [instance.text(name + end) for end in ("-first", "-next")] == [spelled([1, 2, 3]), spelled([4])]
        return [(record["level"], record["text"]) for record in instance.records(name)]

    fast = replayed("fast")
    assert any(line.startswith("step 12: first non-finite") for _, line in fast)
    perdix.close()
    request.getfixturevalue("no_ring")
    assert replayed("slow") == fast


@pytest.mark.gpu
def test_with_no_ring_waiting_for_replays_spoils_no_capture(instance, torch, log, no_ring):
    value = torch.zeros((), device="cuda")
    first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(first):
        torch.cuda._sleep(200_000_000)
        log.print(value.add_(1))
    flushed = []
    with torch.cuda.stream(torch.cuda.Stream()):
        first.replay()
        second.capture_begin()
        log.print(value.add_(10))
        other = threading.Thread(target=lambda: flushed.append(text(instance)))
        other.start()
        other.join()
        log.print("plain")
        second.capture_end()
        second.replay()
    assert flushed == ["1.0\n"]
    assert text(instance) == "1.0\nplain\n11.0\n"


@pytest.mark.gpu
def test_with_no_ring_the_exit_waits_for_replays(instance):
    done = instance.script("""
        import perdix, resource, torch
        value = torch.zeros((), device="cuda")
        log = perdix.open("log")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18, limits[1]))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            torch.cuda._sleep(500_000_000)
            log.print(value.add_(1))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        for _ in range(3):
            graph.replay()
        """)
    assert SLOW in done.stderr
    assert instance.text("log") == "1.0\n2.0\n3.0\n"

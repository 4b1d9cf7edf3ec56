"""A stream's lines come in the order of the calls, wherever their values are."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import perdix
from conftest import COMMAND, DEADLINE, eventually, no_sync

pytestmark = pytest.mark.gpu
# About a quarter of a second.
BUSY_CYCLES = 400_000_000


@pytest.fixture
def one(torch, log):
    """The first calls set things up, and load the kernels."""
    one = torch.ones((), dtype=torch.int64, device="cuda")
    log.print("{}", one + 0, level="debug")
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    return one


def lines():
    assert perdix.flush()
    events = list(perdix.read("log"))
    assert [event for event in events if event.early or event.kind == "gap"] == []
    return "".join(event.text for event in events if event.level != "debug").splitlines()


@pytest.mark.parametrize("count", [1, 2], ids=["one-cuda-stream", "two-cuda-streams"])
def test_text_and_tensors_keep_their_order_on_a_busy_gpu(torch, log, one, count):
    streams = [torch.cuda.Stream() for _ in range(count)]
    with no_sync(torch):
        for epoch in range(4):
            log.print("epoch {} begins", epoch)
            with torch.cuda.stream(streams[epoch % count]):
                torch.cuda._sleep(BUSY_CYCLES if epoch % count == 0 else 1)
                log.print("loss {}", one + epoch)
            print("epoch", epoch, "ends", file=log)
    assert not streams[0].query()
    assert lines() == [line for n in range(4) for line in (f"epoch {n} begins", f"loss {n + 1}", f"epoch {n} ends")]


def test_a_long_record_waits_its_turn_and_other_streams_do_not_wait(instance, torch, log, one):
    values = torch.arange(60_000, device="cuda")
    torch.cuda.synchronize()
    busy = torch.cuda.Stream()
    with torch.cuda.stream(busy):
        torch.cuda._sleep(8 * BUSY_CYCLES)
        log.print(one)
    log.print(values)
    log.print("last")
    with perdix.open("other") as other:
        other.print("at once")
    assert (instance.text("other"), instance.text("log"), busy.query()) == ("at once\n", "1\n", False)
    assert lines() == ["1", str(list(range(60_000))), "last"]


def test_each_threads_lines_keep_their_order_while_the_daemon_is_killed(instance, torch, log, one):
    def work(name):
        with torch.cuda.stream(torch.cuda.Stream()):
            for step in range(2000):
                if step % 100 == 0:
                    torch.cuda._sleep(BUSY_CYCLES // 5)
                log.print("{} {}", name, one + (2 * step - 1))
                log.print("{} {}", name, 2 * step + 1)

    threads = [threading.Thread(target=work, args=(name,)) for name in "abc"]
    for thread in threads:
        thread.start()
    for _ in range(3):
        records = instance.listing("log")["records"]
        os.kill(instance.daemon(), signal.SIGKILL)
        eventually(lambda records=records: instance.listing("log")["records"] > min(records, 12_000))
    for thread in threads:
        thread.join()
    assert sorted(lines(), key=lambda line: line[0]) == [f"{name} {n}" for name in "abc" for n in range(4000)]


def test_text_follows_the_replays_of_a_graph(torch, log, one):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.cuda._sleep(BUSY_CYCLES // 1000)
        one += 1
        log.print("replay {}", one)
    with no_sync(torch):
        for step in range(2, 1500):
            graph.replay()
            log.print("after {}", step)
    assert lines() == [f"{word} {step}" for step in range(2, 1500) for word in ("replay", "after")]


def test_dropped_records_hold_nothing_up_and_are_counted_once(instance, torch):
    perdix.configure(ring_bytes=1 << 16, overflow="drop")
    values = torch.zeros(500, dtype=torch.int64, device="cuda")
    with perdix.open("log") as log:
        log.print(values)
        assert perdix.flush()
        daemon = instance.daemon()
        os.kill(daemon, signal.SIGSTOP)
        threads = list(Path(f"/proc/{daemon}/task").iterdir())
        eventually(lambda: all(") T " in (thread / "stat").read_text() for thread in threads))
        for _ in range(100):
            log.print(values)
        log.print("last")
        torch.cuda.synchronize()
        os.kill(daemon, signal.SIGCONT)
        assert perdix.flush()
        last = [event for event in perdix.read("log") if event.kind == "record"][-1]
        assert (last.text, last.early) == ("last\n", False)
    listing = instance.listing("log")
    assert (listing["records"] + listing["dropped"], listing["dropped"] > 0) == (102, True)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_compiled_step_prints_at_every_step_and_in_order(torch, log, one, mode):
    weight = torch.ones(64, device="cuda", requires_grad=True)
    torch._dynamo.reset()

    @torch.compile(fullgraph=True, mode=mode)
    def forward(inputs):
        log.print("forward {}")
        loss = (inputs * weight).mean()
        log.print("loss {:.1f} of {}", loss, inputs.shape[0])
        log.print("backward next")
        return loss

    def step(number):
        torch.compiler.cudagraph_mark_step_begin()
        torch.cuda._sleep(BUSY_CYCLES // 100)
        forward(torch.full((64,), float(number), device="cuda")).backward()
        weight.grad = None
        log.print("step {} ends", number)

    for number in range(4):  # PyTorch synchronizes to compile and to capture.
        step(number)
    with no_sync(torch), torch.profiler.profile() as profile:
        for number in range(4, 30):
            step(number)
        torch.cuda.set_sync_debug_mode("default")
    # The line with a tensor is in the graph. PyTorch runs those with none between its graphs.
    names = [event.name for event in profile.events() if event.device_type == torch.profiler.DeviceType.CPU]
    assert ("cudaGraphLaunch" in names, names.count("perdix::print")) == (
        mode != "default",
        26 * (2 + (mode == "default")),
    )
    steps = [("forward {}", f"loss {n}.0 of 64", "backward next", f"step {n} ends") for n in range(30)]
    assert lines() == [line for step in steps for line in step]


def test_numbers_that_change_are_read_at_each_step_of_a_cuda_graph(torch, log, one):
    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def step(number, rate, inputs):
        loss = inputs.sum()
        log.print("{}", loss)
        log.print("{} {} {}", number, rate, loss)
        log.print("{}", number)
        return loss * 2

    for number in range(14):
        step(number, number / 4, torch.full((2,), number, device="cuda"))
    assert lines() == [line for n in range(14) for line in (f"{2 * n}", f"{n} {n / 4} {2 * n}", f"{n}")]


HELD_UP = """
    import sys, time, perdix, torch
    log, value = perdix.open("log"), torch.zeros(1, dtype=torch.int64, device="cuda")
    log.print("before {}", value)
    far = value + (1 << 40)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    torch.cuda._sleep(50_000_000_000 if sys.argv[1] == "hung" else 400_000_000)
    if sys.argv[1] == "dead":
        value[far]
    log.print("never {}", value)
    log.print("behind")
    print("written", flush=True)
    time.sleep(60)
    """


@pytest.mark.parametrize(("gpu", "waits"), [("hung", True), ("hung", False), ("dead", True)])
def test_a_line_behind_a_gpu_that_stands_still_is_early_and_survives_a_kill(instance, gpu, waits):
    with subprocess.Popen([sys.executable, instance.saved(HELD_UP), gpu], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"written\n"
            if waits:
                instance_wait = [COMMAND, "wait", "--timeout=10s", "--for=behind", "log"]
                assert subprocess.run(instance_wait, capture_output=True, timeout=DEADLINE).returncode == 0
        finally:
            process.kill()
    events = list(perdix.follow("log"))
    assert [(event.text, event.early) for event in events if event.text] == [
        ("before [0]\n", False),
        ("behind\n", True),
    ]
    assert [event.missing_records for event in events if event.kind == "gap"] == [1]


def test_an_echo_shows_a_gpus_lines_in_order(instance):
    done = instance.script("""
        import perdix, torch
        value = torch.ones((), device="cuda")
        torch.cuda.set_sync_debug_mode("error")
        with perdix.open("log", echo=True) as log:
            torch.cuda._sleep(400_000_000)
            log.print(value)
            log.print("after")
        """)
    assert done.stdout == "1.0\nafter\n"


def test_a_compiled_line_with_tensors_on_both_sides_follows_both(instance, torch, log):
    torch._dynamo.reset()

    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def step(here, there):
        log.print("{} {}", here, there + 1)
        return there * 2

    for number in range(5):
        step(torch.tensor(number), torch.tensor(number, device="cuda"))
    assert perdix.flush()
    assert instance.text("log") == "".join(f"{number} {number + 1}\n" for number in range(5))

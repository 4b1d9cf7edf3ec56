"""`to_pandas`, beside `perdix export`."""

import csv
import io
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import threading

import numpy
import pytest

import perdix
from conftest import DEADLINE, ROOT, eventually


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.mark.heavy
def test_a_frame_has_the_rows_and_columns_of_the_export_and_plain_names(instance, pandas):
    names = ["=1+1", "007", 'a,"b"\nc', "損失", "'x", "time", "finite"]
    for stream in ("g/10", "g/9", "g/9", "-1"):
        with perdix.open(stream) as log:
            for step in (1, 2, 1):
                log.metrics({name: step / (3 + n) for n, name in enumerate(names)}, step=step)
                log.print("{late}", late=0.5)
    frame = perdix.read("**@*").to_pandas()
    header, *rows = csv.reader(io.StringIO(instance.command("export", "**@*").decode("utf-8-sig")))
    metrics = [*names[:5], "metric.time", "metric.finite", "late"]
    assert list(frame.columns) == ["stream", "run", "time", "step", *metrics, "finite", "nans"]
    assert [name.removeprefix("'") for name in header] == list(frame.columns[:-2])
    assert [[row[0].removeprefix("'"), *map(float, row[1:])] for row in rows] == frame.iloc[:, :-2].to_numpy().tolist()
    assert list(zip(frame.stream, frame.run))[::3] == [("-1", 1), ("g/9", 1), ("g/9", 2), ("g/10", 1)]
    perdix.close()
    instance.command("stop")
    assert perdix.read("**@*", host="test-host").to_pandas().equals(frame)


@pytest.mark.heavy
def test_a_nan_differs_from_an_absent_value(pandas, log):
    log.metrics(step=0, a=1.0)
    log.metrics(step=1, a=math.nan)
    log.metrics(step=2, a=math.nan, b=math.nan)
    log.metrics(step=3, b=math.nan)
    log.metrics(step=4, a=-math.inf, b=1)
    frame = perdix.read("log").to_pandas()
    assert frame.b.isna().tolist() == [True, True, True, True, False]
    assert frame.nans.tolist() == [(), ("a",), ("a", "b"), ("b",), ()]
    assert frame.finite.tolist() == [True, False, False, False, False]


@pytest.mark.heavy
def test_each_column_has_the_plainest_type_that_is_exact(pandas, log):
    odd = 2**53 + 1
    log.metrics(step=0, full=odd, sparse=odd, huge=2**64 - 1, flag=True, rare=False, mixed=1, wide=odd, signs=-1)
    log.metrics(step=1, full=-1, huge=0, flag=False, mixed=numpy.float32(0.1), wide=0.5, signs=2**64 - 1)
    frame = perdix.read("log").to_pandas()
    assert {name: (str(frame[name].dtype), frame[name].tolist()) for name in frame.columns[4:-2]} == {
        "full": ("int64", [odd, -1]),
        "sparse": ("Int64", [odd, pandas.NA]),
        "huge": ("uint64", [2**64 - 1, 0]),
        "flag": ("bool", [True, False]),
        "rare": ("boolean", [False, pandas.NA]),
        "mixed": ("float64", [1, float(numpy.float32(0.1))]),
        "wide": ("object", [odd, 0.5]),
        "signs": ("object", [-1, 2**64 - 1]),
    }


@pytest.mark.heavy
def test_no_metrics_give_a_frame_with_no_rows(instance, pandas):
    assert perdix.read().to_pandas().shape == (0, 6)


@pytest.mark.heavy
def test_a_gap_gives_a_warning(instance, pandas):
    perdix.configure(ring_bytes=1 << 16, overflow="drop")
    with perdix.open("log") as log:
        daemon = instance.daemon()
        os.kill(daemon, signal.SIGSTOP)
        try:
            for step in range(5000):
                log.metrics(step=step, loss=0.5)
        finally:
            os.kill(daemon, signal.SIGCONT)
    with pytest.warns(RuntimeWarning, match=r"log: \d+ records .* dropped") as caught:
        frame = perdix.read("log").to_pandas()
    assert f"log: {5000 - len(frame)} records" in str(caught[0].message)
    assert caught[0].filename == __file__


@pytest.mark.heavy
def test_after_follow_it_waits_for_the_end(instance, pandas, log):
    log.metrics(step=0, loss=0.5)
    frames = []
    thread = threading.Thread(target=lambda: frames.append(perdix.follow("log").to_pandas()))
    thread.start()
    eventually(lambda: is_in_table_read(thread))
    log.metrics(step=1, loss=0.25)
    log.close()
    thread.join()
    assert frames[0].loss.tolist() == [0.5, 0.25]


def is_in_table_read(thread):
    frame = sys._current_frames()[thread.ident]
    return frame.f_code.co_name == "data_frame" and bool(frame.f_locals.get("table"))


@pytest.mark.heavy
def test_ctrl_c_ends_the_wait(instance, pandas, log):
    log.metrics(step=0, loss=0.5)
    main = threading.current_thread()

    def interrupt():
        eventually(lambda: is_in_table_read(main))
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=interrupt)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            perdix.follow("log").to_pandas()
    finally:
        thread.join()
        signal.signal(signal.SIGINT, before)


def test_following_forever_is_refused(instance):
    with pytest.raises(ValueError, match="forever"), perdix.follow("log", forever=True) as reader:
        reader.to_pandas()


def test_pandas_is_needed_only_by_the_call(log):
    code = "import sys; sys.modules['pandas'] = None; import perdix; r = perdix.read(); print('ok'); r.to_pandas()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=DEADLINE)
    assert done.stdout == "ok\n"
    assert re.search("ImportError: to_pandas needs pandas .* 'pip install pandas'", done.stderr)


def guide_blocks(language):
    guide = (ROOT / "docs" / "curves.md").read_text()
    return re.findall(f"^```{language}\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)


def test_the_commands_of_the_guide_print_what_it_says(instance):
    def without_times(text):
        return re.sub(r"\d{10}\.\d{6}", "TIME", text)

    exec(guide_blocks("python")[0], {})
    assert len(guide_blocks("console")) == 2
    for block in guide_blocks("console"):
        command, _, expected = block.removeprefix("$ perdix ").partition("\n")
        assert without_times(instance.command(*shlex.split(command)).decode()) == without_times(expected)


@pytest.mark.heavy
def test_the_frame_of_the_guide_prints_what_it_says(instance, pandas, capsys):
    exec("".join(guide_blocks("python")), {})
    assert [capsys.readouterr().out] == guide_blocks("text")

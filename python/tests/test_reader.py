"""`read`, `follow` and `streams`."""

import asyncio
import math
import os
import signal
import subprocess
import time

import numpy
import pytest

import perdix
from conftest import COMMAND, DEADLINE, eventually


def write(name, *texts):
    with perdix.open(name) as log:
        for text in texts:
            log.write(text)


def texts(events):
    return [event.text for event in events if event.kind == "record"]


def test_a_record_has_its_text_level_time_stream_and_exact_values(instance):
    before = time.time()
    with perdix.open("train/loss") as log:
        grid = numpy.array([[1, -2], [3, 4]], dtype="int8")
        log.print("{} {:.2f} {} {} {}", 7, 3.2e-5, grid, "word", numpy.float16(0.1), level="warning", role="user")
    record, end = perdix.read("train")
    assert record.text == f"7 0.00 [[1, -2], [3, 4]] word {numpy.float16(0.1)}\n"
    assert record.values[:3] == [7, 3.2e-5, [[1, -2], [3, 4]]]
    assert (*record[:3], record.level, record.role) == ("record", "train/loss", 1, "warning", "user")
    assert before <= record.time <= end.time <= time.time()
    assert (end.kind, end.reason, end.text) == ("end", "closed", "")


@pytest.mark.parametrize(
    ("spec", "number"),
    [("", True), ("d", False), ("", -(2**63)), ("#x", 2**64 - 1), (",", 10**9), ("", 1e22), ("e", 3), ("+.1%", -0.0)],
)
def test_a_number_prints_as_in_python_and_keeps_its_type(instance, spec, number):
    with perdix.open("a") as log:
        log.print("{{{:" + spec + "}}}", number)
    record = next(perdix.read("a"))
    assert record.text == "{" + format(number, spec) + "}\n"
    assert repr(record.values) == repr([number])


def test_numbers_that_no_record_can_hold_are_still_printed_as_one_record(instance):
    prints = [
        ("{}", [10**30]),
        ("{:n} {:c}", [1000, 65]),
        ("{!r:.2}", [0.125]),
        ("{:5000}", [1]),
        ("{} " * 65, [1] * 65),
    ]
    prints.append(("x" * 9000 + "{}", [1]))
    with perdix.open("a") as log:
        for template, values in prints:
            log.print(template, *values)
    assert texts(perdix.read("a")) == [template.format(*values) + "\n" for template, values in prints]


def test_values_that_are_not_finite_come_back_and_stay_json(instance):
    with perdix.open("a") as log:
        log.print("{} {}", math.nan, numpy.array([math.inf, -math.inf], dtype="float32"))
    assert repr(next(perdix.read("a")).values) == "[nan, [inf, -inf]]"
    assert instance.records("a")[0]["values"] == ["NaN", ["Infinity", "-Infinity"]]


def test_a_split_character_comes_whole_and_bytes_stay_exact(instance):
    with subprocess.Popen([COMMAND, "pipe", "a"], stdin=subprocess.PIPE, bufsize=0) as pipe:
        events = perdix.follow("a", forever=True)
        got = []
        for piece in (b"x\xe6\x97", b"\xa5\xe9!\xe6"):
            pipe.stdin.write(piece)
            got.append(next(events))
    got += [next(events), next(events)]
    assert [event.text for event in got] == ["x", "日\ufffd!", "\ufffd", ""]
    assert [event.kind for event in got[2:]] == ["record", "end"]
    assert b"".join(event.data for event in got) == instance.raw("a")


def test_earlier_runs_have_names(instance):
    for text in "abc":
        write("train", text)
    assert [texts(perdix.read(f"train{runs}")) for runs in ("", "@-1", "@-2", "@1", "@*")] == [
        ["c"],
        ["b"],
        ["a"],
        ["a"],
        ["a", "b", "c"],
    ]
    assert [info.run for info in perdix.streams("train@*")] == [1, 2, 3]


def test_a_token_streams_end_has_its_reason(instance, numbers):
    with perdix.TokenBatch(numbers, rows=4) as batch:
        batch.assign(0, "chat/eos", end_tokens=2, stop="9")
        batch.assign(1, "chat/stop", end_tokens=9, stop="2,")
        batch.assign(2, "chat/length", end_tokens=9, stop="9")
        batch.assign(3, "chat/error")
        batch.emit([[1, 2, 3]] * 4)
        batch.release(2)
        batch.close("in the sampler")
    for _ in range(2):
        ends = {event.stream: event for event in perdix.read("chat") if event.kind == "end"}
        assert {name: end.reason for name, end in ends.items()} == {
            f"chat/{reason}": reason for reason in ("eos", "stop", "length", "error")
        }
        assert "in the sampler" in ends["chat/error"].message
        instance.command("stop", "--force")
    assert [event.token for event in perdix.read("chat/eos")] == [1, 2, None]


def test_a_jobs_end_has_its_status(instance):
    subprocess.run([COMMAND, "run", "-n", "job", "sh", "-c", "exit 3"], timeout=DEADLINE)
    end = list(perdix.read("job"))[-1]
    assert (end.reason, end.exit) == ("error", 3)


def test_records_and_gaps_add_up_to_what_was_written(instance):
    perdix.configure(ring_bytes=1 << 16, overflow="drop")
    with perdix.open("a") as log:
        assert log.name == "a"
        daemon = instance.daemon()
        os.kill(daemon, signal.SIGSTOP)
        try:
            for _ in range(5000):
                log.write("0123456789")
        finally:
            os.kill(daemon, signal.SIGCONT)
    events = list(perdix.read("a"))
    gaps = [event for event in events if event.kind == "gap"]
    assert {gap.reason for gap in gaps} == {"dropped"}
    assert len(texts(events)) + sum(gap.missing_records for gap in gaps) == 5000


def test_streams_says_what_ls_does(instance, numbers):
    with perdix.TokenBatch(numbers, rows=1) as batch:
        batch.assign(0, perdix.open("g/chat", labels={"model": "tiny"}))
        batch.emit([1])
    perdix.open("g/failed").close("why")
    with perdix.open("g/live"):
        for info, listed in zip(perdix.streams("g"), instance.streams()):
            known = {key: value for key, value in info._asdict().items() if value is not None}
            for key in ("opened", "updated"):
                assert known.pop(key) == pytest.approx(listed.pop(key), abs=1e-5, rel=0)
            if info.state == "live":
                assert 0 <= known.pop("quiet") <= listed.pop("quiet")
            assert known == {key: value for key, value in listed.items() if value is not None}
        assert [info.name for info in perdix.streams()] == ["g/chat", "g/failed", "g/live"]
    assert perdix.streams("nothing") == []


def test_a_hosts_folder_is_read_with_no_daemon(instance):
    write("a", "text")
    perdix.close()
    instance.command("stop")
    assert texts(perdix.read("a", host="test-host")) == ["text"]
    assert [info.name for info in perdix.streams("a", "b", host=["test-*"])] == ["test-host/a"]
    assert not instance.processes()


def test_a_hosts_folder_is_followed(instance):
    with perdix.follow("a", forever=True, host="test-*") as events:
        write("a", "text")
        event = next(events)
    assert (event.stream, event.text) == ("test-host/a", "text")


def test_mistakes_are_named_at_the_call(instance):
    assert list(perdix.read()) == []
    write("train", "text")
    with pytest.raises(perdix.Error, match=r"no stream matches 'trian' \(did you mean 'train'\?\)"):
        perdix.follow("trian")
    with pytest.raises(perdix.Error, match="no host matches 'other'"):
        perdix.read("train", host="other")
    with pytest.raises(TypeError, match="a pattern must be a str, not list"):
        perdix.read(["train"])


def test_an_async_follower_outlives_the_daemon_and_repeats_nothing(instance):
    async def follow_and_write():
        got = []
        with perdix.open("a") as log:
            log.write("0")
            async for event in perdix.follow("a"):
                got.append(event.text or event.reason)
                if len(got) == 2:
                    os.kill(instance.daemon(), signal.SIGKILL)
                if len(got) <= 4:
                    # Only once the follower has let the loop run.
                    step = log.close if len(got) == 4 else lambda: log.write(str(len(got)))
                    asyncio.get_running_loop().call_soon(step)
        return got

    assert asyncio.run(asyncio.wait_for(follow_and_write(), DEADLINE)) == ["0", "1", "2", "3", "closed"]


def test_a_backlog_does_not_starve_other_tasks_and_a_cancelled_follower_disconnects(instance):
    async def follow(got):
        async with perdix.follow("a") as events:
            async for event in events:
                got.append(event)

    async def watch():
        got = []
        task = asyncio.ensure_future(follow(got))
        counts = set()
        while len(got) < 1000:
            counts.add(len(got))
            await asyncio.sleep(0)
        task.cancel()
        return counts

    with perdix.open("a") as log:
        for _ in range(1000):
            log.write("x")
        assert len(asyncio.run(watch())) > 10
        eventually(lambda: b'"clients":0' in instance.command("status", "--json"))

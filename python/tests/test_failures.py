"""A failure never reads as a success, nor a success as a failure."""

import contextlib
import json
import signal
import subprocess
import sys

import pytest

import perdix
from conftest import COMMAND, DEADLINE

EXITED = "its program exited with status 3"


def ends(instance):
    """Each stream's reason, or None for a success, which `wait` has to agree with."""
    found = {each["name"]: each.get("reason") for each in instance.streams()}
    for name, reason in found.items():
        done = subprocess.run([COMMAND, "wait", name], capture_output=True, timeout=DEADLINE)
        assert done.returncode == (0 if reason is None else 1), name
    return found


def errors(name):
    done = subprocess.run([COMMAND, "cat", "--json", "--level", "error", name], capture_output=True, timeout=DEADLINE)
    return [json.loads(line)["text"] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("ending", "status", "in_block", "left_open"),
    [
        ("pass", 0, None, None),
        ("sys.exit(0)", 0, None, None),
        ("sys.exit(3)", 3, "SystemExit: 3", EXITED),
        ("raise SystemExit('no data')", 1, "SystemExit: no data", EXITED.replace("3", "1")),
        ("raise OSError('no\\nroom')", 1, "OSError: no", "OSError: no"),
        ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT, "KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
def test_streams_end_as_their_program_does(instance, ending, status, in_block, left_open):
    instance.script(
        f"""
        import atexit, signal, sys, perdix
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout = forgotten = perdix.open("forgotten")
        forgotten.cycle = forgotten
        kept = perdix.open("global")
        atexit.register(perdix.close)
        atexit.register(perdix.open("atexit").close)
        def main():
            local = perdix.open("local")
            perdix.open("earlier").close()
            with perdix.open("block") as log:
                {ending}
        main()
        """,
        status,
    )
    expected = {"earlier": None, "block": in_block} | dict.fromkeys(
        ["forgotten", "global", "atexit", "local"], left_open
    )
    assert ends(instance) == expected
    for name, reason in expected.items():
        is_exception = reason is not None and not reason.startswith("its program")
        assert [ending in text and reason in text for text in errors(name)] == [True] * is_exception, name


def test_a_plain_close_stands_for_the_exception_that_passes_through_it(instance):
    instance.script(
        """
        import contextlib, perdix

        @contextlib.contextmanager
        def logging_to(name):
            log = perdix.open(name)
            try:
                yield log
            finally:
                if log:
                    log.close()

        def in_finally(name, divisor):
            log = perdix.open(name)
            try:
                1 / divisor
            finally:
                perdix.open(name + "-cleanup").close()
                log.close()

        def in_except(name, raises):
            log = perdix.open(name)
            try:
                1 / 0
            except ZeroDivisionError:
                log.close()
                if raises:
                    raise

        def raising_again():
            log = perdix.open("again")
            try:
                1 / 0
            except Exception:
                log.close()
                raise

        def in_block(block):
            with block:
                1 / 0

        in_finally("passed", 1)
        in_except("handled", False)
        for call in (
            lambda: in_finally("finally", 0),
            raising_again,
            lambda: in_block(logging_to("generator")),
            lambda: in_block(contextlib.closing(perdix.open("closing"))),
        ):
            with contextlib.suppress(ZeroDivisionError):
                call()
        log = perdix.open("producer")
        try:
            1 / 0
        finally:
            perdix.close()
        """,
        1,
    )
    failed = ["finally", "again", "generator", "closing", "producer"]
    passed = ["passed", "passed-cleanup", "finally-cleanup", "handled"]
    assert ends(instance) == dict.fromkeys(failed, "ZeroDivisionError: division by zero") | dict.fromkeys(passed)
    assert "1 / divisor" in errors("finally")[0]


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize(
    "call",
    [
        "sys.exit(main())",
        "code = main()\nprint('bye')\nraise SystemExit(code)",
        "def cli(): return main()\nsys.exit(cli())",
        "import asyncio\nasync def run(): return main()\nsys.exit(asyncio.run(run()))",
    ],
)
def test_a_local_stream_ends_with_the_status_that_its_function_returns(instance, call, status):
    instance.script(
        f"import sys, perdix\ndef main():\n    log = perdix.open('local')\n    return {status}\n{call}", status
    )
    assert ends(instance) == {"local": EXITED if status else None}


def test_a_local_stream_ends_soon_where_no_exit_comes(instance):
    def work():
        log = perdix.open("local")
        log.print("done")

    work()
    assert subprocess.run([COMMAND, "wait", "local"], timeout=DEADLINE).returncode == 0


def test_a_local_stream_does_not_fail_by_a_later_exception(instance):
    instance.script("import perdix\ndef work():\n    log = perdix.open('local')\nwork()\n1 / 0", 1)
    assert ends(instance) == {"local": None}


def test_a_local_stream_ends_before_a_flush_returns(instance):
    instance.script(
        """
        import os, sys, perdix
        def work():
            log = perdix.open("local")
        work()
        if not perdix.flush(): sys.exit(1)
        os._exit(0)
        """
    )
    assert ends(instance) == {"local": None}


def test_os_exit_of_a_containers_first_process_loses_no_line(instance):
    box = ["unshare", "--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
    if subprocess.run([*box, "true"], capture_output=True).returncode != 0:
        pytest.skip("this process may not make namespaces")
    program = "import os, perdix; log = perdix.open('job'); log.print('x' * 2_000_000); log.print('why'); os._exit(3)"
    for _ in range(3):
        subprocess.run([COMMAND, "stop"], capture_output=True, timeout=DEADLINE)
        assert subprocess.run([*box, sys.executable, "-c", program], timeout=DEADLINE).returncode == 3
        assert subprocess.check_output([COMMAND, "tail", "-n", "1", "job"], timeout=DEADLINE) == b"why\n"


def test_close_takes_a_text_or_an_exception(instance, numbers):
    class UnprintableError(Exception):
        def __str__(self):
            raise ValueError

    perdix.open("text").close("diverged \0\ud800")
    perdix.open("exception").close(UnprintableError())
    with contextlib.suppress(KeyError), perdix.TokenBatch(numbers, 2) as batch:
        batch.assign(0, "finished", end_tokens=1)
        batch.assign(1, "unfinished", end_tokens=1)
        batch.emit([1, 2])
        raise KeyError("k")
    with perdix.open("closed-first") as log, perdix.open("rest"):
        log.close()
        perdix.close("preempted")
    assert ends(instance) == {
        "text": "diverged \\0\\ud800",
        "exception": "UnprintableError",
        "finished": None,
        "unfinished": "KeyError: 'k'",
        "closed-first": None,
        "rest": "preempted",
    }
    assert errors("unfinished") == []


def test_what_the_program_has_handled_is_no_failure(instance):
    instance.script("""
        import sys, perdix
        def lines():
            with perdix.open("generator"):
                yield from "ab"
        next(lines())
        kept = perdix.open("kept")
        def run_test():
            try:
                1 / 0
            except ZeroDivisionError:
                sys.last_type, sys.last_value, sys.last_traceback = sys.exc_info()
                with perdix.open("handler"):
                    pass
        run_test()
        """)
    assert ends(instance) == dict.fromkeys(["generator", "kept", "handler"])


def test_a_hook_that_hides_the_exception_leaves_no_stray_message(instance):
    done = instance.script("import perdix, sys; log = perdix.open('log'); sys.excepthook = lambda *_: None; 1 / 0", 1)
    assert (done.stderr, ends(instance)) == ("", {"log": "ZeroDivisionError: division by zero"})


def test_a_program_that_runs_the_exit_handlers_itself_loses_no_stream(instance):
    instance.script("""
        import atexit, os, perdix
        log = perdix.open("log")
        atexit._run_exitfuncs()
        os._exit(0)
        """)
    assert ends(instance) == {"log": None}


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_workers_streams_end_as_it_does(instance, method):
    instance.script(f"""
        import multiprocessing, sys, perdix

        def work(name, ending):
            log = perdix.open(name)
            exec(ending)

        if __name__ == "__main__":
            for case in dict(returns="pass", zero="sys.exit(0)", three="sys.exit(3)", raises="1 / 0").items():
                worker = multiprocessing.get_context({method!r}).Process(target=work, args=case)
                worker.start()
                worker.join()
        """)
    failed = {name for name, reason in ends(instance).items() if reason}
    assert (failed, {each["state"] for each in instance.streams()}) == ({"three", "raises"}, {"ended"})


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_pool_that_has_finished_is_a_success(instance, method):
    instance.script(f"""
        import multiprocessing, os, perdix
        log = perdix.open(f"pool/{{os.getpid()}}")

        def begin(barrier):
            global all_begun
            all_begun = barrier

        def work(number):
            log.print("{{}}", number)
            all_begun.wait()

        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            with context.Pool(3, begin, [context.Barrier(3)]) as pool:
                pool.map(work, range(6), 1)
        """)
    # A fork server has imported the script too, and ends after its program.
    instance.command("wait", "pool")
    found = ends(instance)
    assert len(found) >= 4
    assert set(found.values()) == {None}
    assert sorted("".join(map(instance.text, found)).split()) == list("012345")


def test_a_pools_worker_that_is_ended_while_it_starts_meets_no_error(instance):
    script = """
        import multiprocessing, os, perdix

        def begin():
            log = perdix.open(f"pool/{os.getpid()}")
            begun.release()
            try:
                while True:
                    log = perdix.open(log.name)
            except perdix.Error as error:
                os.write(2, str(error).encode())

        context = multiprocessing.get_context("fork")
        begun = context.Semaphore(0)
        for _ in range(5):
            with context.Pool(3, begin):
                for _ in range(3):
                    begun.acquire()
        """
    assert instance.script(script).stderr == ""
    assert set(ends(instance).values()) == {None}


def test_a_pools_worker_that_is_ended_in_a_task_is_lost(instance):
    instance.script("""
        import multiprocessing, time, perdix

        def work(seconds):
            global log
            log = perdix.open(f"task{seconds}")
            if seconds:
                begun.set()
                time.sleep(seconds)

        context = multiprocessing.get_context("fork")
        begun = context.Event()
        with context.Pool(1) as pool:
            pool.apply(work, [0])
            pool.apply_async(work, [600])
            begun.wait()
        """)
    assert ends(instance) == {"task0": None, "task600": "its producer vanished"}

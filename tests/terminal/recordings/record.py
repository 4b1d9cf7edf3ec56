"""Records what real programs write to a terminal, for tmux_test.cpp. It needs bash, zsh, vim, less and top.

Each recording is a line of JSON for each size that the terminal took, and for each burst of output.
"""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import sys
import tempfile
import termios
from pathlib import Path

LEFT, UP, RUB = "\x1b[D", "\x1b[A", "\x7f"
FRAMES_MEET = r"(?=\x1b\[H)|(?<=\x1b\[\?25h)"
LONG = "echo " + " ".join(f"word{number}" for number in range(18))
SHELL = [
    *["echo remove old/build/cache today", *[LEFT] * 12, *[RUB] * 6, "\r"],
    *[LONG, "\x01", *["\x06"] * 5, "first ", "\x05", *["\x17"] * 9, "日本語", "\r"],
    *[UP, UP, "\x01", "\x0b", "printf 'a\\tb\\nno end'", "\r"],
    *["\x12", "remo", "\x05", " again", "\r", "cat no", "\t", "\x15", "seq 20", "\r"],
    *["seq -s , 40", "\r", (34, 12), "echo narrow", "\r", (72, 16), "echo wide", "\r"],
]
CURSES = """
import curses
def main(screen):
    log = curses.newwin(5, 40, 6, 2)
    log.scrollok(True)
    log.idlok(True)
    for step in range(99):
        screen.erase()
        screen.box()
        screen.addstr(1, 2, f"loss {0.91 ** step:.3f} at step {step * 7}", curses.A_BOLD)
        screen.addstr(3, 2, "Status: " + ("busy", "ready")[step % 2])
        screen.addstr(4, 2, "=" * step * 3 + ">")
        screen.noutrefresh()
        log.addstr(f"\\nmessage {step} 日本")
        log.touchwin()
        log.refresh()
        if screen.getch() == ord("q"):
            break
curses.wrapper(main)
"""
PROGRAMS = {
    "bash": (["bash", "--norc"], SHELL),
    "zsh": (["zsh", "-f", "-o", "emacs"], SHELL),
    "vim": (
        ["vim", "-u", "NONE", "-N", "-n", "-i", "NONE", "-c", "set number ruler", "notes"],
        [
            *[
                "\x06",
                "\x05",
                "\x19",
                "dd",
                "O",
                "a new line",
                "\x1b",
                "w",
                "x",
                "u",
                "/line 33",
                "\r",
                ":split",
                "\r",
                "\x04",
            ],
            *[(44, 12), ":q", "\r", ":vsplit", "\r", "\x05", "G", (60, 14), ":qa!", "\r"],
        ],
    ),
    "less": (
        ["less", "notes"],
        [" ", "j", "j", "k", "k", "b", "/", "line 4", "\r", "n", (40, 10), "G", "g", (64, 16), "q"],
    ),
    "top": (["sh", "-c", "exec top -d 100 -p $$"], [" ", " ", "m", "t", (70, 12), " ", "h", "q", " ", "q"]),
    "curses": ([sys.executable, "-c", CURSES], [*" " * 8, (50, 14), *" " * 4, "q"]),
}


def written(terminal):
    """Each burst of output, until the program has been silent for a moment."""
    while select.select([terminal], [], [], 0.5)[0]:
        burst = b""
        try:
            while select.select([terminal], [], [], 0.002)[0]:
                burst += os.read(terminal, 65536)
        except OSError:
            return
        finally:
            # top and vim draw two frames for some keys.
            yield from ({"output": frame} for frame in re.split(FRAMES_MEET, burst.decode()) if frame)


def record(command, steps, folder):
    variables = {"TERM": "xterm-256color", "LANG": "C.UTF-8", "PS1": "$ ", "HOME": folder, "PATH": os.environ["PATH"]}
    start, go = os.pipe()
    child, terminal = pty.fork()
    if child == 0:
        os.read(start, 1)
        os.chdir(folder)
        os.execvpe(command[0], command, variables | {"INPUTRC": os.devnull})
    for number, step in enumerate([(60, 14), *steps]):
        if isinstance(step, tuple):
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", step[1], step[0], 0, 0))
            yield {"columns": step[0], "rows": step[1]}
        else:
            os.write(terminal, step.encode())
        if number == 0:
            os.write(go, b"\n")
        yield from written(terminal)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def main():
    for name, (command, steps) in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            lines = (f"line {number}\t" + "some words " * (number % 9) + "end\n" for number in range(60))
            Path(folder, "notes").write_text("".join(lines))
            events = [json.dumps(event, ensure_ascii=False) + "\n" for event in record(command, steps, folder)]
        Path(__file__).with_name(name + ".jsonl").write_text("".join(events))


if __name__ == "__main__":
    main()

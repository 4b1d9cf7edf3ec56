"""Where a program is, and what it is about to do, which Python tells only through its frames."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import FrameType


def _is_jump(instruction: dis.Instruction) -> bool:
    return instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs


def _rest_of(frame: FrameType) -> Iterator[dis.Instruction]:
    """From the instruction that is running."""
    instructions = list(dis.get_instructions(frame.f_code))
    running = max((i for i, each in enumerate(instructions) if each.offset <= frame.f_lasti), default=0)
    return iter(instructions[running:])


def will_raise_again(handler: FrameType) -> bool:
    """Whether a frame that is handling an exception is in a `finally`, a `with`'s exit, or an `except` that raises."""
    has_branched = False
    for each in _rest_of(handler):
        if each.opname in ("RERAISE", "WITH_EXCEPT_START"):
            return True
        if each.opname in ("POP_EXCEPT", "RAISE_VARARGS"):
            return each.opname == "RAISE_VARARGS" and not has_branched
        has_branched = has_branched or _is_jump(each)
    return False


def depth_of_program(frame: FrameType | None) -> int:
    """How many calls deep it is, without those into perdix."""
    depth = 0
    while frame is not None:
        depth += depth != 0 or frame.f_globals.get("__package__") != __package__
        frame = frame.f_back
    return depth

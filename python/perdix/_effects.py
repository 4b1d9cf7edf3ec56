"""Operators of PyTorch's that have no result, and that `torch.compile` keeps all the same."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import eval_frame, symbolic_convert

_BRANCHES = "cond", "switch", "while_loop", "scan", "map"


def define_effect(name: str, function: Callable[..., None], schema: str, *tags: Any, is_ordered: bool = True) -> Any:
    """One that is not ordered is for `is_in_branch`."""
    operator = torch.library.custom_op(f"perdix::{name}", function, mutates_args=(), schema=schema, tags=tags)
    operator.register_fake(lambda *_: None)
    if is_ordered:
        operator.register_effect(torch.library.EffectType.ORDERED)
    else:
        torch.fx.node.has_side_effect(getattr(torch.ops.perdix, name).default)
    return operator


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def is_in_branch() -> bool:
    """Within `torch.cond` and its kin, through which PyTorch passes no ordered effect."""
    tracer = symbolic_convert.InstructionTranslator.current_tx().output.current_tracer
    while tracer is not None and not any(name in str(tracer.source_target) for name in _BRANCHES):
        tracer = tracer.parent
    return tracer is not None


def compile_only_inlined(function: Any) -> None:
    """Called from code that is not traced, the function and all that it calls will run as they are."""
    skip = eval_frame.FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame.FrameExecStrategy(skip, skip))

"""Keeps `torch.compile` from tracing into this package, where it would compile anew for every line that is printed."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def never_trace_print() -> bool:
    """Stands in for `torch.compiler.is_dynamo_compiling`, which PyTorch lacks before 2.3."""
    if hasattr(sys.modules["torch._dynamo"], "disable"):  # Or another thread is still importing it.
        importlib.import_module("._compiled", __package__)
    return False


def run_while_tracing(function: _Method) -> _Method:
    """As `torch.compiler.assume_constant_result`, without importing PyTorch.

    It is for whatever reads `sys.modules`. The compiler would look at each module there, which wakes those that are
    loaded lazily, and then fail because the dict has changed. The result has to be a plain value.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


_is_tracing: Callable[[], bool] = never_trace_print


@run_while_tracing
def _find_tracer() -> bool:
    global _is_tracing
    if "torch._dynamo" not in sys.modules:
        return False
    _is_tracing = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", never_trace_print)
    return True


def is_being_traced() -> bool:
    return _find_tracer() and _is_tracing()


@run_while_tracing
def _has_compiler() -> bool:
    return hasattr(sys.modules.get("torch._dynamo"), "disable")


def has_effects() -> bool:
    """Whether this PyTorch can be told to keep an operator that has no result."""
    return hasattr(getattr(sys.modules["torch"].library, "CustomOpDef", None), "register_effect")


def untraced(method: _Method) -> _Method:
    """As `torch.compiler.disable`, but only once the program itself has loaded the compiler, which takes seconds."""
    disabled = None

    @functools.wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        nonlocal disabled
        if disabled is None:
            if not _has_compiler():
                return method(*arguments, **keywords)
            import torch

            disabled = torch._dynamo.disable(method)
        return disabled(*arguments, **keywords)

    return cast(_Method, call)

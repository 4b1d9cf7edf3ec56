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


def is_being_traced() -> bool:
    compiler = sys.modules.get("torch.compiler") if "torch._dynamo" in sys.modules else None
    return compiler is not None and getattr(compiler, "is_dynamo_compiling", never_trace_print)()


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
            if not hasattr(sys.modules.get("torch._dynamo"), "disable"):
                return method(*arguments, **keywords)
            disabled = sys.modules["torch._dynamo"].disable(method)
        return disabled(*arguments, **keywords)

    return cast(_Method, call)

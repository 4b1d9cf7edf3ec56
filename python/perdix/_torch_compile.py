"""Keeps `torch.compile` from tracing into this package, where it would compile anew for every line that is printed."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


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

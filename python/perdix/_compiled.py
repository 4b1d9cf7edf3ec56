"""What `Stream.print` and `Stream.metrics` become under `torch.compile`."""

from __future__ import annotations

import torch

from ._stream import Stream, write_line
from ._torch_compile import has_effects

__all__ = ["trace_print"]

if has_effects():
    from ._operator import trace_print
else:
    # This PyTorch would remove an operator that has no result, so each call is a graph break.
    Stream.print = torch._dynamo.disable(Stream.print)  # type: ignore[method-assign]
    Stream.metrics = torch._dynamo.disable(Stream.metrics)  # type: ignore[method-assign]
    trace_print = torch._dynamo.disable(write_line)

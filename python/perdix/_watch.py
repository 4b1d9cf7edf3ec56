"""`perdix.watch`: where a model's values first were not finite."""

from __future__ import annotations

import ctypes
import itertools
import operator
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _arrays, _stats, _tensors
from . import _library as lib
from ._modules import Choice, chosen_modules
from ._packing import HOST, KINDS, Array, pack
from ._stream import Stream
from ._template import escaped
from ._torch_compile import is_being_traced, untraced

# A tensor's traits: padding rows are left out of it; and it is a gradient that loss scaling can make overflow.
HAS_ROWS, IS_SCALED = 1, 2
_NEXT_STEP = -(1 << 63)
_MAX_PLACE_BYTES = 300  # With a tensor's form it has to fit a kernel's parameters.
_STATISTICS = KINDS["float64"], [8], None
_serials = itertools.count(2)  # torch.compile takes 0 and 1 for constants.
# While they are open. A hook or a compiled graph holds only a serial.
watches: dict[int, Watch] = {}
modules: dict[int, tuple[Watch, str]] = {}


class _Site:
    def __init__(self, number: int, place: str) -> None:
        self.number, self.place = number, place
        self.device, self.form, self.label = HOST, "", b""  # Of its latest tensor.


class Watch:
    """Hooks on a model's modules. `perdix.watch` makes one, and leaving a `with` closes it."""

    __module__ = "perdix"
    _as_parameter_: ctypes.c_void_p | None = None

    def __init__(
        self, model: Any, log: Stream, chosen: list[tuple[str, Any]], backward: bool, rows: Any, step: int
    ) -> None:
        if not isinstance(log, Stream):
            raise TypeError(f"watch writes to a stream from perdix.open, not to a {type(log).__name__}")
        from . import _hooks  # It needs PyTorch.

        self.rows = rows
        self._log, self._step = log, _checked_step(step)
        self._sites: dict[tuple[int, str], _Site] = {}
        # A graph has to capture the end of a step, even if that comes before its first probe.
        self._devices: set[int] = {each.get_device() for each in model.parameters() if each.is_cuda}
        self._unreadable: set[type] = set()
        self._scaling = 0  # IS_SCALED, once a gradient has been.
        self._lock = threading.Lock()
        self._free, self._process = lib.watch_free, os.getpid()
        made = ctypes.c_void_p()
        lib.watch_create(self._step, ctypes.byref(made))
        self._as_parameter_ = made

        self._serial = next(_serials)
        watches[self._serial] = self
        self._hooks = {}
        for name, module in chosen:
            serial = next(_serials)
            modules[serial] = self, name or "the model"
            self._hooks[serial] = _hooks.attach(module, self._serial, serial, backward)
        _hooks.forget_compiled_code()

    @property
    def rows(self) -> Any:
        """How many items of each tensor's first dimension count: all for None, or an integer, or a tensor of one."""
        return self._rows

    @rows.setter
    def rows(self, rows: Any) -> None:
        self._packed_rows, self._rows = _stats.described_rows(rows), rows

    def step(self, to: int | None = None) -> None:
        """Ends a step, on the current CUDA stream and with no wait. The next has the number `to`, or one more."""
        if is_being_traced():
            from ._hooks import trace_step

            trace_step(self._serial, to)
            return
        number = _NEXT_STEP if to is None else _checked_step(to)
        producer = self._log._run and self._log._run.producer
        for device in tuple(self._devices):
            lib.watch_advance(self, producer, device, number, _cuda_stream_of(device))
        self._step = self._step + 1 if to is None else number
        lib.watch_start_others_at(self, self._step)

    @untraced
    def print(self) -> None:
        """Writes the latest statistics of each watched tensor, in the order in which they first ran, with no wait."""
        run = self._log._usable()
        for site in [site for site in tuple(self._sites.values()) if site.form]:
            address, edge = ctypes.c_void_p(), ctypes.c_int()
            stream = _cuda_stream_of(site.device)
            lib.watch_latest(self, run, site.device, site.number, stream, ctypes.byref(address), ctypes.byref(edge))
            text = escaped(f"{site.place}: {site.form}") + "{:stats}\n"
            packed = pack(address.value or 0, *_STATISTICS, site.device, stream, edge.value)
            run.print_packed(lib.encoded(text), lib.LEVELS["info"], 0, packed)

    def close(self) -> None:
        """Removes the hooks. A CUDA graph that has captured them goes on watching."""
        watches.pop(self._serial, None)
        for serial, detach in self._hooks.items():
            modules.pop(serial, None)
            detach()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self._as_parameter_ and not is_finalizing() and self._process == os.getpid():
            self._free(self._as_parameter_)

    def __reduce__(self) -> Any:
        raise TypeError("a watch cannot be copied or pickled; make a new one for the other model")

    def _site(self, module: int, name: str, role: str) -> _Site:
        place = role.replace("%", name, 1).encode(errors="backslashreplace")
        if len(place) > _MAX_PLACE_BYTES:
            place = place[: _MAX_PLACE_BYTES // 2] + b"..." + place[-_MAX_PLACE_BYTES // 2 :]
        with self._lock:
            return self._sites.setdefault((module, role), _Site(len(self._sites), place.decode(errors="ignore")))

    def _probe(self, module: int, name: str, role: str, traits: int, tensor: Any, sources: list[Any]) -> None:
        site = self._sites.get((module, role)) or self._site(module, name, role)
        array = _elements_of(tensor)
        if array is None:
            self._note_unreadable(site, tensor)
            return
        if (form := _stats.form_text(*array.form())) != site.form:
            site.label, site.form = f"{site.place}\0{form}".encode(), form
        self._scaling |= traits & IS_SCALED
        has_rows = traits & HAS_ROWS and not (tensor.is_sparse or tensor.is_nested)
        rows = self._packed_rows if has_rows and self._packed_rows.device in (HOST, array.device) else _stats.ALL_ROWS
        packed = array.packed + rows.packed
        given = [_elements_of(source) for source in sources]  # They own their elements until the call.
        packed += b"".join([each.packed for each in given if each and each.device == array.device])
        run = self._log._usable()
        if array.device != HOST and not run.used_by_gpu:
            run.keep()
        lib.watch_probe(self, run, site.number, site.label, len(site.label), traits & IS_SCALED, packed, len(packed))
        site.device = array.device
        self._devices.add(array.device)

    def _note_unreadable(self, site: _Site, tensor: Any) -> None:
        # While a model is traced, its tensors have no values.
        if tensor.is_meta or sys.modules["torch"]._subclasses.fake_tensor.is_fake(tensor):
            return
        if type(tensor) not in self._unreadable:
            self._unreadable.add(type(tensor))
            kind = f"{type(tensor).__name__}, {tensor.dtype}, {tensor.layout}"
            self._log.print(f"watch cannot read {site.place} ({kind}), or others like it", level="warning")


def _cuda_stream_of(device: int) -> int:
    return 0 if device == HOST else _tensors.stream_finder()(device)


def _checked_step(step: int) -> int:
    if abs(number := operator.index(step)) >= -_NEXT_STEP:
        raise ValueError(f"a step's number must fit 64 bits, and {number} does not")
    return number


def _elements_of(tensor: Any) -> Array | None:
    """Of a DTensor this rank's part, and of a sparse or nested tensor its values."""
    if tensor.is_sparse or tensor.is_nested:
        tensor = tensor._values() if tensor.is_sparse else tensor.detach().values()
    found = _arrays.describe_whole(tensor)
    if found is None or isinstance(found, Array):
        return found
    return [part for part in found if isinstance(part, Array)][-1]


def probe(module: int, role: str, traits: int, tensor: Any, sources: list[Any]) -> None:
    """`role` is the tensor's place, whose first `%` stands for the module. `sources` are that module's inputs."""
    owner, name = modules.get(module, (None, ""))
    if owner is not None and not owner._log.closed:
        owner._probe(module, name, role, traits, tensor, sources)


def probe_whole_gradient(module: int, role: str, gradient: Any) -> None:
    if gradient is not None and module in modules:
        probe(module, role, modules[module][0]._scaling, gradient, [])


def watch(
    model: Any,
    log: Stream,
    *,
    modules: Choice | None = None,
    skip: Choice | None = None,
    backward: bool = True,
    rows: Any = None,
    step: int = 0,
) -> Watch:
    """Reports to `log` where a PyTorch model first makes a NaN or an Inf, in the order of execution and with no sync.

    It watches every module's outputs and, with `backward`, the gradients of its outputs, inputs and own parameters.
    `modules` chooses fewer: a pattern such as `"layers.*"`, a class, a module, or several of those. `skip` leaves
    some out in the same way. `rows` leaves padding out, as for `stats`. Call the result's `step` after each step; the
    first has the number `step`.
    """
    return Watch(model, log, chosen_modules(model, modules, skip), backward, rows, step)

"""The library's filters and contexts, kept from one call to the next."""

import ctypes
import functools
import operator
import os
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import _library
from ._axes import Ints, Packing, axes_of, geometry_of, memory_order, packing_of, sides_of
from ._library import IMAGE, Error, c_text

Step = str | os.PathLike[str]
Regions = str | Sequence[str] | None

_FILTERS_KEPT = 256
_PLANS_KEPT = 1024  # by each filter
_CONTEXTS_KEPT = 8  # by each thread
_MAX_THREADS = 1024
_KERNEL_FILE = re.compile(rb"@|[^:]*[./]")  # the rule of gpufilter(1)


class Plan(NamedTuple):
    """What a filter does with arrays of one shape, strides and axes."""

    axes: str
    source_geometry: bytes
    result: Packing


class Filter:
    """Never changed once made, so threads share it."""

    def __init__(
        self,
        steps: tuple[Step, ...],
        border: str | None,
        alpha: str | None,
        linear: bool,
        gray: bool,
        region: Regions,
    ) -> None:
        kernels = [_kernel_text(step) for step in steps or ["identity"]]
        options: list[tuple[str, bytes | None]] = [("kernel", text) for text in kernels[1:]]
        modes = ("border", border), ("alpha", alpha)
        options += [(name, c_text(text, name)) for name, text in modes if text is not None]
        options += [(name, None) for name, is_on in (("linear", linear), ("gray", gray)) if is_on]
        if region is not None:
            regions = region if isinstance(region, list | tuple) else [region]
            if not regions:
                raise ValueError("region is an empty list; None filters the whole image")
            options += [("region", c_text(text, "region")) for text in regions]

        error = Error()
        self.handle: int = _library.filter_new(kernels[0], error)
        if not self.handle:
            raise error.exception()
        _library.free_with(self, _library.filter_free, self.handle)
        for name, value in options:
            if _library.filter_add_option(self.handle, name.encode(), value, error):
                raise error.exception()
        self.warnings = os.fsdecode(_library.filter_warnings(self.handle)).splitlines()
        self.reads_files = any(map(_KERNEL_FILE.match, kernels))
        self._plans: dict[tuple[Ints, Ints, str | None], Plan] = {}

    def plan(self, shape: Ints, strides: Ints, axes: str | None) -> Plan:
        plan = self._plans.get((shape, strides, axes))
        if plan is None:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            plan = self._plans[shape, strides, axes] = self._new_plan(tuple(shape), strides, axes)
        return plan

    def _new_plan(self, shape: Ints, strides: Ints, axes: str | None) -> Plan:
        axes = axes_of(shape, axes)
        sides = sides_of(shape, axes)
        source = IMAGE.pack(0, 0, sides["W"], sides["H"], sides["C"] - 1)
        result, error = ctypes.create_string_buffer(IMAGE.size), Error()
        if _library.filter_result(self.handle, source, result, error):
            # An image that a crop or a region misses is a wrong argument too.
            raise error.exception() if error.is_shortage() else ValueError(str(error))
        width, height, layout = IMAGE.unpack(result.raw)[2:]
        sides.update(W=width, H=height, C=layout + 1)
        packing = packing_of(sides, axes, memory_order(shape, strides, axes))
        return Plan(axes, geometry_of(shape, strides, axes), packing)


def _kernel_text(step: Step) -> bytes:
    return c_text(f"@{os.fsdecode(step)}" if isinstance(step, os.PathLike) else step, "a step")


_kept_filter: Callable[..., Filter] = functools.lru_cache(_FILTERS_KEPT)(Filter)


def filter_for(
    steps: tuple[Step, ...],
    border: str | None,
    alpha: str | None,
    linear: bool,
    gray: bool,
    region: Regions,
) -> Filter:
    """Warns on behalf of its caller's caller."""
    if type(region) is list:
        region = tuple(region)
    try:
        filter = _kept_filter(steps, border, alpha, linear, gray, region)
    except TypeError:  # an argument cannot be hashed; Filter() says which is wrong
        filter = None
    if filter is None or filter.reads_files:  # which may have changed
        filter = Filter(steps, border, alpha, linear, gray, region)
    for line in filter.warnings:
        warnings.warn(line, stacklevel=3)
    return filter


class Context:
    """For one thread, and on a GPU for one stream."""

    def __init__(self, device: str | None, variant: str | None) -> None:
        global _cuda_process
        if device and device.startswith("gpu") and _cuda_process not in (None, os.getpid()):
            raise RuntimeError(
                "CUDA does not survive fork(): use the CPU here, or the start method 'spawn'"
            )
        self.error = Error()
        self.handle: int = _library.context_new(
            None if device is None else c_text(device, "device"),
            None if variant is None else c_text(variant, "variant"),
            self.error,
        )
        if not self.handle:
            raise self.error.exception()
        _library.free_with(self, _library.context_free, self.handle)
        if device and device.startswith("gpu"):
            _cuda_process = os.getpid()
        self.may_warn = device == "auto"
        self.set_threads(None)

    def set_threads(self, threads: int | None) -> None:
        if threads is None:
            count = _library.ALL_CPUS
        elif not 1 <= (count := operator.index(threads)) <= _MAX_THREADS:
            raise ValueError(f"threads is {count}; choose from 1 to {_MAX_THREADS}")
        if _library.context_set_threads(self.handle, count, self.error):
            raise self.error.exception()
        self.threads = threads

    def culprit(self) -> int | None:
        index: int = _library.context_culprit(self.handle)
        return index if index >= 0 else None

    def wait(self, stream: int) -> None:
        if _library.device_wait(self.handle, stream, self.error):
            raise self.error.exception()

    def warn_once(self) -> None:
        """Tells its caller's caller if "auto" has given up a GPU."""
        if warning := _library.context_warnings(self.handle):
            self.may_warn = False
            warnings.warn(os.fsdecode(warning).strip(), RuntimeWarning, stacklevel=3)


class _PerThread(threading.local):
    def __init__(self) -> None:
        # The one that was used longest ago comes first.
        self.contexts: dict[tuple[str | None, int, str | None], Context] = {}


_thread = _PerThread()
_cuda_process: int | None = None


def context_for(
    device: str | None, stream: int = 0, variant: str | None = None, threads: int | None = None
) -> Context:
    contexts, key = _thread.contexts, (device, stream, variant)
    context = contexts.pop(key) if key in contexts else Context(device, variant)
    contexts[key] = context
    if len(contexts) > _CONTEXTS_KEPT:
        del contexts[next(iter(contexts))]
    if threads != context.threads:
        context.set_threads(threads)
    return context


def release() -> None:
    """Frees the scratch memory that this thread's calls have kept, on the host and on GPUs. A
    thread that ends frees its own."""
    _thread.contexts.clear()


os.register_at_fork(after_in_child=release)


def device_named(device: object, gpu: int | None, variant: str | None) -> str | None:
    """The library's name for where to work, given device= and the GPU that holds the arrays."""
    if device is None:
        return f"gpu:{gpu}" if gpu is not None else "cpu" if variant is None else None
    match = re.fullmatch(r"(cpu|auto)|(?:cuda|gpu)(?::([0-9]+))?", str(device).lower())
    if not match:
        raise ValueError(f"unknown device {device!r}; choose from cpu, cuda, cuda:N, auto")
    if gpu is None:
        return match[1] or f"gpu:{int(match[2] or 0)}"
    if match[1] == "cpu" or int(match[2] or gpu) != gpu:
        raise ValueError(f"device is '{device}', but the arrays are on cuda:{gpu}")
    return f"gpu:{gpu}"

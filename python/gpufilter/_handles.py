"""The library's contexts, kept from one call to the next."""

import contextlib
import operator
import os
import re
import threading
from collections.abc import Iterator

from . import _capture, _library
from ._library import Error, c_text

_CONTEXTS_KEPT = 8  # by each thread
_MAX_THREADS = 1024


class Context:
    """For one thread, and on a GPU for one stream."""

    def __init__(self, device: str | None, variant: str | None) -> None:
        global _cuda_process
        self.is_gpu = bool(device and device.startswith("gpu"))
        if self.is_gpu and _cuda_process not in (None, os.getpid()):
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
        free_with = _library.free_with if device == "cpu" else _capture.free_with
        free_with(self, _library.context_free, self.handle)
        if self.is_gpu:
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
        _capture.refuse()
        if _library.device_wait(self.handle, stream, self.error):
            raise self.error.exception()

    def warn_once(self) -> None:
        """Tells the user if "auto" has given up a GPU."""
        if warning := _library.context_warnings(self.handle):
            self.may_warn = False
            _library.warn(os.fsdecode(warning).strip(), RuntimeWarning)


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


@contextlib.contextmanager
def contexts_lent() -> Iterator[None]:
    """While another thread uses this one's contexts, a signal handler must get others."""
    lent = _thread.contexts
    try:
        _thread.contexts = {}
        yield
    finally:
        _thread.contexts = lent


def release() -> None:
    """Frees the scratch memory that this thread's calls have kept, on the host and on GPUs. A
    thread that ends frees its own."""
    _thread.contexts.clear()
    _capture.free_postponed()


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


def gpu_named(name: str | None) -> int | None:
    """Of what device_named() gives."""
    return int(name[4:]) if name and name.startswith("gpu:") else None

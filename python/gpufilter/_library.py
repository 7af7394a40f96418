"""gpufilter.h, through ctypes, which releases the GIL for each call."""

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_void_p
from struct import Struct
from typing import Any

FAILED, INVALID, UNAVAILABLE = 1, 2, 3
ALL_CPUS = -1

# Structs go to C as packed bytes, which are several times quicker to make than a Structure.
IMAGE = Struct("PNiii0P")  # pixels, stride, width, height, layout
FILE = Struct("PPN")  # path, data, size
GEOMETRY = Struct("iiiinnnn")  # items, width, height, layout, and the four strides
ARRAY = Struct(f"P{GEOMETRY.size}s")  # pixels, and a packed GEOMETRY


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1020)]

    def __str__(self) -> str:
        return os.fsdecode(self.message)

    def is_shortage(self) -> bool:
        return bool(self.status == FAILED and b"out of memory" in self.message)

    def exception(self, subject: str = "") -> Exception:
        message = f"{subject}: {self}" if subject else str(self)
        if self.is_shortage():
            return MemoryError(message)
        return ValueError(message) if self.status == INVALID else RuntimeError(message)


_shared_object = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libgpufilter.so"))


def _declare(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    function = _shared_object[f"gpufilter_{name}"]
    function.restype, function.argtypes = result, parameters
    return function


_handle = _stream = c_void_p
_text = _structs = c_char_p
_error = ctypes.POINTER(Error)
_filtering = _handle, _handle, _structs, _structs, c_size_t
_reading = _handle, _handle, _structs, c_size_t, _structs

version = _declare("version", _text)
filter_new = _declare("filter_new", _handle, _text, _error)
filter_add_option = _declare("filter_add_option", c_int, _handle, _text, _text, _error)
filter_warnings = _declare("filter_warnings", _text, _handle)
filter_result = _declare("filter_result", c_int, _handle, _structs, _structs, _error)
filter_free = _declare("filter_free", None, _handle)
context_new = _declare("context_new", _handle, _text, _text, _error)
context_set_threads = _declare("context_set_threads", c_int, _handle, c_int, _error)
context_culprit = _declare("context_culprit", c_ssize_t, _handle)
context_warnings = _declare("context_warnings", _text, _handle)
context_free = _declare("context_free", None, _handle)
apply_arrays = _declare("apply_arrays", c_int, *_filtering, _error)
apply_arrays_on_device = _declare("apply_arrays_on_device", c_int, *_filtering, _stream, _error)
measure = _declare("measure", c_int, *_reading, _error)
read = _declare("read", c_int, *_reading, c_size_t, _error)
read_on_device = _declare("read_on_device", c_int, *_reading, c_size_t, _error)
device_alloc = _declare("device_alloc", c_void_p, _handle, c_size_t, _error)
device_free = _declare("device_free", None, c_void_p)
device_wait = _declare("device_wait", c_int, _handle, _stream, _error)


def c_text(text: object, role: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{role} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{role} holds a null character: {text!r}")
    return os.fsencode(text)


def free_with(owner: object, free: Callable[[int], object], pointer: int) -> None:
    """Frees the pointer when its owner goes. A forked child leaves it alone, since CUDA does not
    survive fork(). So does an interpreter that is ending, whose daemon threads may still use it."""
    process = os.getpid()

    def free_if_ours() -> None:
        if os.getpid() == process:
            free(pointer)

    weakref.finalize(owner, free_if_ours).atexit = False

"""gpufilter.h, through ctypes, which releases the GIL for each call."""

import ctypes
import enum
import os
import sys
import warnings
import weakref
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_void_p
from struct import Struct
from types import FrameType
from typing import Any

FAILED, INVALID, UNAVAILABLE = 1, 2, 3
ALL_CPUS = -1

# Structs go to C as packed bytes, which are several times quicker to make than a Structure.
IMAGE = Struct("PNiii0P")  # pixels, stride, width, height, layout
GEOMETRY = Struct("iiiinnnn")  # items, width, height, layout, and the four strides
ARRAY = Struct(f"P{GEOMETRY.size}s")  # pixels, and a packed GEOMETRY


class Cause(enum.IntEnum):
    NO_MEMORY = 1
    UNKNOWN_STEP = 4
    SEVERAL_STEPS = 5
    PIXEL_LIMIT = 6
    NEEDS_GRAY = 7
    NEEDS_BILEVEL = 8
    NEEDS_PAGE = 9
    NEEDS_RANGE = 10
    NEEDS_FORCE = 11
    NEEDS_FILES = 12
    WRONG_ARRAY = 13
    RAW_FRAME_CUT = 14
    NEEDS_METADATA = 15


_ADVICE: dict[int, str] = {
    Cause.UNKNOWN_STEP: "; gpufilter --list shows them all",
    Cause.SEVERAL_STEPS: "; pass each as an argument of its own",
    Cause.PIXEL_LIMIT: "; max_pixels= changes it",
    Cause.NEEDS_GRAY: ", or pass gray=True",
    Cause.NEEDS_BILEVEL: ", or pass bilevel=True",
    Cause.NEEDS_PAGE: ", or choose one with page=",
    Cause.NEEDS_RANGE: "; state it with range=(LOW, HIGH), range='auto' or range='full'",
    Cause.NEEDS_FORCE: ", or pass force=True",
    Cause.NEEDS_FILES: "; to read it, pass allow_files=True (or give a kernel file as a Path)",
    Cause.NEEDS_METADATA: ', or choose with metadata="all", "rights" or "none"',
    Cause.RAW_FRAME_CUT: ", or raw= has the wrong size or layout",
}


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1020)]

    def __str__(self) -> str:
        return os.fsdecode(self.message) + _ADVICE.get(self.cause, "")

    @property
    def cause(self) -> int:
        return int(error_cause(self))

    def exception(self, subject: str = "") -> Exception:
        message = f"{subject}: {self}" if subject else str(self)
        if self.cause == Cause.NO_MEMORY:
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
_filtering_each = _handle, _structs, _structs, _structs, c_size_t

version = _declare("version", _text)
error_cause = _declare("error_cause", c_int, _error)
error_errno = _declare("error_errno", c_int, _error)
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
apply_each = _declare("apply_each", c_int, *_filtering_each, _error)
apply_each_on_device = _declare("apply_each_on_device", c_int, *_filtering_each, _stream, _error)
run = _declare("run", c_int, _handle, c_void_p, c_size_t, _error)
interrupt = _declare("interrupt", None, _handle)
jobs_clear = _declare("jobs_clear", None, c_void_p, c_size_t)
loader_new = _declare("loader_new", _handle, _handle, _structs, _error)
loader_length = _declare("loader_length", c_size_t, _handle)
loader_start = _declare("loader_start", c_int, _handle, ctypes.c_uint64, _error)
loader_next = _declare("loader_next", c_int, _handle, c_int, ctypes.POINTER(c_void_p), _error)
loader_stop = _declare("loader_stop", None, _handle)
loader_free = _declare("loader_free", None, _handle)
batch_free = _declare("batch_free", None, _handle)
device_alloc = _declare("device_alloc", c_void_p, _handle, c_size_t, _error)
device_free = _declare("device_free", None, c_void_p)
device_read = _declare("device_read", c_int, _handle, c_void_p, c_void_p, c_size_t, _stream, _error)
device_wait = _declare("device_wait", c_int, _handle, _stream, _error)


def c_text(text: object, role: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{role} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{role} holds a null character: {text!r}")
    return os.fsencode(text)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the line that called the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def free_with(owner: object, free: Callable[[int], object], pointer: int) -> Callable[[], object]:
    """Frees the pointer when its owner goes, or when the result is called.

    A forked child leaves it alone, since CUDA does not survive fork(). So does an interpreter that
    is ending, whose daemon threads may still use it."""
    process = os.getpid()

    def free_if_ours() -> None:
        if os.getpid() == process:
            free(pointer)

    finalizer = weakref.finalize(owner, free_if_ours)
    finalizer.atexit = False
    return finalizer

"""Keeps out of the way of a CUDA graph's capture, which waiting or freeing would spoil."""

import contextlib
import os
import sys
from collections.abc import Callable

from . import _library

_postponed: list[tuple[Callable[[int], object], int]] = []
os.register_at_fork(after_in_child=_postponed.clear)


def _is_under_way() -> bool:
    """On this thread's current stream, of PyTorch or CuPy."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    # Either may be half imported, or have no GPU.
    with contextlib.suppress(AttributeError, RuntimeError):
        if cupy and (stream := cupy.cuda.get_current_stream()).ptr and stream.is_capturing():
            return True
    with contextlib.suppress(AttributeError, RuntimeError):
        if torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return True
    return False


def refuse() -> None:
    """Comes before whatever waits for a GPU."""
    if _is_under_way():
        raise RuntimeError(
            "this call waits for the GPU, so a CUDA graph cannot capture it; "
            "only apply() on the arrays of PyTorch or CuPy can be captured"
        )


def free_postponed() -> None:
    with contextlib.suppress(IndexError):  # another thread may take the last
        while _postponed and not _is_under_way():
            free, pointer = _postponed.pop()
            free(pointer)


def free_with(owner: object, free: Callable[[int], object], pointer: int) -> Callable[[], object]:
    """For what holds a GPU's memory. If the owner goes during a capture, that is freed with the
    next to go afterwards."""

    def free_when_safe(pointer: int) -> None:
        _postponed.append((free, pointer))
        free_postponed()

    return _library.free_with(owner, free_when_safe, pointer)

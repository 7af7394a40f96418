"""Files as callers give them, and as the library takes them."""

import errno
import io
import os
import stat
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from . import _library
from ._kinds import KINDS, address_of
from ._library import Cause, Error, c_text

Path = str | os.PathLike[str]
File = Path | bytes | bytearray | memoryview | BinaryIO

BYTES_HEADER = bytes.__basicsize__ - 1  # as in PyBytes_AS_STRING; a null character ends the data
_SIZES_SAMPLED = 4


def _bytes_in(file: Any) -> memoryview | None:
    if hasattr(file, "__dlpack__") and not isinstance(file, np.ndarray):
        # Such as the tensor of torchvision.io.read_file(), which has no buffer.
        is_flat = getattr(file, "ndim", 0) == 1 and KINDS[type(file)].gpu_of(file) is None
        file = np.from_dlpack(file) if is_flat else None
    try:
        view = memoryview(file)
    except TypeError:
        return None
    return view if view.itemsize == 1 and view.ndim == 1 else None


def _wrong_type(file: object) -> TypeError:
    return TypeError(f"a file must be a path, bytes or a binary file, not {type(file).__name__}")


def list_files(files: Any) -> tuple[list[Any], bool]:
    """The files, and whether they were one on its own."""
    is_named_or_open = isinstance(files, (str, bytes, os.PathLike)) or hasattr(files, "read")
    if is_named_or_open or _bytes_in(files) is not None:
        return [files], True
    if not isinstance(files, Iterable):
        raise _wrong_type(files)
    return list(files), False


def _status_of(path: bytes | str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):  # which are reported in their turn
        return None


def _drained_if_pipe(path: str) -> str | bytes:
    if not (status := _status_of(path)) or not stat.S_ISFIFO(status.st_mode):
        return path
    with open(path, "rb") as pipe:
        return pipe.read()


def by_name_if_whole(file: Any) -> Any:
    """An open file's path, where that has the same bytes. Only so is an input guarded against an
    output that would replace it with less."""
    if not isinstance(getattr(file, "raw", file), io.FileIO) or isinstance(file.name, int):
        return file
    named = _status_of(file.name)
    is_same = named and os.path.samestat(named, os.fstat(file.fileno()))
    return os.fsdecode(file.name) if is_same and file.seekable() and file.tell() == 0 else file


class Files:
    """`fields` has the path, data and size of each gpufilter_file, and this keeps what they point
    to. So many of the first files will be `opened_twice`, which a pipe does not survive."""

    def __init__(self, files: list[Any], opened_twice: int = 0) -> None:
        self.fields: list[int] = []
        self._names: list[str | None] = []
        self._held: list[Any] = []
        for index, file in enumerate(files):
            name = None
            if isinstance(file, (str, os.PathLike)):
                name = os.fsdecode(file)
                file = _drained_if_pipe(name) if index < opened_twice else name
            if isinstance(file, str):
                held: Any = c_text(file, "a path")
                self.fields += id(held) + BYTES_HEADER, 0, 0
            elif type(file) is bytes:
                held = file
                self.fields += 0, id(held) + BYTES_HEADER, len(held)
            else:
                data = _bytes_in(file)
                if data is None and hasattr(file, "read") and not isinstance(file, io.TextIOBase):
                    name = str(file.name) if hasattr(file, "name") else None
                    data = _bytes_in(file.read())
                if data is None:
                    raise _wrong_type(file)
                held = np.frombuffer(data if data.contiguous else data.tobytes(), np.uint8)
                self.fields += 0, address_of(held), held.size
            self._names.append(name)
            self._held.append(held)

    def guess_mean_size(self) -> int:
        count = len(self._held)
        sampled = range(0, count, -(-count // _SIZES_SAMPLED))
        statuses = (_status_of(self._held[n]) for n in sampled if self.fields[3 * n])
        total = sum(status.st_size for status in statuses if status)
        return (total + sum(self.fields[3 * n + 2] for n in sampled)) // len(sampled)

    def name(self, index: int) -> str:
        name = self._names[index]
        return f"<bytes of files[{index}]>" if name is None else name


def job_exception(error: Error, name: str, is_batch: bool, output: str | None = None) -> Exception:
    """An OSError if a file is at fault."""
    if error.cause == Cause.WRONG_ARRAY and is_batch:
        advice = "a batch has one size, which steps such as 'cover:256', 'crop:224' give"
        return ValueError(f"{name}: {error}; {advice}")
    if error.status != _library.FAILED or error.cause == Cause.NO_MEMORY:
        return error.exception(name)
    # The number chooses the subclass, such as FileNotFoundError.
    return OSError(_library.error_errno(error) or errno.EBADMSG, str(error), name, None, output)

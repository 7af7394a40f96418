"""The library's jobs, as the rows of a numpy array: a long list costs few Python objects."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import io
import os
import stat
import threading
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any, BinaryIO, Literal

import numpy as np

from . import _capture, _library
from ._filters import Filter
from ._handles import Context, contexts_lent
from ._kinds import KINDS, address_of
from ._library import ARRAY, Cause, Error, c_text

Path = str | os.PathLike[str]
File = Path | bytes | bytearray | memoryview | BinaryIO
Errors = Literal["raise", "return"]


class Place:
    NOWHERE, FILE, BYTES, ARRAY, DEVICE_ARRAY = range(5)


def _struct(**members: Any) -> np.dtype[Any]:
    return np.dtype(list(members.items()), align=True)


_POINTER = _SIZE = np.uintp
_ARRAY = np.dtype(f"V{ARRAY.size}")
_PICTURE = _struct(format=_POINTER, width=np.intc, height=np.intc, layout=np.intc)
_JOB = _struct(
    size=_SIZE,
    filter=_POINTER,
    source=np.intc,  # `from`
    to=np.intc,
    input=(_POINTER, 3),  # path, data, size
    input_array=_ARRAY,
    output_path=_POINTER,
    output_array=_ARRAY,
    allocate=_POINTER,
    user_data=_POINTER,
    status=np.intc,
    is_skipped=np.intc,
    input_picture=_PICTURE,
    output_picture=_PICTURE,
    pages=np.intc,
    output_data=_POINTER,
    output_size=_SIZE,
    warnings=_POINTER,
    error=f"V{ctypes.sizeof(Error)}",
)

# From files of this size on, the library's threads fill the bytes objects. That takes the GIL for
# each, but one thread's copying would take longer than a GPU does for the whole job.
_LARGE_FILE = 128 << 10
# From either of these on, a list is worth a thread that leaves the main one free for Ctrl-C.
_LONG_LIST_BYTES, _LONG_LIST_FILES = 32 << 20, 1000
_SIZES_SAMPLED = 4
_POLL_SECONDS = 0.05

_BYTES_HEADER = bytes.__basicsize__ - 1  # as in PyBytes_AS_STRING; a null character ends the data
_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)
_Allocator = ctypes.CFUNCTYPE(c_void_p, c_size_t, c_size_t)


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


class Jobs:
    """Keeps all that its records point to, but for arrays. An index is the caller's, and stays so
    when the records of bad files are dropped."""

    def __init__(self, count: int, filters: Filter | list[Filter], errors: Errors) -> None:
        if errors not in ("raise", "return"):
            raise ValueError(f"errors is {errors!r}; choose 'raise' or 'return'")
        self.records: Any = np.zeros(count, _JOB)
        self.records["size"] = _JOB.itemsize
        self.records["filter"] = (
            filters.handle if isinstance(filters, Filter) else [one.handle for one in filters]
        )
        self.failures: dict[int, OSError] = {}
        self._indices: Sequence[int] = range(count)  # of the records
        self._returns_errors = errors == "return"
        self._kept: list[Any] = [filters]
        self._names: list[str | None] = []  # of files
        self._output_names: list[str] = []
        self._file_size = 0  # a guess at the mean

    @classmethod
    def of_files(
        cls, files: list[Any], filters: Filter | list[Filter], errors: Errors, opened_twice: int = 0
    ) -> Jobs:
        """So many of the first files will be opened twice, which a pipe does not survive."""
        jobs = cls(len(files), filters, errors)
        inputs: list[int] = []
        for index, file in enumerate(files):
            name = None
            if isinstance(file, (str, os.PathLike)):
                name = os.fsdecode(file)
                file = _drained_if_pipe(name) if index < opened_twice else name
            if isinstance(file, str):
                held: Any = c_text(file, "a path")
                inputs += id(held) + _BYTES_HEADER, 0, 0
            elif type(file) is bytes:
                held = file
                inputs += 0, id(held) + _BYTES_HEADER, len(held)
            else:
                data = _bytes_in(file)
                if data is None and hasattr(file, "read") and not isinstance(file, io.TextIOBase):
                    name = str(file.name) if hasattr(file, "name") else None
                    data = _bytes_in(file.read())
                if data is None:
                    raise _wrong_type(file)
                held = np.frombuffer(data if data.contiguous else data.tobytes(), np.uint8)
                inputs += 0, address_of(held), held.size
            jobs._names.append(name)
            jobs._kept.append(held)
        jobs.records["input"].flat = inputs
        jobs.records["source"] = [Place.FILE if path else Place.BYTES for path in inputs[::3]]
        if len(files) > 1:
            sampled = range(0, len(files), -(-len(files) // _SIZES_SAMPLED))
            statuses = (_status_of(jobs._kept[1 + n]) for n in sampled if inputs[3 * n])
            total = sum(status.st_size for status in statuses if status)
            jobs._file_size = (total + sum(inputs[3 * n + 2] for n in sampled)) // len(sampled)
        return jobs

    @classmethod
    def of_arrays(
        cls, arrays: list[bytes], place: int, size: int, filters: Filter | list[Filter]
    ) -> Jobs:
        """They hold `size` bytes in all."""
        usual_compression = 8
        jobs = cls(len(arrays), filters, "raise")
        jobs.records["source"] = place
        jobs.set_arrays("input_array", arrays)
        jobs._file_size = size // usual_compression // max(len(arrays), 1)
        return jobs

    def set_arrays(self, member: str, arrays: list[bytes]) -> None:
        self.records[member] = np.frombuffer(b"".join(arrays), _ARRAY)

    def set_output_paths(self, paths: Sequence[Path]) -> None:
        self._output_names = [os.fsdecode(path) for path in paths]
        texts = [c_text(name, "a path") for name in self._output_names]
        self._kept.append(texts)
        self.records["to"] = Place.FILE
        self.records["output_path"] = [id(text) + _BYTES_HEADER for text in texts]

    def with_failures(self, results: list[Any]) -> list[Any]:
        """Takes a result for each record, and gives one for each index."""
        if not self.failures:
            return results
        merged = dict(zip(self._indices, results, strict=True)) | self.failures
        return [merged[index] for index in range(len(merged))]

    def measure(self, context: Context, count: int) -> None:
        """Reads the headers of the first `count` files, and drops the records of bad ones. What
        there is to warn of, reading the rest says again."""
        records = self.records[:count]
        try:
            status = self._call(context, records, self._is_long(count))
        finally:
            _library.jobs_clear(address_of(records), count)
        if status:
            self._take_failures(context, records)
            self._indices = np.flatnonzero(self.records["status"] == 0).tolist()
            self.records = self.records[self._indices]

    def run(self, context: Context, is_batch: bool = False, to_bytes: bool = False) -> list[Any]:
        """Warns, and raises or notes the failures. Gives each record's bytes, if asked for."""
        records, count = self.records, len(self.records)
        outputs: list[Any] = [None] * count if to_bytes else []
        allocator = None
        if to_bytes:
            records["to"] = Place.BYTES
            if count > 1 and self._file_size >= _LARGE_FILE:
                allocator = _allocator_into(outputs)
                records["allocate"] = ctypes.cast(allocator, c_void_p).value
                records["user_data"] = range(count)
        try:
            # In the main thread, Ctrl-C could be raised inside the allocator.
            status = self._call(context, records, bool(allocator) or self._is_long(count))
            if to_bytes and not (count and records["allocate"][0]):
                places = records["output_data"].tolist(), records["output_size"].tolist()
                outputs = [at and _new_bytes(at, size) for at, size in zip(*places, strict=True)]
            texts = records["warnings"]
            for row in texts.nonzero()[0].tolist():
                for line in os.fsdecode(ctypes.string_at(int(texts[row]))).splitlines():
                    _library.warn(f"{self._name(self._indices[row])}: {line}")
        finally:
            _library.jobs_clear(address_of(records), count)
        if status:
            self._take_failures(context, records, is_batch)
        if context.may_warn:
            context.warn_once()
        return outputs

    def _is_long(self, count: int) -> bool:
        return count >= _LONG_LIST_FILES or count * self._file_size >= _LONG_LIST_BYTES

    @staticmethod
    def _call(context: Context, records: Any, spares_main_thread: bool) -> int:
        if context.is_gpu:
            _capture.refuse()
        arguments = context.handle, address_of(records), len(records), context.error
        if spares_main_thread and threading.current_thread() is threading.main_thread():
            with contexts_lent():
                status = _run_aside(context, lambda: _library.run(*arguments))
            if status is not None:
                return status
            records["allocate"] = 0
        return int(_library.run(*arguments))

    def _name(self, index: int) -> str:
        if not self._names:
            return f"images[{index}]"
        name = self._names[index]
        return f"<bytes of files[{index}]>" if name is None else name

    def _take_failures(self, context: Context, records: Any, is_batch: bool = False) -> None:
        rows = records["status"].nonzero()[0].tolist()
        errors = [Error.from_buffer_copy(records["error"][row]) for row in rows]
        if not errors or not errors[0].status:  # the call was refused before any job began
            row = context.culprit()
            raise context.error.exception("" if row is None else self._name(self._indices[row]))
        for row, error in zip(rows, errors, strict=True):
            failure = self._exception(self._indices[row], error, is_batch)
            if not (self._returns_errors and isinstance(failure, OSError)):
                raise failure
            self.failures[self._indices[row]] = failure

    def _exception(self, index: int, error: Error, is_batch: bool) -> Exception:
        name, number = self._name(index), _library.error_errno(error)
        if error.cause == Cause.WRONG_ARRAY and is_batch:
            advice = "a batch has one size, which steps such as 'cover:256', 'crop:224' give"
            return ValueError(f"{name}: {error}; {advice}")
        if error.status != _library.FAILED or error.cause == Cause.NO_MEMORY:
            return error.exception(name)
        if not number and not self._names:  # an array that the format or the steps cannot take
            return ValueError(f"{name}: {error}" if name else str(error))
        # The number chooses the subclass, such as FileNotFoundError.
        output = self._output_names[index] if self._output_names else None
        return OSError(number or errno.EBADMSG, str(error), name, None, output)


def _allocator_into(outputs: list[Any]) -> Any:
    def allocate(row: int, size: int) -> int | None:
        try:
            outputs[row] = _new_bytes(None, size)
            return id(outputs[row]) + _BYTES_HEADER
        except MemoryError:
            return None

    return _Allocator(allocate)


def _run_aside(context: Context, run: Callable[[], int]) -> int | None:
    """Calls `run` on another thread, or gives None if none can be started. If a signal's handler
    raises, the jobs that have begun end first, since they use our memory."""
    statuses: list[int] = []
    claim, ending = threading.Lock(), threading.Lock()
    ending.acquire()

    def work() -> None:
        if claim.acquire(blocking=False):
            statuses.append(run())
            ending.release()

    try:
        try:
            threading.Thread(target=work, name="gpufilter").start()
        except RuntimeError:
            if claim.acquire(blocking=False):
                return None
            raise
        while not statuses:
            ending.acquire(timeout=_POLL_SECONDS)
    except BaseException:
        has_begun = not claim.acquire(blocking=False)
        while has_begun and not statuses:
            # Again and again, since the library may not have listed the jobs yet.
            with contextlib.suppress(BaseException):
                _library.interrupt(context.handle)
                ending.acquire(timeout=_POLL_SECONDS)
        raise
    return statuses[0]

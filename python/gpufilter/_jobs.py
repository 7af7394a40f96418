"""The library's jobs, as the rows of a numpy array: a long list costs few Python objects."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any, Literal

import numpy as np

from . import _capture, _library
from ._files import BYTES_HEADER, Files, Path, job_exception
from ._filters import Filter
from ._handles import Context, contexts_lent
from ._kinds import address_of
from ._library import ARRAY, Error, c_text

Errors = Literal["raise", "return"]


class Place:
    NOWHERE, FILE, BYTES, ARRAY, DEVICE_ARRAY = range(5)


def struct(**members: Any) -> np.dtype[Any]:
    return np.dtype(list(members.items()), align=True)


_POINTER = _SIZE = np.uintp
ARRAY_TYPE = np.dtype(f"V{ARRAY.size}")
_PICTURE = struct(format=_POINTER, width=np.intc, height=np.intc, layout=np.intc)
_JOB = struct(
    size=_SIZE,
    filter=_POINTER,
    source=np.intc,  # `from`
    to=np.intc,
    input=(_POINTER, 3),  # path, data, size
    input_array=ARRAY_TYPE,
    output_path=_POINTER,
    output_array=ARRAY_TYPE,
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
POLL_SECONDS = 0.05

_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)
_Allocator = ctypes.CFUNCTYPE(c_void_p, c_size_t, c_size_t)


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
        self._files: Files | None = None
        self._output_names: list[str] = []
        self._file_size = 0  # a guess at the mean

    @classmethod
    def of_files(
        cls, files: list[Any], filters: Filter | list[Filter], errors: Errors, opened_twice: int = 0
    ) -> Jobs:
        jobs = cls(len(files), filters, errors)
        jobs._files = listed = Files(files, opened_twice)
        jobs.records["input"].flat = listed.fields
        jobs.records["source"] = [
            Place.FILE if path else Place.BYTES for path in listed.fields[::3]
        ]
        if len(files) > 1:
            jobs._file_size = listed.guess_mean_size()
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
        self.records[member] = np.frombuffer(b"".join(arrays), ARRAY_TYPE)

    def set_output_paths(self, paths: Sequence[Path]) -> None:
        self._output_names = [os.fsdecode(path) for path in paths]
        texts = [c_text(name, "a path") for name in self._output_names]
        self._kept.append(texts)
        self.records["to"] = Place.FILE
        self.records["output_path"] = [id(text) + BYTES_HEADER for text in texts]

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
        return self._files.name(index) if self._files else f"images[{index}]"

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
        name, output = self._name(index), self._output_names[index] if self._output_names else None
        failure = job_exception(error, name, is_batch, output)
        if not self._files and isinstance(failure, OSError) and not _library.error_errno(error):
            return ValueError(f"{name}: {error}")  # an array that the format or the steps refuse
        return failure


def _allocator_into(outputs: list[Any]) -> Any:
    def allocate(row: int, size: int) -> int | None:
        try:
            outputs[row] = _new_bytes(None, size)
            return id(outputs[row]) + BYTES_HEADER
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
            ending.acquire(timeout=POLL_SECONDS)
    except BaseException:
        has_begun = not claim.acquire(blocking=False)
        while has_begun and not statuses:
            # Again and again, since the library may not have listed the jobs yet.
            with contextlib.suppress(BaseException):
                _library.interrupt(context.handle)
                ending.acquire(timeout=POLL_SECONDS)
        raise
    return statuses[0]

"""Batches for a model, which the library's threads read ahead of the loop that uses them."""

from __future__ import annotations

import ctypes
import operator
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import c_double, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _capture, _library
from ._device_array import Memory, array_in
from ._files import File, Files, job_exception, list_files
from ._filters import Step, filter_for
from ._handles import Context, device_named, gpu_named
from ._jobs import POLL_SECONDS, struct
from ._kinds import address_of
from ._library import ARRAY, GEOMETRY, Error
from ._options import Colour, Range
from ._read import packing_for, result_axes, result_options
from ._samples import ChannelValues

if TYPE_CHECKING:
    from numpy.typing import NDArray

Bounds = tuple[float, float]

_USUAL_CROP = {"scale": (0.08, 1.0), "ratio": (3 / 4, 4 / 3)}
_BATCHES_WATCHED = 4
_DRAW = struct(file=np.uintp, crop=(np.intc, 4), is_flipped=np.intc)


class _Loading(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("filter", c_void_p),
        ("files", c_void_p),
        ("count", c_size_t),
        ("batch_size", c_int),
        ("batches_ahead", c_int),
        ("is_planar", c_int),
        ("drops_last", c_int),
        ("shuffles", c_int),
        ("rank", c_int),
        ("world_size", c_int),
        ("seed", c_uint64),
        ("crop_scale", c_double * 2),
        ("crop_ratio", c_double * 2),
        ("flip_chance", c_double),
    ]


class _Remark(ctypes.Structure):
    _fields_ = [("file", c_size_t), ("error", Error)]


class _Batch(ctypes.Structure):
    _fields_ = [
        ("images", ctypes.c_ubyte * ARRAY.size),
        ("draws", c_void_p),
        ("remarks", ctypes.POINTER(_Remark)),
        ("remark_count", c_size_t),
    ]


@dataclass(frozen=True, eq=False)
class Batch:
    """The last three have a row for each image."""

    images: Any  # a numpy array or a DeviceArray
    indices: NDArray[np.int64]  # in the loader's files
    crops: NDArray[np.int64]  # x, y, width and height, in the upright picture
    flips: NDArray[np.bool_]


def _count(name: str, value: int, least: int) -> int:
    if not least <= operator.index(value) < 2**31:
        raise ValueError(f"{name} is {value}, but must be {least} or more, and below 2**31")
    return operator.index(value)


def _crop_bounds(asked: Any) -> tuple[Bounds, Bounds]:
    if asked is None or isinstance(asked, (bool, np.bool_)):
        if not asked:
            return (0, 0), (0, 0)
        asked = {}
    try:
        pairs = (_USUAL_CROP | dict(asked)).values() if isinstance(asked, Mapping) else asked
        (least, most), (narrowest, widest) = pairs
    except (TypeError, ValueError):
        raise ValueError(
            f"random_crop is {asked!r}; give True, or a scale and a ratio as in "
            "((0.08, 1.0), (3 / 4, 4 / 3)) or {'scale': (0.5, 1.0)}"
        ) from None
    return (least, most), (narrowest, widest)


class _Lease:
    """The library's batch, which is freed when this goes."""

    def __init__(self, is_on_gpu: bool) -> None:
        pointer = self.pointer = c_void_p()
        free_with = _capture.free_with if is_on_gpu else _library.free_with
        self.free = free_with(self, lambda _: _library.batch_free(pointer), 0)


class _Reader:
    """The library's loader, which serves one loop at a time."""

    def __init__(self, context: Context, loading: _Loading, *used: object) -> None:
        self.error, self.process = context.error, os.getpid()
        self.handle: int = _library.loader_new(context.handle, bytes(loading), self.error)
        if not self.handle:
            raise self.error.exception()

        def free(handle: int, kept_until_now: object = (context, used)) -> None:
            _library.loader_free(handle)

        _capture.free_with(self, free, self.handle)


class Loader:
    """Reads files through the steps into batches, as read() does with stack=True. Each loop over it
    is one epoch, in which threads without the GIL work ahead.

    batch_size, shuffle, drop_last: as for PyTorch's DataLoader.
    seed: the order, the crops and the flips follow from this, set_epoch() and the files' indices.
    rank, world_size: which share of the files to take, as for PyTorch's DistributedSampler.
    random_crop: before the steps, as torchvision's RandomResizedCrop draws it: True, or its scale
        and ratio.
    random_flip: left to right, after the steps: True, or its probability.
    axes: "NHWC" or "NCHW".
    errors: "skip" warns of a bad file and shortens its batch, instead of raising OSError.
    prefetch: how many batches to work ahead; by default, enough to keep the device busy.
    The rest are those of read().
    """

    def __init__(
        self,
        files: Iterable[File],
        /,
        *steps: Step,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        random_crop: bool | tuple[Bounds, Bounds] | Mapping[str, Bounds] = False,
        random_flip: bool | float = False,
        axes: str | None = None,
        dtype: Any = None,
        mean: ChannelValues = None,
        std: ChannelValues = None,
        errors: Literal["raise", "skip"] = "raise",
        prefetch: int | None = None,
        border: str | None = None,
        alpha: str | None = None,
        linear: bool = False,
        gray: bool = False,
        allow_files: bool = False,
        mode: str | None = None,
        srgb: bool = False,
        background: Colour = None,
        page: int | None = None,
        range: Range = None,
        max_pixels: int | None = None,
        variant: str | None = None,
        device: object = None,
        threads: int | None = None,
    ) -> None:
        if errors not in ("raise", "skip"):
            raise ValueError(f"errors is {errors!r}; choose 'raise' or 'skip'")
        listed, is_single = list_files(files)
        if is_single:
            raise TypeError("a loader takes a list of files, not one file or folder")
        self._channels, self._sample, more = result_options(
            mode,
            gray,
            dtype,
            mean,
            std,
            srgb=srgb,
            background=background,
            page=page,
            range=range,
            max_pixels=max_pixels,
        )
        self._axes = result_axes(axes, True, self._channels)
        if self._axes not in ("NHWC", "NCHW", "NHW"):
            raise ValueError(f"axes is {axes!r}; a loader gives 'NHWC' or 'NCHW'")
        settings = border, alpha, linear, self._channels < 3, None, allow_files, more
        self._filter = filter_for(steps, settings)
        if self._filter is None:
            raise TypeError("a loader's steps are for all files, so none can be a list")
        self._files = Files(listed)
        self._fields = np.array(self._files.fields, np.uintp)
        self._loading = _Loading(
            ctypes.sizeof(_Loading),
            self._filter.handle,
            address_of(self._fields),
            len(listed),
            _count("batch_size", batch_size, 1),
            0 if prefetch is None else _count("prefetch", prefetch, 1),
            self._axes == "NCHW",
            bool(drop_last),
            bool(shuffle),
            _count("rank", rank, 0),
            _count("world_size", world_size, 1),
            operator.index(seed),
            *_crop_bounds(random_crop),
            0.5 * random_flip if isinstance(random_flip, (bool, np.bool_)) else random_flip or 0,
        )
        self._skips, self._epoch = errors == "skip", 0
        self._device = device_named(device, None, variant)
        self._gpu = gpu_named(self._device)
        self._variant, self._threads = variant, threads
        self._idle = [self._new_reader()]
        self._length: int = _library.loader_length(self._idle[0].handle)

    def __len__(self) -> int:
        return self._length

    def set_epoch(self, epoch: int) -> None:
        """For the loops that begin from now on. Without it, each repeats the same draws."""
        self._epoch = operator.index(epoch)

    def __iter__(self) -> Iterator[Batch]:
        return self._batches(self._epoch)

    def __reduce__(self) -> Any:
        raise TypeError("a Loader cannot be pickled or copied; make one in each process")

    def _new_reader(self) -> _Reader:
        context = Context(self._device, self._variant)
        context.set_threads(self._threads)
        return _Reader(context, self._loading, self._filter, self._files, self._fields)

    def _batches(self, epoch: int) -> Iterator[Batch]:
        try:
            reader = self._idle.pop()
        except IndexError:  # another loop is under way
            reader = self._new_reader()
        if reader.process != os.getpid():
            reader = self._new_reader()
        # Python ignores a Ctrl-C that lands in a finalizer, so the loop frees its batches itself.
        recent: deque[tuple[weakref.ref[Memory], _Lease]] = deque(maxlen=_BATCHES_WATCHED)
        try:
            self._check_turn(reader)
            if _library.loader_start(reader.handle, epoch, reader.error):
                raise reader.error.exception()
            for _ in range(self._length):
                self._check_turn(reader)
                for memory, lease in recent:
                    if memory() is None:
                        lease.free()
                yield self._next_batch(reader, recent.append)
        finally:
            if reader.process == os.getpid():
                _library.loader_stop(reader.handle)
                self._idle.append(reader)

    def _check_turn(self, reader: _Reader) -> None:
        if reader.process != os.getpid():
            raise RuntimeError("a loop over a Loader does not survive fork(); begin another")
        if self._gpu is not None:
            _capture.refuse()

    def _next_batch(self, reader: _Reader, watch: Callable[[Any], None]) -> Batch:
        lease = _Lease(self._gpu is not None)  # first, so that no batch is ever without one
        memory, pointer = Memory(0, lease), lease.pointer
        watch((weakref.ref(memory), lease))
        while not pointer:
            if _library.loader_next(reader.handle, int(POLL_SECONDS * 1000), pointer, reader.error):
                raise reader.error.exception()
        batch = ctypes.cast(pointer, ctypes.POINTER(_Batch)).contents
        for remark in batch.remarks[: batch.remark_count]:
            self._heed(self._files.name(remark.file), remark.error)
        memory.address, geometry = ARRAY.unpack(batch.images)
        items, width, height = GEOMETRY.unpack(geometry)[:3]
        packing = packing_for(items, width, height, self._channels, self._axes, self._sample)
        draws = np.frombuffer(ctypes.string_at(batch.draws, items * _DRAW.itemsize), _DRAW)
        return Batch(
            array_in(memory, packing, self._gpu),
            draws["file"].astype(np.int64),
            draws["crop"].astype(np.int64),
            draws["is_flipped"].astype(np.bool_),
        )

    def _heed(self, name: str, remark: Error) -> None:
        if not remark.status:
            _library.warn(f"{name}: {remark}")
            return
        failure = job_exception(remark, name, is_batch=True)
        if not (self._skips and isinstance(failure, OSError)):
            raise failure
        _library.warn(f"{name}: skipped: {remark}")

"""Results in a GPU's memory, where no framework is at hand to hold them."""

import itertools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _capture, _dlpack, _library
from ._axes import Ints, Packing
from ._handles import Context, context_for

_ALIGNMENT = 256  # which DLPack asks for


class _Allocation:
    def __init__(self, context: Context, size: int) -> None:
        _capture.refuse()
        self.address: int = _library.device_alloc(context.handle, size, context.error)
        if not self.address:
            raise context.error.exception()
        _capture.free_with(self, _library.device_free, self.address)
        self.is_pending = False  # work on the legacy default stream may still be writing it


class DeviceArray:
    """uint8 pixels on a GPU. `torch.from_dlpack`, `cupy.from_dlpack` and the like take them
    without a copy, and `to_numpy` copies them to the host. The memory lasts as long
    as this array, another from the same call, or anything made of them."""

    dtype = np.dtype(np.uint8)

    def __init__(self, allocation: _Allocation, offset: int, packing: Packing, gpu: int) -> None:
        self._allocation = allocation
        self._address = allocation.address + offset
        self._packing = packing
        self._gpu = gpu

    @property
    def shape(self) -> Ints:
        return self._packing.shape

    @property
    def strides(self) -> Ints:
        return self._packing.strides

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def device(self) -> str:
        return f"cuda:{self._gpu}"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype=uint8, device='{self.device}')"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled or copied; pass it to from_dlpack()")

    def to_numpy(self) -> NDArray[np.uint8]:
        """A copy in host memory, made after the work on the legacy default stream."""
        _capture.refuse()
        array = np.empty(self._packing.stored_shape, np.uint8)
        context = context_for(f"gpu:{self._gpu}")
        if array.size and _library.device_read(
            context.handle, array.ctypes.data, self._address, array.size, 0, context.error
        ):
            raise context.error.exception()
        return array.transpose(self._packing.transposition or range(self.ndim))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"pixels on {self.device} cannot reach numpy without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The capsule is of the unversioned kind, which consumers of any `max_version` take."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"a DeviceArray is lent as it lies on {self.device}, never copied")
        if stream not in (None, _dlpack.LEGACY_STREAM, _dlpack.NO_STREAM):
            self._settle()
        return _dlpack.capsule_of(self._address, self.shape, self.strides, self._gpu, self)

    def _settle(self) -> None:
        """Makes the pixels ready for any stream."""
        if self._allocation.is_pending:
            context_for(f"gpu:{self._gpu}").wait(0)
            self._allocation.is_pending = False


def new_device_arrays(
    context: Context, gpu: int, packings: Sequence[Packing], is_pending: bool
) -> list[DeviceArray]:
    """They share one allocation, since each costs as much as filtering a batch."""
    sizes = (-(-packing.size // _ALIGNMENT) * _ALIGNMENT for packing in packings)
    *offsets, total = itertools.accumulate(sizes, initial=0)
    allocation = _Allocation(context, max(total, 1))
    allocation.is_pending = is_pending
    places = zip(offsets, packings, strict=True)
    return [DeviceArray(allocation, offset, packing, gpu) for offset, packing in places]

"""Results that numpy cannot hold, where no framework is at hand to."""

import ctypes
import itertools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _capture, _dlpack, _library
from ._axes import Ints, Packing
from ._handles import Context, context_for
from ._samples import BFLOAT16

_ALIGNMENT = 256  # which DLPack asks for


class Memory:
    """Stays valid while this lasts."""

    def __init__(self, address: int, owner: object = None) -> None:
        self.address = address
        self.owner = owner
        self.is_pending = False  # work on the legacy default stream may still be writing it


class DeviceArray:
    """Pixels on a GPU, or of bfloat16 anywhere. `torch.from_dlpack`, `cupy.from_dlpack` and the
    like take them without a copy, and `to_numpy` copies them to the host. The memory lasts as long
    as this array, another from the same call, or anything made of them."""

    def __init__(self, memory: Memory, offset: int, packing: Packing, gpu: int | None) -> None:
        self._memory = memory
        self._address = memory.address + offset
        self._packing = packing
        self._gpu = gpu

    @property
    def dtype(self) -> Any:
        """numpy's, or the text "bfloat16"."""
        sample = self._packing.sample
        return sample.name if sample is BFLOAT16 else np.dtype(sample.name)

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
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device='{self.device}')"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled or copied; pass it to from_dlpack()")

    def to_numpy(self) -> NDArray[Any]:
        """A copy in host memory, made after the work on the legacy default stream. bfloat16 becomes
        float32, which holds it exactly."""
        array = np.empty(self._packing.stored_shape, self._packing.sample.stored_as)
        if self._gpu is None:
            ctypes.memmove(array.ctypes.data, self._address, array.nbytes)
        elif array.size:
            _capture.refuse()
            context = context_for(f"gpu:{self._gpu}")
            if _library.device_read(
                context.handle, array.ctypes.data, self._address, array.nbytes, 0, context.error
            ):
                raise context.error.exception()
        if self._packing.sample is BFLOAT16:
            array = (array.astype(np.uint32) << 16).view(np.float32)
        return array.transpose(self._packing.transposition or range(self.ndim))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"pixels on {self.device} cannot reach numpy without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_dlpack.CPU, 0) if self._gpu is None else (_dlpack.CUDA, self._gpu)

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
        return _dlpack.capsule_of(self._address, self._packing, self.__dlpack_device__(), self)

    def _settle(self) -> None:
        """Makes the pixels ready for any stream."""
        if self._memory.is_pending:
            context_for(f"gpu:{self._gpu}").wait(0)
            self._memory.is_pending = False


def new_device_arrays(
    context: Context, gpu: int, packings: Sequence[Packing], is_pending: bool
) -> list[DeviceArray]:
    """They share one allocation, since each costs as much as filtering a batch."""
    sizes = (-(-packing.size // _ALIGNMENT) * _ALIGNMENT for packing in packings)
    *offsets, total = itertools.accumulate(sizes, initial=0)
    _capture.refuse()
    memory = Memory(_library.device_alloc(context.handle, max(total, 1), context.error))
    if not memory.address:
        raise context.error.exception()
    _capture.free_with(memory, _library.device_free, memory.address)
    memory.is_pending = is_pending
    places = zip(offsets, packings, strict=True)
    return [DeviceArray(memory, offset, packing, gpu) for offset, packing in places]


def array_in(memory: Memory, packing: Packing, gpu: int | None) -> Any:
    """numpy's if that can hold it, and else a DeviceArray."""
    if gpu is None and packing.sample is not BFLOAT16:
        return _dlpack.numpy_view(memory.address, packing, memory)
    return DeviceArray(memory, 0, packing, gpu)

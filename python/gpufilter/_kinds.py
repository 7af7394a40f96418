"""The kinds of array: where each keeps its pixels, and how it makes a new one."""

import ctypes
import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from . import _dlpack
from ._axes import Ints, Packing
from ._device_array import DeviceArray, Memory
from ._samples import BFLOAT16, UINT8, SampleType, wrong_type

# The first sample's address, the shape, the strides, and what must be kept while they are used.
View = tuple[int, Ints, Ints, _dlpack.Loan | None]

_UINT8 = np.dtype(np.uint8)
_pointer_at = ctypes.c_size_t.from_address
_OBJECT_HEADER = object.__basicsize__


def address_of(array: Any) -> int:
    """Reads a numpy array's first field, as PyArray_DATA does: `.ctypes.data` takes ten times as
    long."""
    return _pointer_at(id(array) + _OBJECT_HEADER).value


def _check_dtype(dtype: Any, sample: SampleType) -> None:
    if dtype != _UINT8 if sample is UINT8 else str(dtype) != sample.name:
        raise wrong_type(dtype, sample)


def _require(module: ModuleType, name: str, least: str) -> None:
    found, needed = (list(map(int, re.findall(r"\d+", v)[:2])) for v in (module.__version__, least))
    if found < needed:
        raise RuntimeError(f"this needs {name} {least} or later, not {module.__version__}")


def _takes_assignment(array: Any) -> bool:
    """Tries it on no samples, since an immutable array may have a __setitem__ that only raises."""
    try:
        array[:0, ...] = 0
    except Exception:
        return False
    return True


class Kind:
    """Any array that speaks DLPack. A `gpu` of None stands for host memory."""

    is_native = False  # whether we know its allocator, and on a GPU its current stream

    def gpu_of(self, array: Any) -> int | None:
        device_type, index = array.__dlpack_device__()
        if device_type in (_dlpack.CPU, _dlpack.CUDA_HOST):
            return None
        if device_type in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
            return int(index)
        raise ValueError(f"the array is on DLPack's device type {device_type}, not CPU or CUDA")

    def current_stream(self, gpu: int) -> int:
        return 0

    def view(self, array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
        """For use on `stream`, which is None in host memory."""
        loan = _dlpack.Loan(array, stream, sample)
        return loan.address, loan.shape, loan.strides, loan

    def begin_writing(self, array: Any, view: View) -> bool:
        """Says whether the array may be written, and tells its framework if that must know."""
        is_writable = view[3] is None or view[3].is_writable
        return _takes_assignment(array) if is_writable is None else is_writable

    def new(self, like: Any, packing: Packing) -> tuple[Any, int]:
        """An array and its address: in host memory, unless the kind is native."""
        array = np.empty(packing.stored_shape, packing.sample.stored_as)
        if packing.sample is BFLOAT16:
            memory = Memory(address_of(array), array)
            return DeviceArray(memory, 0, packing, None), memory.address
        if packing.transposition:
            array = array.transpose(packing.transposition)
        return array, address_of(array)

    def adopt(self, like: Any, result: Any) -> Any:
        """Makes this kind of a numpy array or a DeviceArray, if there is a known way."""
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(result)
        return result


class _Ours(Kind):
    def view(self, array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
        if array._packing.sample is not sample:
            raise wrong_type(array.dtype, sample)
        if stream:
            array._settle()
        # Nothing need be kept, since freeing its memory waits for the device.
        return array._address, array.shape, array.strides, None


class _Numpy(Kind):
    is_native = True

    def gpu_of(self, array: Any) -> None:
        return None

    def view(self, array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
        _check_dtype(array.dtype, sample)
        return address_of(array), array.shape, array.strides, None

    def begin_writing(self, array: Any, view: View) -> bool:
        return bool(array.flags.writeable)


class _Torch(Kind):
    is_native = True

    def __init__(self, torch: ModuleType) -> None:
        self.torch = torch

    def gpu_of(self, array: Any) -> int | None:
        if array.is_cuda:
            gpu: int = array.get_device()
            return gpu
        if array.device.type != "cpu":
            raise ValueError(f"the tensor is on '{array.device}', not CPU or CUDA")
        return None

    def current_stream(self, gpu: int) -> int:
        # As Triton asks: torch.cuda.current_stream() takes microseconds to make an object.
        stream: int = self.torch._C._cuda_getCurrentRawStream(gpu)
        return stream

    def view(self, array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
        if array.dtype != getattr(self.torch, sample.name):
            raise wrong_type(array.dtype, sample)
        strides = array.stride()
        if sample is not UINT8:
            strides = tuple(step * sample.size for step in strides)
        return array.data_ptr(), array.shape, strides, None

    @functools.cached_property
    def increment_version(self) -> Callable[[Any], None]:
        _require(self.torch, "PyTorch", "2.1")
        function: Callable[[Any], None] = self.torch.autograd.graph.increment_version
        return function

    def begin_writing(self, array: Any, view: View) -> bool:
        # So that autograd refuses a saved tensor that has changed. It never saves one made for
        # inference, which has no version.
        if not array.is_inference():
            self.increment_version(array)
        return True

    def new(self, like: Any, packing: Packing) -> tuple[Any, int]:
        tensor = like.new_empty_strided(packing.shape, packing.strides)
        return tensor, tensor.data_ptr()


class _Cupy(Kind):
    is_native = True

    def __init__(self, cupy: ModuleType) -> None:
        _require(cupy, "CuPy", "13")  # the first to give the current stream of any device
        self.cupy = cupy

    def gpu_of(self, array: Any) -> int:
        gpu: int = array.device.id
        return gpu

    def current_stream(self, gpu: int) -> int:
        stream: int = self.cupy.cuda.get_current_stream(gpu).ptr
        return stream

    def view(self, array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
        _check_dtype(array.dtype, sample)
        return array.data.ptr, array.shape, array.strides, None

    def new(self, like: Any, packing: Packing) -> tuple[Any, int]:
        with like.device:
            array = self.cupy.empty(packing.stored_shape, _UINT8)
        if packing.transposition:
            array = array.transpose(packing.transposition)
        return array, array.data.ptr


def _advice_for(given: type) -> str:
    if issubclass(given, (str, bytes, os.PathLike)):
        return "; read() takes files"
    if issubclass(given, Iterator):
        return "; make a list of it"
    return "; convert it with numpy.asarray()" if hasattr(given, "__array_interface__") else ""


class _Kinds(dict[type, Kind]):
    """By an array's type. A framework that has not been imported cannot have made it."""

    def __missing__(self, array_type: type) -> Kind:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        kind: Kind
        if issubclass(array_type, np.ndarray):
            kind = _Numpy()
        elif issubclass(array_type, DeviceArray):
            kind = _Ours()
        elif torch and issubclass(array_type, torch.Tensor):
            kind = _Torch(torch)
        elif cupy and issubclass(array_type, cupy.ndarray):
            kind = _Cupy(cupy)
        elif hasattr(array_type, "__dlpack__") and hasattr(array_type, "__dlpack_device__"):
            kind = Kind()
        else:
            raise TypeError(
                "images and out must be uint8 arrays of numpy, PyTorch, CuPy or another library "
                f"with DLPack, not {array_type.__name__}{_advice_for(array_type)}"
            )
        self[array_type] = kind
        return kind


KINDS = _Kinds()


def place_of(arrays: Iterable[Any]) -> tuple[int | None, int | None]:
    """The GPU that holds all these arrays and the caller's stream there, or None and None."""
    places = {(kind := KINDS[type(array)], kind.gpu_of(array)) for array in arrays}
    gpus = {gpu for _, gpu in places}
    if len(gpus) > 1:
        names = sorted("cpu" if gpu is None else f"cuda:{gpu}" for gpu in gpus)
        raise ValueError(f"the arrays are on different devices: {' and '.join(names)}")
    gpu = gpus.pop() if gpus else None
    if gpu is None:
        return None, None
    streams = {kind.current_stream(gpu) for kind, _ in places if kind.is_native}
    if len(streams) > 1:
        raise ValueError("the arrays are PyTorch's and CuPy's, whose current streams differ")
    return gpu, streams.pop() if streams else 0


def writable_view(array: Any, stream: int | None, sample: SampleType = UINT8) -> View:
    kind = KINDS[type(array)]
    view = kind.view(array, stream, sample)
    if not kind.begin_writing(array, view):
        raise ValueError("out is read-only")
    return view


def arrays_in(out: Any, count: int) -> list[Any]:
    """The destinations for a list of images: those of a list, or the items of a batch."""
    if not hasattr(out, "__iter__"):
        raise TypeError(f"for a list of images, out must be a list, not {type(out).__name__}")
    arrays = list(out)
    if len(arrays) != count:
        raise ValueError(f"out has {len(arrays)} arrays for {count} images")
    return arrays

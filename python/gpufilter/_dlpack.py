"""DLPack's capsules, in both directions."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._axes import Ints, Packing, dense_strides
from ._library import free_with
from ._samples import SampleType, wrong_type

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
LEGACY_STREAM, NO_STREAM = 1, -1  # in the `stream` argument of __dlpack__

_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_READ_ONLY, _IS_COPIED = 1, 2
# A capsule keeps the address of its name, so these must last.
_LEGACY, _USED_LEGACY = b"dltensor", b"used_dltensor"
_VERSIONED, _USED_VERSIONED = b"dltensor_versioned", b"used_dltensor_versioned"


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("type_code", c_uint8),
        ("bits", c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


_Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class _Managed(ctypes.Structure):
    _fields_ = [("tensor", _Tensor), ("manager", c_void_p), ("deleter", _Deleter)]


class _ManagedVersioned(ctypes.Structure):
    _fields_ = [
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", c_void_p),
        ("deleter", _Deleter),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


def _capsule_function(name: str, result: Any) -> Any:
    """Has a prototype of its own, since other packages declare those of `pythonapi` their way."""
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, c_char_p)((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", c_int)
_pointer_in = _capsule_function("PyCapsule_GetPointer", c_void_p)
_rename = _capsule_function("PyCapsule_SetName", c_int)


class Loan:
    """A producer's bytes, which are valid while this lasts. `stream` is None in host memory, and
    otherwise the cudaStream_t that the producer must make wait for them."""

    def __init__(self, array: Any, stream: int | None, sample: SampleType) -> None:
        request = {} if stream is None else {"stream": stream or LEGACY_STREAM}
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **request)
        except TypeError:  # a producer from before version 1
            capsule = array.__dlpack__(**request)

        is_versioned = _is_named(capsule, _VERSIONED)
        pointer = _pointer_in(capsule, _VERSIONED if is_versioned else _LEGACY)
        managed: Any = (_ManagedVersioned if is_versioned else _Managed).from_address(pointer)
        _rename(capsule, _USED_VERSIONED if is_versioned else _USED_LEGACY)
        if managed.deleter:
            free_with(self, managed.deleter, pointer)
        if is_versioned and managed.major != 1:
            raise BufferError(f"the array came in version {managed.major} of DLPack, not 1")

        tensor = managed.tensor
        if (tensor.type_code, tensor.bits, tensor.lanes) != (
            sample.dlpack_code,
            8 * sample.size,
            1,
        ):
            name = f"{_TYPE_NAMES.get(tensor.type_code, 'a type of width ')}{tensor.bits}"
            lanes = f" x {tensor.lanes}" if tensor.lanes != 1 else ""
            raise wrong_type(name + lanes, sample)
        self.address: int = tensor.data + tensor.byte_offset
        self.shape: Ints = tuple(tensor.shape[: tensor.ndim])
        steps = tensor.strides[: tensor.ndim] if tensor.strides else dense_strides(self.shape)
        self.strides: Ints = tuple(step * sample.size for step in steps)
        # None where the capsule cannot tell.
        self.is_writable = not managed.flags & (_READ_ONLY | _IS_COPIED) if is_versioned else None


def numpy_view(address: int, packing: Packing, owner: object) -> Any:
    """An array at that address, which keeps its owner."""
    interface = {
        "version": 3,
        "data": (address, False),
        "shape": packing.shape,
        "strides": packing.strides,
        "typestr": np.dtype(packing.sample.stored_as).str,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def capsule_of(address: int, packing: Packing, device: tuple[int, int], owner: object) -> object:
    """Lends samples on any device, and keeps their owner until the consumer has done.

    A deleter written in Python would be called with exceptions pending, and after the interpreter
    has ended. So numpy makes the capsule, of an array that is never read, and we correct its
    device and type."""
    capsule = numpy_view(address, packing, owner).__dlpack__()
    tensor = _Tensor.from_address(_pointer_in(capsule, _LEGACY))
    tensor.device_type, tensor.device_id = device
    tensor.type_code = packing.sample.dlpack_code
    return capsule

"""Filters, reads and writes 8-bit images, with the same pixels on every CPU and GPU.

gpufilter-steps(7) defines the steps, and gpufilter(1) their options.
"""

from . import _library
from ._apply import apply
from ._convert import convert, encode
from ._device_array import DeviceArray
from ._handles import release
from ._info import Info, info
from ._loader import Batch, Loader
from ._read import read

__all__ = [
    "Batch",
    "DeviceArray",
    "Info",
    "Loader",
    "apply",
    "convert",
    "encode",
    "info",
    "read",
    "release",
]
__version__: str = _library.version().decode()

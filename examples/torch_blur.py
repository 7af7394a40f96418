"""Blurs a PyTorch tensor where it lies on the GPU, and compares that with torchvision.

Usage: python3 torch_blur.py [PATH/libgpufilter.so]
"""

import ctypes
import math
import sys
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from functools import partial
from typing import Any

import torch
from torchvision.transforms.v2.functional import gaussian_blur


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1020)]


class Image(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        ("stride", c_size_t),
        ("width", c_int),
        ("height", c_int),
        ("layout", c_int),
    ]


def load_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    error, image = POINTER(Error), POINTER(Image)
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "filter_new": (c_void_p, [c_char_p, error]),
        "filter_add_option": (c_int, [c_void_p, c_char_p, c_char_p, error]),
        "filter_free": (None, [c_void_p]),
        "context_new": (c_void_p, [c_char_p, c_char_p, error]),
        "context_free": (None, [c_void_p]),
        "apply_on_device": (c_int, [c_void_p, c_void_p, image, image, c_void_p, error]),
    }
    for name, signature in signatures.items():
        function = getattr(library, f"gpufilter_{name}")
        function.restype, function.argtypes = signature
    return library


def call(function: Callable[..., Any], *arguments: object) -> Any:
    error = Error()
    result = function(*arguments, error)
    if error.status:
        raise RuntimeError(error.message.decode(errors="replace"))
    return result


def image_of(tensor: torch.Tensor) -> Image:
    """Views a (height, width, channels) tensor as grey, grey and alpha, RGB or RGBA."""
    height, width, channels = tensor.shape
    if tensor.dtype != torch.uint8 or channels > 4 or not tensor[0].is_contiguous():
        raise ValueError("needs uint8 pixels of 1 to 4 interleaved channels")
    return Image(tensor.data_ptr(), tensor.stride(0), width, height, channels - 1)


class Filter:
    """For the current device, and one stream at a time."""

    def __init__(self, library: ctypes.CDLL, kernel: str, border: str) -> None:
        self.library, self.filter, self.context = library, None, None
        self.filter = call(library.gpufilter_filter_new, kernel.encode())
        call(library.gpufilter_filter_add_option, self.filter, b"border", border.encode())
        device = f"gpu:{torch.cuda.current_device()}"
        self.context = call(library.gpufilter_context_new, device.encode(), None)

    def __call__(self, source: torch.Tensor) -> torch.Tensor:
        result = source.new_empty(source.shape)
        images = image_of(source), image_of(result)
        stream = torch.cuda.current_stream().cuda_stream
        call(self.library.gpufilter_apply_on_device, self.context, self.filter, *images, stream)
        return result

    def __del__(self) -> None:
        self.library.gpufilter_context_free(self.context)
        self.library.gpufilter_filter_free(self.filter)


def microseconds(work: Callable[[], object], repeats: int = 20) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    work()
    start.record()
    for _ in range(repeats):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / repeats


def compare(library: ctypes.CDLL, pixels: torch.Tensor, sigma: float) -> None:
    # The same taps and border for both, and for each the order of axes that it is made for.
    ours = partial(Filter(library, f"gauss:{sigma}", border="reflect101"), pixels)
    planes, taps = pixels.permute(2, 0, 1).contiguous(), 2 * math.ceil(3 * sigma) + 1
    theirs = partial(gaussian_blur, planes, [taps, taps], [sigma, sigma])

    difference = int((ours().int() - theirs().permute(1, 2, 0).int()).abs().max())
    if difference > 1:
        sys.exit(f"sigma {sigma}: the results differ by {difference} levels")
    print(
        f"sigma {sigma}: gpufilter {microseconds(ours):.0f} us, "
        f"torchvision {microseconds(theirs):.0f} us, largest difference {difference}"
    )


def main() -> None:
    library = load_library(sys.argv[1] if len(sys.argv) > 1 else "libgpufilter.so.0")
    print(f"3840 x 2160 RGB on the {torch.cuda.get_device_name()}")
    with torch.cuda.stream(torch.cuda.Stream()):
        pixels = torch.randint(256, (2160, 3840, 3), dtype=torch.uint8, device="cuda")
        for sigma in 1.0, 2.6, 8.0:
            compare(library, pixels, sigma)


if __name__ == "__main__":
    main()

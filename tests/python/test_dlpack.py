"""Arrays of other libraries in host memory, and the capsules that lend ours."""

import ctypes
import gc
import struct
import sys
import weakref
from types import SimpleNamespace

import gpufilter
import numpy as np
import pytest
from gpufilter import _axes, _dlpack
from samples import Foreign, assert_same, by_pillow, encoded, noise, run_python, scene, why_no_gpu

IMAGE = noise(12, 17, 3)
BLURRED = gpufilter.apply(IMAGE, "gauss5")

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class Producer:
    """Lays out dlpack.h's versioned struct by hand, and counts the calls of its deleter."""

    NAME = b"dltensor_versioned"

    def __init__(self, array, major=1, flags=0, offset=0, code=1, device_type=1, strided=True):
        self.array, self.device_type, self.deleted = array, device_type, []
        self.deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.deleted.append)
        self.sides = np.array([array.shape, array.strides], np.int64)
        head = major, 0, 0, ctypes.cast(self.deleter, ctypes.c_void_p).value, flags
        tensor = array.ctypes.data - offset, device_type, 0, array.ndim, code, 8, 1
        tail = self.sides[0].ctypes.data, self.sides[1].ctypes.data if strided else 0, offset
        self.managed = ctypes.create_string_buffer(
            struct.pack("IIPPQPiiiBBHPPQ", *head, *tensor, *tail)
        )

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream is None and max_version[0] == 1
        self.capsule = new_capsule(ctypes.addressof(self.managed), self.NAME, None)
        return self.capsule

    def was_returned_once(self):
        gc.collect()
        is_marked = '"used_dltensor_versioned"' in repr(self.capsule)
        return is_marked and self.deleted == [ctypes.addressof(self.managed)]


@pytest.mark.parametrize(
    "options", [{}, {"flags": 1}, {"offset": 24}, {"strided": False}, {"device_type": 3}], ids=str
)
def test_a_versioned_capsule_is_read_and_returned(options):
    producer = Producer(IMAGE, **options)
    assert_same(gpufilter.apply(producer, "gauss5"), BLURRED)
    assert producer.was_returned_once()


@pytest.mark.parametrize(
    ("options", "exception", "words"),
    [
        ({"major": 2}, BufferError, "version 2"),
        ({"code": 0}, TypeError, "uint8, not int8"),
        ({"flags": 1}, ValueError, "read-only"),
        ({"flags": 2}, ValueError, "read-only"),
    ],
)
def test_a_refused_capsule_is_returned_too(options, exception, words):
    producer = Producer(np.empty_like(IMAGE), **options)
    with pytest.raises(exception, match=words):
        gpufilter.apply(IMAGE, out=producer)
    assert producer.was_returned_once()


def test_devices_are_checked_before_anything_is_borrowed():
    with pytest.raises(ValueError, match="device type 8"):
        gpufilter.apply(Producer(IMAGE, device_type=8))
    with pytest.raises(ValueError, match="cpu and cuda:0"):
        gpufilter.apply([IMAGE, Producer(IMAGE, device_type=2)])
    with pytest.raises(ValueError, match="the arrays are on cuda:0"):
        gpufilter.apply(Producer(IMAGE, device_type=2), device="cpu")


def test_a_legacy_capsule_is_read_and_returned():
    view = IMAGE.copy()[::-1, ::2]
    expected, watch = gpufilter.apply(view, "emboss"), weakref.ref(view)
    assert_same(gpufilter.apply([Foreign(view), view], "emboss"), [expected, expected])
    del view
    assert watch() is None


def test_the_namespace_gives_the_same_kind():
    class Standard(Foreign):
        def __array_namespace__(self):
            return SimpleNamespace(from_dlpack=lambda array: Standard(np.from_dlpack(array)))

    result = gpufilter.apply(Standard(IMAGE), "gauss5")
    assert isinstance(result, Standard)
    assert_same(result.array, BLURRED)


def test_a_foreign_array_as_out():
    out, file = Foreign(np.empty_like(IMAGE)), encoded(scene(17, 12), "JPEG")
    assert gpufilter.apply(IMAGE, "gauss5", out=out) is out
    assert_same(out.array, BLURRED)
    assert gpufilter.read(file, out=out) is out
    assert_same(out.array, by_pillow(file))


def test_an_immutable_array_is_no_out():
    class Immutable(Foreign):
        def __setitem__(self, index, value):
            raise TypeError("as JAX's does")

    class Bare(Foreign):
        __setitem__ = None

    for kind in Immutable, Bare:
        out = kind(IMAGE.copy())
        with pytest.raises(ValueError, match="read-only"):
            gpufilter.apply(IMAGE, "gauss5", out=out)
        with pytest.raises(ValueError, match="read-only"):
            gpufilter.read(encoded(scene(17, 12), "PNG"), out=out)
        assert_same(out.array, IMAGE)


def test_jax_gives_sources_but_no_out():
    jnp = pytest.importorskip("jax.numpy")
    array = jnp.array(IMAGE)
    assert_same(np.asarray(gpufilter.apply(array, "gauss5")), BLURRED)
    with pytest.raises(ValueError, match="read-only"):
        gpufilter.apply(jnp.array(BLURRED), out=array)
    assert_same(np.asarray(array), IMAGE)


def test_a_versioned_capsule_vouches_for_its_array():
    out = Producer(np.empty_like(IMAGE))
    gpufilter.apply(IMAGE, "gauss5", out=out)
    assert_same(out.array, BLURRED)


def test_our_deleter_takes_the_gil(monkeypatch):
    """Python's debugging allocator ends the process otherwise."""
    monkeypatch.setenv("PYTHONMALLOC", "debug")
    code = """if True:
        import ctypes
        from gpufilter import _axes, _dlpack as dl
        capsule = dl.capsule_of(4096, _axes.packing_of(dict(H=1, W=2), "HW", "HW"), (2, 0), [])
        pointer = dl._pointer_in(capsule, dl._LEGACY)
        dl._rename(capsule, dl._USED_LEGACY)
        deleter = ctypes.cast(dl._Managed.from_address(pointer).deleter, ctypes.c_void_p).value
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(deleter)(pointer)
        print("done")
    """
    assert run_python(code) == "done\n"


def test_an_old_cupy_is_refused_by_name(monkeypatch):
    cupy = SimpleNamespace(__version__="12.3.0", ndarray=type("ndarray", (), {}))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(RuntimeError, match="CuPy 13 or later, not 12.3.0"):
        gpufilter.apply(cupy.ndarray())


@pytest.mark.parametrize("is_taken", [False, True])
def test_our_capsule_describes_the_memory_and_keeps_its_owner(is_taken):
    owner = Foreign(None)
    watch = weakref.ref(owner)
    packing = _axes.packing_of({"C": 2, "H": 3, "W": 5}, "CHW", "HWC")
    held = _dlpack.capsule_of(4096, packing, (2, 7), owner)  # unmapped, so never read
    tensor = ctypes.string_at(_dlpack._pointer_in(held, b"dltensor"), 16)
    assert struct.unpack("Pii", tensor) == (4096, 2, 7)
    if is_taken:
        held = _dlpack.Loan(
            SimpleNamespace(__dlpack__=lambda capsule=held, **_: capsule), 0, packing.sample
        )
        assert (held.address, held.shape, held.strides) == (4096, (2, 3, 5), (1, 10, 2))
    del owner
    gc.collect()
    assert watch() is not None
    del held
    gc.collect()
    assert watch() is None


def test_pytorch_on_the_cpu():
    torch = pytest.importorskip("torch")
    batch = noise(2, 12, 17, 3)
    expected = gpufilter.apply(batch, "gauss5", "resize:9x8").transpose(0, 3, 1, 2)
    for order in torch.contiguous_format, torch.channels_last:
        source = torch.from_numpy(batch).permute(0, 3, 1, 2).contiguous(memory_format=order)
        result = gpufilter.apply(source, "gauss5", "resize:9x8", axes="NCHW")
        assert result.is_contiguous(memory_format=order)
        assert_same(result.numpy(), expected)
    mixed = gpufilter.apply([IMAGE, torch.from_numpy(IMAGE)], "gauss5")
    assert_same([mixed[0], mixed[1].numpy()], [BLURRED, BLURRED])
    assert gpufilter.apply(torch.empty((0, 5, 6, 3), dtype=torch.uint8)).shape == (0, 5, 6, 3)
    with pytest.raises(TypeError, match="uint8, not torch.float32"):
        gpufilter.apply(torch.zeros(4, 4))
    with pytest.raises(ValueError, match="meta"):
        gpufilter.apply(torch.zeros(4, 4, dtype=torch.uint8, device="meta"))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "write",
    [
        lambda source, out: gpufilter.apply(source, "gauss5", out=out),
        lambda source, out: gpufilter.apply([source], "gauss5", out=out[None]),
        lambda _, out: gpufilter.read(gpufilter.encode(IMAGE, "png"), "gauss5", out=out),
    ],
    ids=["apply", "list", "read"],
)
def test_autograd_learns_that_out_was_written(write, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and (reason := why_no_gpu()):
        pytest.skip(reason)
    source = torch.tensor(IMAGE, device=device)
    out = torch.zeros_like(source)
    loss = (torch.ones(1, requires_grad=True, device=device) * out).sum()
    write(source, out)
    assert source._version == 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    with torch.inference_mode():
        inside, outside = torch.zeros_like(source), torch.zeros_like(source)
        write(source, inside)
    write(source, outside)
    assert_same([tensor.cpu().numpy() for tensor in (out, inside, outside)], [BLURRED] * 3)


def test_a_capsule_may_outlive_the_package():
    code = """if True:
        import os
        from gpufilter import _axes, _dlpack
        os.kept = _dlpack.capsule_of(4096, _axes.packing_of(dict(H=1, W=2), "HW", "HW"), (2, 0), [])
        print("done")
    """
    assert run_python(code) == "done\n"

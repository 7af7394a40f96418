"""Arrays on a GPU, whose bytes must be the CPU's."""

import contextlib
import gc
import os
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from samples import (
    IGNORE_CMYK,
    Foreign,
    assert_same,
    by_pillow,
    encoded,
    noise,
    run_manual,
    run_python,
    scene,
    varied_files,
    why_no_gpu,
)

NO_GPU = why_no_gpu()
pytestmark = [pytest.mark.skipif(bool(NO_GPU), reason=str(NO_GPU)), IGNORE_CMYK]

IMAGE = noise(123, 211, 3)
BLURRED = gpufilter.apply(IMAGE, "gauss:2")
FILES = varied_files()
JPEG = FILES["sampling-2.jpg"]
STALL_CYCLES = 400_000_000  # about 0.2 s, which outlasts any call that does not wait


class Torch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch")
        self.array_type = torch.Tensor

    def upload(self, array):
        return self.module.from_numpy(np.array(array)).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def side_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def stall(self):
        self.module.cuda._sleep(STALL_CYCLES)

    def is_busy(self):
        return not self.module.cuda.current_stream().query()

    def finish(self):
        self.module.cuda.synchronize()

    def capture(self, work):
        """In CUDA's global mode, the strictest. Gives what replays it on the current stream."""
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            work()
        return graph.replay


class Cupy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        self.array_type = cupy.ndarray
        self.spin = cupy.RawKernel(
            'extern "C" __global__ void spin(long long cycles)'
            "{ for (long long start = clock64(); clock64() - start < cycles;); }",
            "spin",
        )
        self.spin((1,), (1,), (np.int64(0),))

    def upload(self, array):
        return self.module.asarray(np.ascontiguousarray(array))

    def download(self, array):
        return array.get()

    def side_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def stall(self):
        self.spin((1,), (1,), (np.int64(STALL_CYCLES),))

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done

    def finish(self):
        self.module.cuda.Device().synchronize()

    def capture(self, work):
        self.finish()
        with self.side_stream() as stream:
            stream.begin_capture(self.module.cuda.runtime.streamCaptureModeGlobal)
            try:
                work()
            finally:
                graph = stream.end_capture()
        return graph.launch


@pytest.fixture(scope="module", params=[Torch, Cupy])
def framework(request):
    return request.param()


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def fetched(framework, result):
    """A numpy array, or a list of them, for what the package has put on the GPU."""
    if isinstance(result, list):
        return [fetched(framework, array) for array in result]
    if isinstance(result, gpufilter.DeviceArray):
        result = framework.module.from_dlpack(result)
    assert isinstance(result, framework.array_type)
    return framework.download(result)


def late_copy(framework, array):
    """Holds the array's bytes only for work that follows on the current stream."""
    copy = framework.module.zeros_like(array)
    copy[...] = array  # so that its kernel is loaded, which may wait
    copy[...] = 0
    framework.finish()
    framework.stall()
    copy[...] = array
    return copy


CHAINS = [
    ["gauss5"],
    ["gauss:2"],
    ["gauss:9"],
    ["median:3", "unsharp"],
    ["sobel"],
    ["erode:5", "box:7"],
    ["bilateral:1.5,30"],
    ["cover:40,bilinear", "crop:33"],
]


@pytest.mark.parametrize("steps", CHAINS, ids=" ".join)
def test_batches(framework, steps):
    for channels in 1, 3, 4:
        batch = noise(5, 61, 83, channels)
        expected = gpufilter.apply(batch, *steps)
        assert_same(fetched(framework, gpufilter.apply(framework.upload(batch), *steps)), expected)
        planes = framework.upload(batch.transpose(0, 3, 1, 2).copy())
        result = gpufilter.apply(planes, *steps, axes="NCHW")
        assert_same(fetched(framework, result), expected.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    "options",
    [{"border": "wrap"}, {"linear": True}, {"gray": True}, {"region": "30x20+5+7"}],
    ids=str,
)
def test_options_on_planes(framework, options):
    planes = noise(4, 3, 50, 70)
    expected = gpufilter.apply(planes, "gauss:2", axes="NCHW", **options)
    result = gpufilter.apply(framework.upload(planes), "gauss:2", axes="NCHW", **options)
    assert_same(fetched(framework, result), expected)


@pytest.mark.parametrize("variant", ["looped", "unrolled"])
def test_variants(framework, variant):
    result = gpufilter.apply(framework.upload(IMAGE), "gauss5", variant=variant)
    assert_same(fetched(framework, result), gpufilter.apply(IMAGE, "gauss5"))


def test_views(framework):
    batch = noise(4, 67, 91, 3)
    views = [np.s_[1, 1:, 1:], np.s_[::2, 3:60:2, 5::3], np.s_[2, :, :, 1], np.s_[:, :1], np.s_[:0]]
    if isinstance(framework, Cupy):  # PyTorch has no negative strides
        views += [np.s_[::-1], np.s_[:, ::-1], np.s_[:, :, ::-1], np.s_[..., ::-1]]
    on_gpu = framework.upload(batch)
    for view in views:
        result = gpufilter.apply(on_gpu[view], "emboss", "gauss5")
        assert_same(fetched(framework, result), gpufilter.apply(batch[view], "emboss", "gauss5"))


def test_out_is_written_and_nothing_beside_it(framework):
    canvas = noise(130, 220, 4, seed=1)
    on_gpu = framework.upload(canvas)
    for part in np.s_[3:126, 5:216, :3], np.s_[1:124, 2:213, 1:]:
        out = on_gpu[part]
        assert gpufilter.apply(framework.upload(IMAGE), "gauss:2", out=out) is out
        canvas[part] = BLURRED
        assert_same(fetched(framework, on_gpu), canvas)


def test_pytorchs_memory_formats_are_kept(torch):
    planes = noise(4, 3, 50, 70)
    for order in torch.contiguous_format, torch.channels_last:
        source = torch.from_numpy(planes).cuda().contiguous(memory_format=order)
        result = gpufilter.apply(source, "gauss:2", axes="NCHW")
        assert result.device == source.device and result.is_contiguous(memory_format=order)
        assert_same(result.cpu().numpy(), gpufilter.apply(planes, "gauss:2", axes="NCHW"))


@pytest.mark.parametrize("steps", CHAINS, ids=" ".join)
def test_lists_of_many_sizes(framework, steps):
    sizes = np.random.default_rng(1).integers(20, 160, (70, 2))
    images = [noise(*size, 3 if n % 5 else 1 + n % 4, seed=n) for n, size in enumerate(sizes)]
    results = gpufilter.apply([framework.upload(image) for image in images], *steps)
    assert_same(fetched(framework, results), gpufilter.apply(images, *steps))


def test_host_arrays_on_the_gpu():
    images = [IMAGE, IMAGE[::-1, ::2], noise(3, 40, 50, 4)]
    expected = gpufilter.apply(images, "gauss:2")
    assert_same(gpufilter.apply(images, "gauss:2", device="cuda"), expected)


def test_mistakes(framework):
    image = framework.upload(IMAGE)
    with pytest.raises(TypeError, match="uint8"):
        gpufilter.apply(framework.upload(IMAGE.astype(np.float32)))
    with pytest.raises(ValueError, match="cpu and cuda:0"):
        gpufilter.apply(image, out=IMAGE.copy())
    with pytest.raises(ValueError, match="are on cuda:0"):
        gpufilter.apply(image, device="cpu")
    with pytest.raises(ValueError, match="overlap"):
        gpufilter.apply(image, "gauss5", out=image)


@pytest.mark.parametrize("is_list", [False, True], ids=["array", "list"])
@pytest.mark.parametrize("on_side", [False, True], ids=["default", "side"])
def test_a_call_follows_the_current_stream_and_does_not_wait(framework, on_side, is_list):
    def filtered(image):
        return gpufilter.apply([image, image[7:, 9:]] if is_list else image, "median:3", "gauss:2")

    image = framework.upload(IMAGE)
    framework.finish()
    with framework.side_stream() if on_side else contextlib.nullcontext():
        filtered(framework.module.zeros_like(image))  # scratch memory grows
        source = late_copy(framework, image)
        results = [filtered(source) for _ in range(3)]
        assert framework.is_busy()
        assert_same(fetched(framework, results), [filtered(IMAGE)] * 3)


def test_threads_on_streams_of_their_own(framework):
    def work(seed):
        image = noise(300, 400, 3, seed=seed)
        with framework.side_stream():
            result = framework.upload(image)
            for _ in range(10):
                result = gpufilter.apply(result, "median:3", "unsharp")
            return fetched(framework, result), gpufilter.apply(image, *["median:3", "unsharp"] * 10)

    with ThreadPoolExecutor(4) as pool:
        for result, expected in pool.map(work, range(12)):
            assert_same(result, expected)


def test_one_thread_on_more_streams_than_it_keeps_contexts(torch):
    image, results = torch.from_numpy(IMAGE).cuda(), []
    torch.cuda.synchronize()
    for _ in range(20):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(STALL_CYCLES // 100)
            results.append(gpufilter.apply(image, "median:3", "gauss:2"))
    torch.cuda.synchronize()
    expected = gpufilter.apply(IMAGE, "median:3", "gauss:2")
    assert_same([result.cpu().numpy() for result in results], [expected] * 20)


def test_a_step_for_each_image(framework):
    batch = noise(5, 61, 83, 3)
    steps = (
        [f"crop:{40 + n}x30+{n}+{2 * n}" for n in range(5)],
        "resize:32x24",
        ["sobel", *[None] * 4],
    )
    expected = gpufilter.apply(batch, *steps)
    assert_same(fetched(framework, gpufilter.apply(framework.upload(batch), *steps)), expected)
    images = [framework.upload(image) for image in batch]
    assert_same(fetched(framework, gpufilter.apply(images, *steps)), list(expected))
    planes = framework.upload(batch.transpose(0, 3, 1, 2))
    result = gpufilter.apply(planes, *steps, axes="NCHW")
    assert_same(fetched(framework, result), expected.transpose(0, 3, 1, 2))


class Captured:
    """A call in a graph, made by a context that has never been used."""

    def __init__(self, framework, steps, variant=None, shape=IMAGE.shape, also=lambda: None):
        self.framework, self.steps, self.seed = framework, steps, 0
        self.source = framework.upload(noise(*shape))
        self.out = framework.upload(gpufilter.apply(noise(*shape), *steps))
        gpufilter.release()

        def work():
            gpufilter.apply(self.source, *steps, variant=variant, out=self.out)
            also()

        self.replay = framework.capture(work)

    def check(self):
        self.seed += 1
        image = noise(*self.source.shape, seed=self.seed)
        self.source[...] = self.framework.upload(image)
        self.framework.finish()
        self.replay()
        self.framework.finish()
        assert_same(fetched(self.framework, self.out), gpufilter.apply(image, *self.steps))


@pytest.mark.parametrize(
    ("steps", "variant"),
    [
        (["gauss:2"], None),
        (["median:3", "gauss:30"], None),
        (["resize:97x50", "unsharp"], None),
        (["levels:10,240", "autocontrast:1", "equalize", "clahe", "threshold:otsu"], None),
        (["tophat:9", "rotate:90", "flip:h", "contain:150", "pad:square", "flatten"], None),
        (["gauss5"], "looped"),  # these two read through textures
        (["gauss5", "box:5"], "unrolled"),
    ],
    ids=str,
)
def test_a_graph_outlives_whatever_follows_its_capture(framework, steps, variant):
    captured = Captured(framework, steps, variant)
    captured.check()
    gpufilter.release()
    captured.check()
    large = noise(1500, 2000, 3)
    result = gpufilter.apply(framework.upload(large), *steps, variant=variant)
    assert_same(fetched(framework, result), gpufilter.apply(large, *steps))
    captured.check()
    other = Captured(framework, steps, variant, shape=(700, 900, 4))
    for graph in captured, other, captured:
        graph.check()
    del other, graph
    gc.collect()
    gpufilter.apply(framework.upload(large), *steps, variant=variant)  # which frees the other's
    captured.check()


def test_a_graph_of_lists_whose_results_pytorch_allocates(torch):
    images, results = [noise(40 + 9 * n, 90 - n, 3, seed=n) for n in range(4)], []
    sources = [torch.zeros(image.shape, dtype=torch.uint8, device="cuda") for image in images]
    steps = [f"resize:{30 + n}x20" for n in range(4)], "gauss:2"
    replay = Torch().capture(lambda: results.extend(gpufilter.apply(sources, *steps)))
    for source, image in zip(sources, images, strict=True):
        source.copy_(torch.from_numpy(image))
    replay()
    assert_same([result.cpu().numpy() for result in results], gpufilter.apply(images, *steps))


def test_a_capture_survives_eviction_release_and_dropped_arrays(framework):
    image, out = framework.upload(IMAGE), framework.upload(IMAGE)
    arrays = [gpufilter.read(JPEG, device="cuda")]
    gpufilter.release()
    streams = [framework.side_stream() for _ in range(gpufilter._handles._CONTEXTS_KEPT)]
    framework.finish()
    for stream in streams:
        with stream:
            gpufilter.apply(image, "median:3", "gauss:2")

    def work():
        gpufilter.apply(image, "gauss:2", out=out)
        arrays.clear()
        gpufilter.release()

    replay = framework.capture(work)
    assert gpufilter._capture._postponed
    gpufilter.release()
    assert not gpufilter._capture._postponed
    replay()
    framework.finish()
    assert_same(fetched(framework, out), BLURRED)


def test_what_must_wait_is_refused_and_spoils_no_capture(framework):
    image, ours = framework.upload(IMAGE), gpufilter.read(JPEG, device="cuda")
    out = framework.upload(gpufilter.read(JPEG))

    def try_to_wait():
        for call in (
            lambda: gpufilter.read(JPEG, device="cuda"),
            lambda: gpufilter.read(JPEG, out=out),
            lambda: gpufilter.encode(image, "jpeg"),
            ours.to_numpy,
        ):
            with pytest.raises(RuntimeError, match="cannot capture"):
                call()

    Captured(framework, ["gauss:2"], also=try_to_wait).check()


@pytest.mark.parametrize(
    "options",
    [{}, {"codec": "gpu"}, {"format": "jpeg", "quality": 70, "subsample": 444}, {"format": "png"}],
    ids=str,
)
@pytest.mark.parametrize("steps", [["gauss5"], ["fit:50", "unsharp"]], ids=" ".join)
def test_convert_gives_the_cpus_bytes(steps, options):
    files = [data for name, data in FILES.items() if name.startswith(("sampling", "turned-"))]
    files += [] if "codec" in options else FILES.values()
    on_cpu = {name: value for name, value in options.items() if name != "codec"}
    expected = gpufilter.convert(files, *steps, device="cpu", **on_cpu)
    assert gpufilter.convert(files, *steps, device="cuda", **options) == expected


def test_converting_large_files_with_a_bad_one_among_them():
    files = [encoded(scene(1200 + n, 900, seed=n), "JPEG", quality=95) for n in range(4)] * 20
    files[33] = files[33][:-5000]
    expected = gpufilter.convert(files, "gauss5", device="cpu", errors="return")
    results = gpufilter.convert(files, "gauss5", device="cuda", errors="return")
    assert isinstance(results[33], OSError) and str(results.pop(33)) == str(expected.pop(33))
    assert results == expected


@pytest.mark.parametrize("format", ["jpeg", "png"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_encode_gives_the_cpus_bytes(framework, format, channels):
    batch = noise(70, 37, 53, channels)
    expected = gpufilter.encode(batch, format, device="cpu")
    on_gpu, planes = framework.upload(batch), framework.upload(batch.transpose(0, 3, 1, 2))
    assert gpufilter.encode(on_gpu, format) == expected
    assert gpufilter.encode(planes, format, axes="NCHW") == expected
    assert gpufilter.encode([Foreign(on_gpu[1]), on_gpu[2]], format) == expected[1:3]
    assert gpufilter.encode(batch, format, device="cuda") == expected
    part = np.s_[3, 1::2, 5:]
    smaller = gpufilter.encode(batch[part], format, "fit:20", device="cpu")
    assert gpufilter.encode(on_gpu[part], format, "fit:20") == smaller


def test_encode_waits_for_the_current_stream(framework):
    image, expected = framework.upload(IMAGE), gpufilter.encode(IMAGE, "jpeg", device="cpu")
    gpufilter.encode(framework.module.zeros_like(image), "jpeg")
    with framework.side_stream():
        assert gpufilter.encode(late_copy(framework, image), "jpeg") == expected


def test_a_foreign_array_is_ordered_and_kept_until_the_work_is_done(framework):
    image = framework.upload(IMAGE)
    framework.finish()
    with framework.side_stream():
        result = gpufilter.apply(Foreign(late_copy(framework, image)), "gauss:2")
        # Would take the source's memory, if that had been returned.
        framework.module.zeros_like(image)
        assert isinstance(result, gpufilter.DeviceArray)
        assert_same(fetched(framework, result), BLURRED)


def test_a_foreign_array_after_the_main_thread_has_ended():
    code = """if True:
        import gpufilter, threading
        from samples import Foreign, encoded, scene
        source = Foreign(gpufilter.read(encoded(scene(9, 7), "PNG"), device="cuda"))

        def work():
            threading.main_thread().join()
            print(gpufilter.apply(source, "gauss5").shape)

        threading.Thread(target=work).start()
    """
    assert run_python(code) == "(7, 9, 3)\n"


def test_a_foreign_array_is_returned_afterwards():
    source = gpufilter.read(JPEG, device="cuda")
    watch = weakref.ref(source)
    gpufilter.apply(Foreign(source), "gauss:2")
    del source
    deadline = time.monotonic() + 10
    while watch() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert watch() is None


def test_a_foreign_out_is_ready_for_any_stream(framework):
    image, out = framework.upload(IMAGE), framework.upload(IMAGE)
    gpufilter.apply(late_copy(framework, image), "gauss:2", out=Foreign(out))
    with framework.side_stream():
        assert_same(fetched(framework, out), BLURRED)


@pytest.mark.parametrize(
    ("steps", "options"),
    [
        ([], {}),
        ([], {"gray": True}),
        (["gauss:2"], {"axes": "CHW"}),
        (["fit:50"], {"mode": "RGBA"}),
        ([], {"mode": "LA"}),
        (["gauss5"], {"background": "#20c0ff"}),
        ([[f"resize:{20 + n}x30" for n in range(len(FILES))]], {}),
        (["fit:50", "unsharp"], {"threads": 1}),
        (["cover:40,bilinear", "crop:32"], {"stack": True}),
        (["resize:31x17"], {"stack": True, "axes": "NCHW"}),
        (["resize:31x17"], {"stack": True, "axes": "NHW", "gray": True}),
    ],
    ids=str,
)
def test_reading_mixed_files(framework, steps, options):
    files = list(FILES.values())
    result = gpufilter.read(files, *steps, device="cuda", **options)
    assert_same(fetched(framework, result), gpufilter.read(files, *steps, **options))


def test_reading_on_the_gpu_into_host_memory():
    out = np.empty((len(FILES), 17, 31, 3), np.uint8)
    gpufilter.read(FILES.values(), "resize:31x17", device="cuda", out=out)
    assert_same(out, gpufilter.read(FILES.values(), "resize:31x17", stack=True))


def test_damaged_files_fare_as_on_the_cpu(framework):
    def outcome(file, device):
        try:
            return gpufilter.read([JPEG, file, JPEG], device=device)
        except OSError as error:
            return str(error)

    damaged = [JPEG[:-200], JPEG[:-2], JPEG[:-300] + JPEG[-200:], b"", "absent.jpg"]
    damaged += [JPEG[:-at] + b"\x55\xaa" + JPEG[2 - at :] for at in range(50, 500, 50)]
    failures = 0
    for file in damaged:
        expected, result = outcome(file, "cpu"), outcome(file, "cuda")
        if isinstance(expected, str):
            failures += 1
            assert result == expected
        else:
            assert_same(fetched(framework, result), expected)
    assert failures >= 3
    with pytest.raises(ValueError, match=r"files\[1\].*cover"):
        gpufilter.read([JPEG, FILES["optimized.jpg"]], stack=True, device="cuda")


def test_reading_equals_torchvisions_transform(torch):
    transforms = pytest.importorskip("torchvision.transforms")
    transform = transforms.Compose(
        [transforms.Resize(256), transforms.CenterCrop(224), transforms.PILToTensor()]
    )
    files = dict(FILES)
    # None that shrinks is twice as tall as it is wide, for which Pillow 13 takes columns first.
    sizes = np.random.default_rng(2).integers(200, (800, 500), (100, 2)).tolist()
    for n, size in enumerate(sizes):
        files[f"{n}.jpg"] = encoded(scene(*size, seed=n), "JPEG", quality=90, subsampling=n % 3)
    for name, data in files.items():
        Path(name).write_bytes(data)
    paths, steps = list(files), ["cover:256,bilinear", "crop:224"]
    expected = torch.stack([transform(by_pillow(path)) for path in paths]).cuda()

    images = gpufilter.read(paths, *steps, device="cuda")
    batch = torch.stack([torch.from_dlpack(image) for image in images])
    assert torch.equal(batch.permute(0, 3, 1, 2), expected)
    batch = gpufilter.read(paths, *steps, stack=True, axes="NCHW", device="cuda")
    assert torch.equal(torch.from_dlpack(batch), expected)


def test_reading_into_out_waits_for_its_stream(framework):
    zeros = framework.upload(np.zeros((2, 61, 83, 3), np.uint8))
    gpufilter.read([JPEG, JPEG], out=framework.module.zeros_like(zeros))
    framework.finish()
    with framework.side_stream():
        out = late_copy(framework, zeros)
        assert gpufilter.read([JPEG, JPEG], out=out) is out
        assert_same(fetched(framework, out), np.stack([by_pillow(JPEG)] * 2))


def test_a_device_array(framework):
    array = gpufilter.read(JPEG, device="cuda:0")
    assert (array.shape, array.dtype, array.device) == ((61, 83, 3), np.uint8, "cuda:0")
    assert array.__dlpack_device__() == (2, 0)
    for request in {"copy": True}, {"dl_device": (1, 0)}:
        with pytest.raises(BufferError):
            array.__dlpack__(**request)

    expected = gpufilter.read(JPEG, "gauss:2")
    out = framework.upload(np.zeros_like(expected))
    framework.finish()
    framework.stall()
    result = gpufilter.apply(array, "gauss:2")
    assert isinstance(result, gpufilter.DeviceArray)
    with framework.side_stream():
        assert_same(fetched(framework, gpufilter.apply(result, out=out)), expected)
    framework.stall()
    result = gpufilter.apply(result, "emboss")
    with framework.side_stream():
        assert_same(fetched(framework, result), gpufilter.apply(expected, "emboss"))


def test_a_device_array_comes_to_the_host():
    files = [FILES["RGB.png"], JPEG]
    for options in {}, {"axes": "CHW"}:
        arrays = gpufilter.read(files, device="cuda", **options)
        assert_same(list(map(np.asarray, arrays)), gpufilter.read(files, **options))
    array, expected = gpufilter.read(JPEG, device="cuda"), gpufilter.read(JPEG, "resize:4000x3000")
    assert_same(gpufilter.apply(array, "resize:4000x3000").to_numpy(), expected)
    assert np.asarray(array, np.float32).dtype == np.float32
    assert gpufilter.encode(array, "png") == gpufilter.encode(gpufilter.read(JPEG), "png")
    with pytest.raises(ValueError, match="without a copy"):
        array.__array__(copy=False)


def test_a_device_array_keeps_its_order_on_the_host(framework):
    result = gpufilter.apply(Foreign(framework.upload(IMAGE).swapaxes(0, 1)), "emboss")
    assert_same(np.asarray(result), gpufilter.apply(IMAGE.swapaxes(0, 1), "emboss"))


def test_memory_lasts_as_long_as_any_consumer(framework):
    arrays = gpufilter.read([FILES["RGB.png"], JPEG], device="cuda")
    memory = weakref.ref(arrays[0]._memory)
    view = framework.module.from_dlpack(arrays[1])[5:]
    arrays[0].__dlpack__()  # a capsule that nobody takes
    del arrays
    gpufilter.release()
    gc.collect()
    assert memory() is not None
    gpufilter.read([FILES["L.png"]] * 2, device="cuda")
    assert_same(fetched(framework, view), np.asarray(by_pillow(JPEG))[5:])
    del view
    gc.collect()
    assert memory() is None


def test_memory_goes_back_to_the_device(torch):
    batch = gpufilter.read([JPEG] * 16, "resize:2048x2048,nearest", stack=True, device="cuda")
    free_before = torch.cuda.mem_get_info()[0]
    del batch
    assert torch.cuda.mem_get_info()[0] - free_before >= 16 * 2048 * 2048 * 3


@contextlib.contextmanager
def all_memory_taken(torch):
    blocks = []
    try:
        for power in range(37, 19, -1):
            with contextlib.suppress(torch.cuda.OutOfMemoryError):
                while True:
                    blocks.append(torch.empty(1 << power, dtype=torch.uint8, device="cuda"))
        yield
    finally:
        blocks.clear()
        torch.cuda.empty_cache()


def test_a_passing_shortage_of_memory_fails_that_call_only(torch):
    steps, image = ["median:3", "gauss:2"], noise(4000, 4000, 3)
    source = torch.from_numpy(image).cuda()
    out = torch.empty_like(source)
    gpufilter.release()
    gpufilter.apply(source[:64, :64], *steps)
    with all_memory_taken(torch):
        with pytest.raises(MemoryError):
            gpufilter.apply(source, *steps, out=out)
        with pytest.raises(MemoryError):
            gpufilter.read(JPEG, "resize:4000x4000", device="cuda")
    expected = gpufilter.apply(image, *steps)
    assert_same(gpufilter.apply(source, *steps, out=out).cpu().numpy(), expected)
    assert_same(gpufilter.apply(image, *steps, device="cuda"), expected)
    result = torch.from_dlpack(gpufilter.read(JPEG, device="cuda"))
    assert_same(result.cpu().numpy(), by_pillow(JPEG))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_has_the_cpu_and_leaves_the_gpu_alone(framework):
    array = gpufilter.read(JPEG, device="cuda")
    if not (child := os.fork()):
        status = 1
        try:
            with pytest.raises(RuntimeError, match="fork"):
                gpufilter.apply(array, "gauss:2")
            del array
            assert_same(gpufilter.apply(IMAGE, "gauss:2"), BLURRED)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert_same(
        fetched(framework, gpufilter.apply(array, "gauss5")), gpufilter.read(JPEG, "gauss5")
    )


def test_an_exit_with_arrays_and_capsules_alive():
    Path("a.jpg").write_bytes(JPEG)
    code = """if True:
        import gpufilter, os
        array = gpufilter.apply(gpufilter.read("a.jpg", device="cuda"), "gauss:2")
        os.kept = array.__dlpack__()
        print(array.shape)
    """
    assert run_python(code) == "(61, 83, 3)\n"


def test_the_manuals_examples(torch):
    variables = run_manual(on_gpu=True)
    expected = gpufilter.apply(variables["batch"].cpu(), "gauss:2", axes="NCHW")
    assert variables["soft"].is_cuda and torch.equal(variables["soft"].cpu(), expected)

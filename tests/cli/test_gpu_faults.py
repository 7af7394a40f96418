"""A GPU that fails, or runs out of memory, loses no image."""

from pathlib import Path

import numpy as np
import pytest
from gpu_programs import (
    FAILING_CUDA,
    FAKE_GPU,
    LOG,
    events,
    hold_until_gpu_is_open,
    run_batch,
    usable,
    write_files,
)
from jpeg_files import COM, cmyk_jpeg, jpeg, scene, segment, with_segments
from program import PROGRAM, file_bytes, random_pixels
from test_png import GREY, png

REST = [f"{i:02}.jpg" for i in range(30)]
GPU_VARIANTS = {"looped", "unrolled", "fused", "tensor"}


@pytest.fixture(params=[FAKE_GPU, FAILING_CUDA], ids=["fake", "real"])
def program(request):
    return usable(request.param)


def faults_for(program):
    """(first call, whether it lasts): each of an image's calls, or a few where CUDA must start."""
    if program == FAKE_GPU:
        return [(call, lasts) for call in (*range(1, 10), 13) for lasts in (0, 1)]
    return [(1, 1), (2, 0), (4, 0), (7, 0), (12, 1)]


def run_with_fault(program, fault, *arguments, **options):
    LOG.unlink(missing_ok=True)
    call, lasts = fault
    batch = run_batch(
        program, *arguments, GPU_FAULT_AT=call, GPU_FAULT_LASTS=lasts, GPU_FAULT_LOG=LOG, **options
    )
    assert ("failed" in events()) == (call > 0)
    return batch


def write_pictures(count, width=96, height=64):
    names = [f"{i:03}.ppm" for i in range(count)]
    for seed, name in enumerate(names):
        Path(name).write_bytes(file_bytes(random_pixels(width, height, 3, seed), "PPM"))
    return names


def ran_on_gpu(batch):
    return {
        name
        for name, line in batch.report.items()
        if GPU_VARIANTS & set((line["variant"] or "").split("+"))
    }


def check_fails_clearly(batch, expected, lasts):
    failed = batch.named("failed")
    assert batch.status == 1
    assert failed
    assert batch.outputs == {name: expected[name] for name in expected.keys() - failed}
    assert all(batch.lines(f"{name}: the GPU failed to") for name in failed)
    assert lasts or batch.outputs


class LongBatch:
    """Work for which `auto` wants a GPU, judging all by the first picture. The second is a pipe
    that stays empty until the GPU has been opened, so the rest must find it ready. Single pixels
    at the end make the batch look long, and cost little."""

    expected = None

    def __init__(self):
        pixel = file_bytes(random_pixels(1, 1, 3), "PPM")
        self.names = write_pictures(18, 240, 160)
        self.last = self.names[-1]
        self.names += write_files({f"pixel-{i}.ppm": pixel for i in range(300)})
        first = random_pixels(560, 400, 3)
        Path(self.names[0]).write_bytes(file_bytes(first, "PPM"))
        self.arguments = ["-k", "sep:" + "1,2," * 180 + "1", "-j1", *self.names]
        if not self.expected:
            LongBatch.expected = run_batch(PROGRAM, "--device=cpu", *self.arguments).outputs
        self.feed = hold_until_gpu_is_open(self.names[1])

    def run(self, program, fault, **variables):
        batch = run_with_fault(program, fault, *self.arguments, meanwhile=self.feed, **variables)
        assert batch.status == 0
        assert batch.outputs == self.expected
        return batch


def test_auto_moves_to_the_gpu_once_it_has_started(program):
    work = LongBatch()
    batch = work.run(program, (0, 0))
    assert work.last in ran_on_gpu(batch)
    assert not batch.lines("warning")


def test_auto_finishes_on_the_cpu_with_one_warning(program):
    work = LongBatch()
    for fault in [*faults_for(program)[::3], (100, 1)]:
        batch = work.run(program, fault)
        [warning] = batch.lines("warning")
        assert "the GPU failed to" in warning
        assert "going on with the CPU" in warning
        assert work.last not in ran_on_gpu(batch)
    assert ran_on_gpu(batch)


def test_auto_warns_of_a_gpu_that_is_there_but_unusable(program):
    batch = LongBatch().run(program, (0, 0), GPU_FAULT_OPEN=1)
    assert len(batch.lines("failed to start: injected; going on with the CPU")) == 1
    assert not ran_on_gpu(batch)


def test_auto_does_not_wait_for_kernels_to_be_compiled(program):
    batch = LongBatch().run(program, (0, 0), GPU_FAULT_PTX=120)
    assert len(batch.lines("--with-cuda-arch=120; going on with the CPU")) == 1
    assert not ran_on_gpu(batch)
    arguments = "-k", "gauss5", "--device=gpu", *write_pictures(1)
    assert ran_on_gpu(run_batch(program, *arguments, GPU_FAULT_PTX=120))


@pytest.mark.parametrize("option", ["--device=gpu", "--codec=gpu"])
def test_an_unusable_gpu_that_was_asked_for_is_status_3(program, option):
    batch = run_batch(program, "-k", "gauss5", option, *write_pictures(2), GPU_FAULT_OPEN=1)
    assert (batch.status, batch.outputs) == (3, {})
    assert batch.lines("failed to start: injected")


def test_a_gpu_that_was_asked_for_fails_only_the_images_that_it_spoils(program):
    arguments = ["-k", "gauss5", "--gray", "-j2", *write_pictures(8)]
    expected = run_batch(PROGRAM, "--device=cpu", *arguments).outputs
    for call, lasts in faults_for(program):
        batch = run_with_fault(program, (call, lasts), "--device=gpu", *arguments)
        check_fails_clearly(batch, expected, lasts)
        assert lasts or len(batch.named("failed")) == 1


def test_a_failure_leaves_the_file_that_was_to_be_replaced(program):
    [name] = write_pictures(1)
    before = Path(name).read_bytes()
    Path("out").mkdir()
    Path("out", name).write_bytes(before)
    batch = run_with_fault(program, (4, 1), "-k", "gauss5", "--device=gpu", name)
    assert (batch.status, batch.outputs) == (1, {name: before})


@pytest.fixture(params=["JPEG", "PNG"])
def format(request):
    return request.param


def write_scenes(format, count, width=40, height=33):
    scenes = (scene(width + i % 7, height + i // 7) for i in range(count))
    return write_files(
        {f"{i:03}.{format.lower()}": file_bytes(pixels, format) for i, pixels in enumerate(scenes)}
    )


def codec_faults_for(program):
    """Each of a group's calls, or a few where CUDA must start."""
    if program == FAKE_GPU:
        return [(call, lasts) for call in range(1, 24) for lasts in (0, 1)]
    return [(1, 1), (2, 0), (5, 0), (9, 1), (12, 0)]


@pytest.mark.parametrize("device", ["auto", "gpu"])
def test_the_gpu_codec_loses_no_image_to_any_call(program, format, device):
    names = write_scenes(format, 6)
    expected = run_batch(PROGRAM, "-k", "gauss5", "--device=cpu", *names).outputs
    arguments = ["-k", "gauss5", "--codec=gpu", f"--device={device}", "-j2", *names]
    for call, lasts in codec_faults_for(program):
        batch = run_with_fault(program, (call, lasts), *arguments)
        if device == "gpu" and lasts:
            check_fails_clearly(batch, expected, lasts)
            continue
        assert (batch.status, batch.outputs) == (0, expected)
        warnings = batch.lines("warning")
        assert warnings == batch.lines("going on with the CPU")
        assert len(warnings) in ([1] if lasts else [0, 1])


def test_large_files_cross_the_bus_alone_and_no_failure_there_loses_one(program, format):
    """With one thread, the pipe in front holds the file back until the GPU has been opened."""
    large = file_bytes(random_pixels(280, 260, 3), format, quality=100)
    names = write_files({f"large.{format.lower()}": large})
    Path("pipe.ppm").write_bytes(file_bytes(random_pixels(1, 1, 3), "PPM"))
    arguments = ["-k", "sharpen", "-j1", "pipe.ppm", *names]
    expected = run_batch(PROGRAM, "--device=cpu", *arguments).outputs
    feed = hold_until_gpu_is_open("pipe.ppm")
    for call in range(0, 24, 2) if program == FAKE_GPU else range(0, 16, 5):
        batch = run_with_fault(program, (call, 0), "--codec=gpu", *arguments, meanwhile=feed)
        assert (batch.status, batch.outputs) == (0, expected)
        assert call or batch.coded_on_gpu() == set(names)


def test_the_cpu_ends_a_batch_of_many_groups_whose_gpu_fails_for_good(program, format):
    names = write_scenes(format, 35)
    for name in list(names):
        names += write_files({f"{i}-{name}": Path(name).read_bytes() for i in range(40)})
    arguments = ["-k", "gauss5", "-j4", *names]
    expected = run_batch(PROGRAM, "--device=cpu", *arguments).outputs
    batch = run_with_fault(program, (30, 1), "--codec=gpu", *arguments)
    assert (batch.status, batch.outputs) == (0, expected)
    [warning] = batch.lines("warning")
    assert "going on with the CPU" in warning


def run_short_of_memory(program, most_bytes, names):
    arguments = ["-k", "gauss5", "-j2", *names]
    expected = run_batch(PROGRAM, "--device=cpu", *arguments).outputs
    batch = run_with_fault(program, (0, 0), "--codec=gpu", *arguments, GPU_FAULT_BYTES=most_bytes)
    assert (batch.status, batch.outputs) == (0, expected)
    assert "refused" in events()
    return batch


def test_a_gpu_that_is_short_of_memory_does_every_file_in_smaller_groups(program, format):
    # Enough for one, where room for four is asked for. CUDA's memory comes in steps of 2 MiB.
    shrink = 2 if program == FAKE_GPU else 1
    names = write_scenes(format, 40, 320 // shrink, 240 // shrink)
    most_bytes = {"JPEG": 2 << 20, "PNG": 3 << 20}[format] // shrink**2
    batch = run_short_of_memory(program, most_bytes, names)
    assert batch.coded_on_gpu() == set(names)
    assert not batch.lines("warning")


def test_only_the_picture_that_does_not_fit_is_left_to_the_cpu(program, format):
    names = write_scenes(format, 12)
    Path(names[5]).write_bytes(file_bytes(scene(900, 700), format))
    batch = run_short_of_memory(program, 2 << 20, names)
    assert batch.coded_on_gpu() == set(names) - {names[5]}
    assert not batch.lines("warning")


def test_a_gpu_in_which_nothing_fits_is_given_up(program, format):
    batch = run_short_of_memory(program, 1000, write_scenes(format, 20))
    [warning] = batch.lines("warning")
    assert "out of memory; going on with the CPU" in warning


def write_long_batch(first):
    """`auto` judges the work that is left by the time that the first file took for its bytes. That
    one is very slow for its size and the rest are long, so no CPU is quick enough to keep them."""
    padded = with_segments(jpeg(), *[segment(COM, b"x" * 60000)] * 8)
    return write_files({"first.jpg": first, "second.jpg": jpeg()} | dict.fromkeys(REST, padded))


def flat(**options):
    return jpeg(np.zeros((2000, 2000, 1), np.uint8), **options)


def test_auto_gives_a_long_batch_of_jpegs_to_the_gpu_and_survives_its_failure(program):
    arguments = ["-k", "gauss5", "-j1", *write_long_batch(flat(optimize=True))]
    expected = run_batch(PROGRAM, "--device=cpu", *arguments).outputs
    feed = hold_until_gpu_is_open("second.jpg")
    for fault, variables in ((0, 0), {}), ((5, 1), {}), ((0, 0), {"GPU_FAULT_OPEN": 1}):
        batch = run_with_fault(program, fault, *arguments, meanwhile=feed, **variables)
        assert (batch.status, batch.outputs) == (0, expected)
        works = not fault[0] and not variables
        assert (REST[0] in batch.coded_on_gpu()) == works
        assert len(batch.lines("warning")) == len(batch.lines("going on with the CPU")) == 1 - works


def check_starts_no_gpu(program, names, *options):
    batch = run_with_fault(program, (0, 0), "-k", "gauss5", "-j1", *options, *names)
    assert batch.named("ok") == set(names)
    assert not events()


@pytest.mark.parametrize("option", ["--codec=cpu", "--device=cpu"])
def test_a_long_batch_starts_no_gpu_if_that_is_forbidden(program, option):
    check_starts_no_gpu(program, write_long_batch(flat(optimize=True)), option)


def test_auto_starts_no_gpu_for_a_short_batch(program):
    write_long_batch(jpeg())
    check_starts_no_gpu(program, [REST[0], "second.jpg"])


@pytest.mark.parametrize("name", ["cmyk.jpg", "interlaced.png"])
def test_auto_starts_no_gpu_for_files_that_its_codec_cannot_take(program, name):
    cmyk = cmyk_jpeg(np.zeros((1000, 1000, 3), np.uint8), optimize=True)
    grey = png(samples=np.zeros((1000, 1000, 1), np.uint8), colour_type=GREY, interlaced=True)
    file, options = (cmyk, []) if name == "cmyk.jpg" else (grey, ["-z1"])
    names = write_files({name: file, f"long-{name}": file + bytes(15 << 20)})
    check_starts_no_gpu(program, names, *options)

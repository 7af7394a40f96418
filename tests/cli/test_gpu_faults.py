"""A GPU that fails, or runs out of memory, loses no image."""

import contextlib
import os
import time
from pathlib import Path

import pytest
from gpu_programs import FAILING_CUDA, FAKE_GPU, run_batch, usable
from jpeg_files import jpeg, scene
from program import PROGRAM, file_bytes, random_pixels

LOG = Path("faults.log")
GPU_VARIANTS = {"looped", "unrolled", "fused", "tensor"}


@pytest.fixture(params=[FAKE_GPU, FAILING_CUDA], ids=["fake", "real"])
def program(request):
    return usable(request.param)


def faults_for(program):
    """(first call, whether it lasts): each of an image's calls, or a few where CUDA must start."""
    if program == FAKE_GPU:
        return [(call, lasts) for call in (*range(1, 10), 13) for lasts in (0, 1)]
    return [(1, 1), (2, 0), (4, 0), (7, 0), (12, 1)]


def events():
    return LOG.read_text().split() if LOG.exists() else []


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
    that stays empty until the GPU has been opened, so the rest must find it ready."""

    def __init__(self):
        self.names = write_pictures(60, 240, 160)
        first = random_pixels(1200, 900, 3)
        Path(self.names[0]).write_bytes(file_bytes(first, "PPM"))
        self.arguments = ["-k", "gauss:60", "-j1", *self.names]
        self.expected = run_batch(PROGRAM, "--device=cpu", *self.arguments).outputs
        self.pipe = Path(self.names[1])
        self.piped = self.pipe.read_bytes()
        self.pipe.unlink()
        os.mkfifo(self.pipe)

    def feed(self, process):
        deadline = time.monotonic() + 60
        while process.poll() is None:
            if "opened" in events():
                with contextlib.suppress(OSError):  # until the program opens its end
                    descriptor = os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK)
                    os.set_blocking(descriptor, True)
                    with open(descriptor, "wb") as pipe:
                        pipe.write(self.piped)
                    return
            assert time.monotonic() < deadline, "no GPU was started"
            time.sleep(0.01)

    def run(self, program, fault, **variables):
        batch = run_with_fault(program, fault, *self.arguments, meanwhile=self.feed, **variables)
        assert batch.status == 0
        assert batch.outputs == self.expected
        return batch


def test_auto_moves_to_the_gpu_once_it_has_started(program):
    work = LongBatch()
    batch = work.run(program, (0, 0))
    assert work.names[-1] in ran_on_gpu(batch)
    assert not batch.lines("warning")


def test_auto_finishes_on_the_cpu_with_one_warning(program):
    work = LongBatch()
    for fault in [*faults_for(program)[::3], (100, 1)]:
        batch = work.run(program, fault)
        [warning] = batch.lines("warning")
        assert "the GPU failed to" in warning
        assert "going on with the CPU" in warning
        assert work.names[-1] not in ran_on_gpu(batch)
    assert ran_on_gpu(batch)


def test_auto_warns_of_a_gpu_that_is_there_but_unusable(program):
    batch = LongBatch().run(program, (0, 0), GPU_FAULT_OPEN=1)
    assert len(batch.lines("failed to start: injected; going on with the CPU")) == 1
    assert not ran_on_gpu(batch)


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
    Path("out0").mkdir()
    Path("out0", name).write_bytes(before)
    batch = run_with_fault(program, (4, 1), "-k", "gauss5", "--device=gpu", name)
    assert (batch.status, batch.outputs) == (1, {name: before})


@pytest.mark.parametrize("device", ["auto", "gpu"])
def test_the_gpu_codec_loses_no_image(program, device):
    usable(program, nvjpeg=True)
    names = [f"{i:03}.jpg" for i in range(140)]  # more than any one group
    for i, name in enumerate(names):
        Path(name).write_bytes(jpeg(scene(40 + i % 7, 33 + i // 7)))
    on_cpu = run_batch(PROGRAM, "-k", "gauss5", "--device=cpu", *names).outputs
    arguments = ["-k", "gauss5", "--codec=gpu", f"--device={device}", "-j4", *names]
    on_gpu = run_batch(program, *arguments).outputs
    for call, lasts in [*faults_for(program)[::3], (100, 0)]:
        batch = run_with_fault(program, (call, lasts), *arguments)
        if device == "gpu":
            check_fails_clearly(batch, on_gpu, lasts)
            continue
        taken = batch.by_nvjpeg()
        assert batch.status == 0
        assert batch.outputs == {n: (on_gpu if n in taken else on_cpu)[n] for n in names}
        assert len(batch.lines("going on with the CPU")) == 1
        assert batch.lines(f"warning: {len(names) - len(taken)} JPEG file")

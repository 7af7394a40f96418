"""The GPU's codecs keep the rules for outputs, and those of threads, limits and signals."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from faults import with_faults
from gpu_programs import (
    BOTH,
    FAKE_GPU,
    check_same,
    compare_codecs,
    run_batch,
    usable,
    write_files,
)
from jpeg_files import APP2, jpeg, scene, segment, with_segments
from program import PROGRAM, environment, file_bytes, files_below, gpufilter
from test_jpeg import ATTACHMENTS
from test_png import png

BLUR = "-k", "gauss5"


@pytest.fixture(params=[FAKE_GPU, PROGRAM], ids=["fake", "real"])
def program(request):
    return usable(request.param)


def small_files(count):
    kinds = [jpeg(scene(16 + i, 24 - i), subsampling=i % 3) for i in range(7)]
    return {f"{i}.jpg": kinds[i % 7] for i in range(count)}


@pytest.mark.parametrize("options", [[], ["--force"]], ids=" ".join)
def test_inputs_are_replaced_unless_something_is_lost(program, options):
    files = {
        f"{name}.jpg": with_segments(jpeg(), header) + trailer
        for name, (header, trailer, _) in ATTACHMENTS.items()
    }
    files["progressive.jpg"] = with_segments(
        jpeg(progressive=True)[:-2], ATTACHMENTS["depth map in XMP"][0]
    )
    lossy = {f"{name}.jpg" for name, (*_, loss) in ATTACHMENTS.items() if loss}
    lossy.add("progressive.jpg")
    files["plain.jpg"] = jpeg()
    # One thread, since the warning about dropped data names the first file to end.
    batch = compare_codecs(program, files, "--in-place", "-j1", *options)
    refused = set() if options else lossy
    assert batch.named("failed") == refused
    assert {name for name in files if batch.outputs[name] == files[name]} == refused
    assert batch.coded_on_gpu() == files.keys() - refused


def test_data_that_goes_with_a_replaced_input_gets_its_warning(program):
    files = {"a.jpg": with_segments(jpeg(), segment(0xE9, b"unknown"))}
    batch = compare_codecs(program, files, "--in-place")
    assert batch.halves() == {"a.jpg": BOTH}
    assert batch.lines("went with the replaced file")


@pytest.mark.parametrize("loss", ["depth map in XMP", "video"])
def test_an_input_is_guarded_behind_a_link(program, loss):
    header, trailer, _ = ATTACHMENTS[loss]
    files = {"a.jpg": with_segments(jpeg(), header) + trailer}
    write_files(files)
    os.symlink("a.jpg", "link.jpg")
    cpu = gpufilter(*BLUR, "--device=cpu", "a.jpg", "link.jpg", status=1)
    gpu = gpufilter(*BLUR, "--codec=gpu", "a.jpg", "link.jpg", status=1, executable=program)
    assert gpu.stderr == cpu.stderr
    assert Path("a.jpg").read_bytes() == files["a.jpg"]


def test_no_clobber_and_preserve_date(program):
    def leave_outputs():
        Path("out").mkdir()
        write_files({"out/0.jpg": jpeg(), "out/1.jpg": b"", "out/2.jpg": jpeg()[:999]})
        for name in files:
            os.utime(name, (1e9, 1e9))

    files = small_files(5)
    batch = compare_codecs(program, files, "-n", "--preserve-date", before=leave_outputs)
    assert batch.named("skipped") == {"0.jpg", "2.jpg"}
    dated = {name for name, date in batch.dates.items() if date == 1e9}
    assert batch.coded_on_gpu() == dated == {"1.jpg", "3.jpg", "4.jpg"}


def test_an_unwritable_output_fails_alone(program):
    def obstruct():
        for name in "1.jpg", "no-end.jpg":
            Path("out", name).mkdir(parents=True)

    files = small_files(3) | {"no-end.png": png()[:-12]}
    files["1.jpg"] = with_segments(jpeg(), segment(APP2, b"ICC_PROFILE\0\1\2" + bytes(200)))
    batch = compare_codecs(program, files, "-fjpeg", before=obstruct)
    assert batch.coded_on_gpu() == {"0.jpg", "2.jpg"}
    assert batch.named("failed") == {"1.jpg", "no-end.png"}


@pytest.mark.parametrize(
    ("name", "is_coded"),
    [("a.jpg", True), ("a.png", True), ("frames.jpg", False), ("frames.png", False), ("-", False)],
)
def test_standard_output_and_pipes(program, name, is_coded):
    write_files(
        {"a.jpg": jpeg(), "frames.jpg": jpeg() * 3, "a.png": png(), "frames.png": png() * 3}
    )
    expected = gpufilter(*BLUR, "--device=cpu", name, "-", input=jpeg()).stdout
    result = gpufilter(*BLUR, "-v", "--codec=gpu", name, "-", input=jpeg(), executable=program)
    assert result.stdout == expected
    assert (b" decoded and encoded on the GPU" in result.stderr) == is_coded
    assert b"warning" not in result.stderr


def test_a_dry_run_writes_nothing(program):
    names = write_files(small_files(2))
    result = gpufilter(*BLUR, "--codec=gpu", "--dry-run", "-dout", *names, executable=program)
    assert result.stdout == b"0.jpg -> out/0.jpg\n1.jpg -> out/1.jpg\n"
    assert sorted(os.listdir()) == names


@pytest.mark.parametrize(("step", "status"), [("gauss:8", 0), ("gauss:9", 3), ("gauss:0,9", 3)])
def test_a_dry_run_knows_which_filters_a_variant_takes(program, step, status):
    command = "-kfit:40", "-k", step, "--unrolled", "-dout", *write_files({"a.jpg": jpeg()})
    dry = gpufilter(*command, "--dry-run", executable=program, status=status)
    real = gpufilter(*command, executable=program, status=status)
    assert dry.stdout == (b"" if status else b"a.jpg -> out/a.jpg\n")
    assert dry.stderr == real.stderr.replace(b"a.jpg: ", b"")


def test_asking_for_the_gpu_includes_its_codec_unless_that_is_forbidden(program):
    files = small_files(3)
    assert compare_codecs(program, files, on_gpu=["--device=gpu"]).coded_on_gpu() == files.keys()
    batch = compare_codecs(program, files, on_gpu=["--device=gpu", "--codec=cpu"])
    assert batch.named("ok") == files.keys()
    assert not batch.coded_on_gpu()


def test_without_a_gpu_it_is_status_3_with_the_cause():
    write_files({"a.jpg": jpeg()})
    env = environment(CUDA_VISIBLE_DEVICES="")
    result = gpufilter(*BLUR, "--codec=gpu", "a.jpg", "b.jpg", env=env, status=3)
    assert b"GPU" in result.stderr
    assert not Path("b.jpg").exists()


def test_any_number_of_threads_does_a_mixed_batch_of_many_groups(program):
    files = small_files(1200)
    files |= {f"p{i}.png": file_bytes(scene(9 + i % 9, 7, 1 + i % 4)) for i in range(300)}
    others = [jpeg()[:-2], jpeg()[:999], file_bytes(scene(), "PPM"), jpeg() * 2]
    left = {f"{i}.jpg": others[i % 4] for i in [*range(0, 1200, 13), *range(600, 640)]}
    names = write_files(files | left)
    cpu = run_batch(PROGRAM, *BLUR, "--device=cpu", *names)
    for threads in 1, 3, 40:
        gpu = run_batch(program, *BLUR, "--codec=gpu", f"-j{threads}", *names)
        check_same(gpu, cpu)
        assert gpu.coded_on_gpu() >= files.keys() - left.keys()


def test_slow_groups_leave_a_stream_to_quick_ones():
    """Each stream could have a progressive group, and none ends before the other file."""
    slow = jpeg(scene(9, 7), progressive=True)
    files = {"quick.jpg": jpeg()} | {f"{i}.jpg": slow for i in range(400)}
    batch = compare_codecs(usable(FAKE_GPU), files, "-j1", GPU_FAULT_STALL="out/quick.jpg")
    assert batch.coded_on_gpu() == files.keys()


def test_more_threads_than_descriptors(program):
    def limit():
        most = 12 if program == FAKE_GPU else 256  # CUDA takes dozens
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    files = small_files(600) | {f"{i}.jpg": jpeg()[:-2] for i in range(0, 600, 9)}
    batch = compare_codecs(program, files, "-j200", preexec_fn=limit)
    assert batch.named("ok") == files.keys()
    assert len(batch.coded_on_gpu()) == 533


@pytest.mark.parametrize("settings", [{}, {"no_tmpfile": 1}], ids=["unnamed", "named"])
def test_a_signal_leaves_only_whole_files_and_all_are_reported(program, settings):
    names = write_files(small_files(600))
    expected = run_batch(PROGRAM, *BLUR, "--device=cpu", *names).outputs
    env = with_faults(signal_once_named=int(signal.SIGTERM), **settings)
    command = [program, *BLUR, "--codec=gpu", "-j8", "-dout", "--report=report", *names]
    assert subprocess.run(command, env=env, timeout=120).returncode == -signal.SIGTERM
    written = files_below("out")
    assert written.items() < expected.items()
    assert len(Path("report").read_text().splitlines()) == len(written) > 0

"""--codec=gpu beside the CPU's codec: with nvJPEG on a GPU, and with a fake of it anywhere."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from gpu_programs import FAKE_GPU, run_batch, usable, why_no_nvjpeg
from jpeg_files import (
    APP0,
    APP1,
    APP2,
    COM,
    EOI,
    SOF0,
    XMP_PREFIX,
    jpeg,
    scene,
    segment,
    segments,
    tool,
    with_segments,
)
from PIL import Image
from program import PROGRAM, environment, file_bytes, gpufilter, pixels_of


@pytest.fixture(params=[FAKE_GPU, PROGRAM], ids=["fake", "real"])
def program(request):
    return usable(request.param, nvjpeg=True)


def write_files(files):
    for name, content in files.items():
        Path(name).write_bytes(content)


def coding_of(file):
    with Image.open(io.BytesIO(file)) as image:
        components = [(x, y, list(image.quantization[slot])) for _, x, y, slot in image.layer]
        return image.size, components


def metadata_of(file):
    return [segments(file, marker) for marker in (APP0, APP1, APP2, COM)]


def compare_codecs(program, files, *options, **variables):
    """Checks that only pixels differ between the two, and slightly. Returns the GPU's run."""
    write_files(files)
    arguments = ["-k", "gauss5", *options, *files]
    cpu = run_batch(PROGRAM, "--device=cpu", *arguments)
    gpu = run_batch(program, "--codec=gpu", *arguments, **variables)
    assert (gpu.status, gpu.outputs.keys()) == (cpu.status, cpu.outputs.keys())
    warnings = sorted(set(gpu.lines("warning")) - set(gpu.lines("libjpeg-turbo")))
    assert warnings == sorted(cpu.lines("warning"))
    assert len(gpu.lines("warning")) == len(set(gpu.lines("warning")))
    for name, line in cpu.report.items():
        assert (gpu.report[name]["status"], gpu.report[name]["error"]) == (
            line["status"],
            line["error"],
        )
    taken, differences = gpu.by_nvjpeg(), {}
    for name, expected in cpu.outputs.items():
        output = gpu.outputs[name]
        if name not in taken:
            assert output == expected, name
            continue
        assert coding_of(output) == coding_of(expected), name
        assert metadata_of(output) == metadata_of(expected), name
        differences[name] = np.abs(pixels_of(output).astype(int) - pixels_of(expected)).mean()
    # A rounding that tips a coefficient moves a block by a level or two; a wrong channel order or
    # stride moves this scene by tens.
    assert max(differences.values(), default=0) < 2.5, str(differences)
    return gpu


def common_files():
    tables = [list(range(2, 66)), list(range(3, 131, 2))]
    files = {
        "grey.jpg": jpeg(scene(131, 77, 1), quality=92),
        "grey-progressive.jpg": jpeg(scene(65, 99, 1), quality=92, progressive=True),
        "progressive.jpg": jpeg(scene(203, 117), quality=92, progressive=True),
        "optimised.jpg": jpeg(scene(640, 480), quality=85, optimize=True),
        "own-tables.jpg": jpeg(scene(99, 101), qtables=tables),
        "one-table.jpg": jpeg(scene(99, 101), qtables=tables[:1]),
    }
    for sampling in "4:4:4", "4:2:2", "4:2:0":
        for width, height in (256, 128), (201, 133), (17, 9), (1, 1):
            name = f"{sampling.replace(':', '')}-{width}x{height}.jpg"
            files[name] = jpeg(scene(width, height), quality=95, subsampling=sampling)
    return files


@pytest.mark.parametrize(
    "options", [[], ["-q88"], ["--gray"], ["-k", "sobel", "--region=1x1+0+0"]], ids=" ".join
)
def test_common_files_keep_their_coding_and_nearly_their_pixels(program, options):
    files = common_files()
    batch = compare_codecs(program, files, *options)
    assert batch.by_nvjpeg() == files.keys()
    assert not batch.lines("warning")


def test_rarer_codings_come_out_right_by_either_codec(program):
    ppm = file_bytes(scene(150, 90), "PPM")
    options = {f"{s}.jpg": ["-sample", s] for s in ("1x2", "4x1", "4x2", "3x1", "2x2,2x1,1x1")}
    options |= {"restarts.jpg": ["-restart", "1"], "rgb.jpg": ["-rgb"]}
    files = {n: tool("cjpeg", "-quality", "95", *o, input=ppm) for n, o in options.items()}
    files["arithmetic.jpg"] = tool("cjpeg", "-arithmetic", input=ppm)
    files["wide-steps.jpg"] = tool("cjpeg", "-quality", "3", input=ppm)
    taken = compare_codecs(program, files).by_nvjpeg()
    assert {"restarts.jpg"} <= taken <= {"1x2.jpg", "4x1.jpg", "4x2.jpg", "restarts.jpg"}


@pytest.mark.parametrize("options", [[], ["--strip"]], ids=" ".join)
def test_metadata_orientation_and_warnings_are_as_on_the_cpu(program, options):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "An artist"})
    tagged = jpeg(quality=95, exif=exif, dpi=(300, 300), icc_profile=bytes(16) + b"RGB " * 40)
    files = {
        "tagged.jpg": with_segments(
            tagged, segment(COM, b"a comment"), segment(APP1, XMP_PREFIX + b"<x:xmpmeta/>")
        ),
        "half-a-profile.jpg": with_segments(
            jpeg(quality=95), segment(APP2, b"ICC_PROFILE\0\1\2" + bytes(200))
        ),
        "two-pictures.jpg": jpeg(quality=95) + jpeg(),
    }
    batch = compare_codecs(program, files, "-k", "sobel-x", "--region=40x30+3+5", *options)
    assert batch.by_nvjpeg() == files.keys()
    assert batch.lines("half-a-profile.jpg: warning")


def test_bad_files_fail_as_on_the_cpu_and_spare_their_neighbours(program):
    good, progressive = jpeg(scene(200, 150), quality=95), jpeg(progressive=True)
    size = good.index(bytes([0xFF, SOF0])) + 5
    scan = good.index(b"\xff\xda")
    bad = {
        "cut.jpg": good[: len(good) // 2],
        "scans-missing.jpg": progressive[: progressive.rindex(b"\xff\xda")] + EOI,
        "no-width.jpg": good[: size + 2] + bytes(2) + good[size + 4 :],
        "no-such-table.jpg": good[: scan + 6] + b"\x77" + good[scan + 7 :],
        "empty.jpg": b"",
    }
    files = {}
    for name, content in bad.items():
        files |= {f"before-{name}": good, name: content, f"after-{name}": good}
    batch = compare_codecs(program, files)
    assert batch.named("failed") == bad.keys()
    assert batch.by_nvjpeg() == files.keys() - bad.keys()
    assert len(set(batch.outputs.values())) == 1


def test_damaged_data_is_not_skipped_and_does_not_spread(program):
    good = jpeg(scene(320, 240), quality=95)
    middle = len(good) // 2
    files = {f"{i}.jpg": good for i in range(6)}
    files["1.jpg"] = good[:middle] + b"\xff\x00" * 300 + good[middle + 600 :]
    files["4.jpg"] = good[:middle] + b"\xff\xd3" + good[middle:]
    write_files(files)
    batch = run_batch(program, "-k", "gauss5", "--codec=gpu", *files)
    assert batch.report.keys() == files.keys()
    assert batch.outputs.keys() == batch.named("ok")
    assert batch.by_nvjpeg() >= {"0.jpg", "2.jpg", "3.jpg", "5.jpg"}
    assert len({batch.outputs[f"{i}.jpg"] for i in (0, 2, 3, 5)}) == 1


def test_one_warning_counts_the_jpegs_that_were_handed_back(program):
    cmyk = io.BytesIO()
    Image.fromarray(scene()).convert("CMYK").save(cmyk, "JPEG")
    files = {
        "cmyk.jpg": cmyk.getvalue(),
        "late-comment.jpg": jpeg()[:-2] + segment(COM, b"behind the pixels") + EOI,
        "plain.jpg": jpeg(quality=95),
        "picture.png": file_bytes(scene()),
    }
    batch = compare_codecs(program, files)
    assert batch.by_nvjpeg() == {"plain.jpg"}
    [warning] = batch.lines("warning")
    assert "2 JPEG files went through libjpeg-turbo" in warning


def test_pipes_other_formats_and_replaced_inputs_are_left_to_the_cpu(program):
    write_files({"a.jpg": jpeg()})
    for arguments in ["-", "-"], ["--format=png", "a.jpg", "-"]:
        expected = gpufilter("-k", "gauss5", "--device=cpu", *arguments, input=jpeg()).stdout
        result = gpufilter(
            "-k", "gauss5", "--codec=gpu", *arguments, input=jpeg(), executable=program
        )
        assert result.stdout == expected
        assert b"1 JPEG file went through" in result.stderr
    gpufilter("-k", "gauss5", "--device=cpu", "a.jpg", "expected.jpg")
    os.symlink("a.jpg", "link.jpg")
    result = gpufilter("-k", "gauss5", "--codec=gpu", "a.jpg", "link.jpg", executable=program)
    assert b"1 JPEG file went through" in result.stderr
    assert Path("a.jpg").read_bytes() == Path("expected.jpg").read_bytes()


def test_bytes_do_not_depend_on_threads_or_neighbours(program):
    files = {f"{i}-{name}": file for i in range(8) for name, file in common_files().items()}
    write_files(files)
    one, many = (
        run_batch(program, "-k", "gauss5", "--codec=gpu", f"-j{j}", *files) for j in (1, 9)
    )
    assert one.by_nvjpeg() == many.by_nvjpeg() == files.keys()
    assert one.outputs == many.outputs
    assert all(file == one.outputs["0" + name[1:]] for name, file in one.outputs.items())


def test_no_clobber_skips_and_an_unwritable_output_fails_alone(program):
    write_files({name: jpeg() for name in ("done.jpg", "new.jpg", "stuck.jpg")})
    Path("out0").mkdir()
    shutil.copy("done.jpg", "out0")
    batch = run_batch(program, "-k", "gauss5", "--codec=gpu", "-n", "done.jpg", "new.jpg")
    assert (batch.named("skipped"), batch.by_nvjpeg()) == ({"done.jpg"}, {"new.jpg"})
    assert batch.outputs["done.jpg"] == jpeg()
    Path("folder/stuck.jpg").mkdir(parents=True)
    arguments = ["-k", "gauss5", "--codec=gpu", "-d", "folder", "stuck.jpg", "new.jpg"]
    assert b"folder/stuck.jpg: " in gpufilter(*arguments, executable=program, status=1).stderr
    assert Path("folder/new.jpg").read_bytes() == batch.outputs["new.jpg"]


def test_an_encoder_that_ignores_the_tables_is_not_trusted():
    batch = compare_codecs(usable(FAKE_GPU), {"a.jpg": jpeg(quality=95)}, FAKE_NVJPEG_QUALITY=70)
    assert not batch.by_nvjpeg()
    assert batch.lines("other tables or sampling than were asked for")


def test_without_a_gpu_or_nvjpeg_it_is_status_3_with_the_cause():
    write_files({"a.jpg": jpeg()})
    env = environment() if why_no_nvjpeg() else environment(CUDA_VISIBLE_DEVICES="")
    result = gpufilter("-k", "gauss5", "--codec=gpu", "a.jpg", "b.jpg", env=env, status=3)
    cause = result.stderr.decode().removeprefix("gpufilter: --codec=gpu: ")
    assert "no GPU" in cause or "nvJPEG" in cause or "driver" in cause
    assert not Path("b.jpg").exists()

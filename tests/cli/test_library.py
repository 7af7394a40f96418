"""libgpufilter as it is installed, with its examples and its manual."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from faults import with_faults
from gpu_programs import FOLDER
from program import PROGRAM, SOURCE_ROOT, apply, environment, gpufilter

LIBRARY = PROGRAM.parent / ".libs/libgpufilter.so"
HEADER = SOURCE_ROOT / "src/gpufilter.h"
MANUAL = SOURCE_ROOT / "man/libgpufilter.3"
FUNCTIONS = set(re.findall(r"^\w.*?(gpufilter_\w+)\(", HEADER.read_text(), re.MULTILINE))

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="the shared library is not built")


def output_of(*command, **variables):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    result = subprocess.run(command, capture_output=True, text=True, env=environment(**variables))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def words_of(variable, default=""):
    return shlex.split(os.environ.get(variable, default))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables with which pkg-config and the loader find a staged installation."""
    if not (PROGRAM.parent / "Makefile").exists():
        pytest.skip("needs the build's Makefile")
    root = tmp_path_factory.mktemp("root")
    output_of(*words_of("MAKE", "make"), "-C", PROGRAM.parent, "install", f"DESTDIR={root}")
    [description] = root.rglob("gpufilter.pc")
    [library] = root.rglob(LIBRARY.name)
    return dict(
        PKG_CONFIG_PATH=str(description.parent),
        PKG_CONFIG_SYSROOT_DIR=str(root),
        LD_LIBRARY_PATH=str(library.parent),
    )


def build(source, installed, compiler=None):
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "gpufilter", **installed))
    command = [*(compiler or words_of("CC", "cc")), *words_of("CFLAGS"), *words_of("LDFLAGS")]
    output_of(*command, "-Wall", "-Wextra", "-Werror", source, *flags, "-o", "example")
    return "./example"


def test_the_c_example_gives_the_programs_pixels(installed):
    example = build(SOURCE_ROOT / "examples/blur.c", installed)
    dot = np.zeros((7, 7, 1), np.uint8)
    dot[3, 3] = 255
    for kernel in "gauss5", "gauss:0.8", "sobel-x:bias=128":
        printed = np.loadtxt(output_of(example, kernel, **installed).splitlines())
        assert np.array_equal(printed, apply(dot, "-k", kernel)[:, :, 0])

    result = subprocess.run(
        [example, "gaus5"], capture_output=True, text=True, env=environment(**installed)
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(r"blur: gaus5: unknown filter.*\n", result.stderr)


def upload(format):
    """A picture with alpha where the format has it."""
    frame = np.random.default_rng(0).bytes(300 * 220 * 4)
    return gpufilter("--quiet", "--raw=300x220:rgba", "-f", format, "-", "-", input=frame).stdout


def test_the_thumbnail_example_gives_the_programs_bytes(installed):
    example = build(SOURCE_ROOT / "examples/thumbnail.c", installed)

    def thumbnail(data, step="fit:200"):
        variables = environment(**installed)
        return subprocess.run([example, step], input=data, capture_output=True, env=variables)

    for data in map(upload, ("jpeg", "png", "pnm")):
        expected = gpufilter("-kfit:64", "-fjpeg", "-q80", "--strip", "-", "-", input=data).stdout
        assert thumbnail(data, "fit:64").stdout == expected
    assert b"8 bits" in thumbnail(b"P5 1 1 65535 ab").stderr

    Path("mine.kernel").write_text("1 2 1\n")
    for done, status, words in (
        (thumbnail(b"These are no pixels."), 1, b"please upload a picture"),
        (thumbnail(b"P5 9000 9000 255 "), 1, b"limit"),
        (thumbnail(data, "@mine.kernel"), 2, b"not allowed"),
    ):
        assert (done.returncode, done.stdout) == (status, b"") and words in done.stderr


@pytest.mark.parametrize(
    ("name", "format"), [("blur", None), ("thumbnail", "jpeg"), ("thumbnail", "png")]
)
def test_no_failed_allocation_crashes_or_leaks(installed, name, format):
    example = build(SOURCE_ROOT / f"examples/{name}.c", installed)
    data = upload(format) if format else b""

    def attempt(failing):
        faults = with_faults(kind="allocation", first=failing, last=failing, log="log")
        variables = {**faults, **installed}
        done = subprocess.run([example], input=data, capture_output=True, env=variables)
        return done, *map(int, Path("log").read_text().split())

    whole, calls, usual_blocks = attempt(0)
    assert whole.stdout and calls > 5
    for failing in range(1, calls + 1):
        done, _, blocks = attempt(failing)
        assert blocks <= usual_blocks
        assert (done.returncode, done.stdout) in ((0, whole.stdout), (1, b""))
        assert (b"memory" in done.stderr) == (done.returncode == 1)


@pytest.mark.parametrize("name", ["arrays_on_fake_gpu", "arrays"])
def test_a_gpu_reads_what_the_cpu_does_with_a_libjpeg_that_computes_other_pixels(name):
    program = FOLDER / "unit" / name
    if not program.exists():
        pytest.skip(f"needs {program}, which make check builds")
    variables = {**with_faults(libjpeg="chroma"), "GPUFILTER_TEST_ROUNDS": "1"}
    result = subprocess.run([program], env=variables, capture_output=True, text=True)
    assert result.returncode == 0 and "not ok" not in result.stdout, result.stdout
    if "# SKIP" in result.stdout:
        pytest.skip("needs a GPU")


def test_the_manuals_example_prints_what_it_says(installed):
    [code] = re.findall(r"^#include.*?^}\n", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    Path("manual.c").write_text(code.replace(r"\e", "\\"))
    printed = output_of(build("manual.c", installed), **installed)
    assert f".Ql {printed.strip()} :" in MANUAL.read_text()


@pytest.mark.parametrize("language", ["c89", "c++98"])
def test_the_header_suits_old_languages_and_versions_agree(installed, language):
    Path("version.c").write_text(
        "#include <gpufilter.h>\n#include <stdio.h>\n"
        "int main(void) { return puts(gpufilter_version()) < 0; }\n"
    )
    if language == "c++98" and not shutil.which("c++"):
        pytest.skip("needs c++")
    compiler = [*words_of("CC", "cc"), "-x", language[:-2], f"-std={language}", "-pedantic"]
    version = output_of(build("version.c", installed, compiler), **installed)
    assert version == output_of("pkg-config", "--modversion", "gpufilter", **installed)
    assert version.strip() in gpufilter("--version").stdout.decode()


def test_only_the_headers_functions_are_exported():
    symbols = output_of("nm", "--dynamic", "--defined-only", LIBRARY)
    assert {line.split()[-1] for line in symbols.splitlines()} == FUNCTIONS


def test_the_library_is_versioned_and_needs_no_cuda_tiff_or_webp_library():
    section = output_of("readelf", "--dynamic", LIBRARY)
    assert re.search(r"SONAME.*\[libgpufilter\.so\.\d+\]", section)
    assert not re.search(r"NEEDED.*\[lib(tiff|webp|cuda|nv)", section)


def test_the_manual_is_well_formed_and_declares_every_function():
    synopsis = MANUAL.read_text().partition(".Sh DESCRIPTION")[0]
    assert set(re.findall(r"^\.F[no] (\w+)", synopsis, re.MULTILINE)) == FUNCTIONS
    assert output_of("mandoc", "-Tlint", "-Wwarning", MANUAL) == ""

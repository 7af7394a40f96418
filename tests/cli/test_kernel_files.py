"""Kernel files as real tools save them, --show, and how their errors reach the user."""

import csv
import json
import os
from pathlib import Path

import model
import numpy as np
import pytest
from program import SOURCE_ROOT, apply, gpufilter, random_pixels

MATRIX = np.random.default_rng(3).integers(-99, 99, (5, 14)) / 64


def shown(text, **options):
    return gpufilter("--show", text, **options).stdout.decode()


def shown_matrix(text):
    return np.loadtxt(shown(text).splitlines(), comments=["#", "divisor"])


def save_as_csv(cells, encoding="utf-8", **dialect):
    with open("k.txt", "w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(cells)


DECIMAL_COMMAS = np.char.replace(MATRIX.astype(str), ".", ",")
WRITERS = {
    "savetxt": lambda: np.savetxt("k.txt", MATRIX, header="my kernel"),
    "savetxt with commas": lambda: np.savetxt("k.txt", MATRIX, "%10.6f", ","),
    "print, which wraps rows": lambda: Path("k.txt").write_text(str(MATRIX)),
    "repr": lambda: Path("k.txt").write_text(repr(MATRIX.astype(np.float32))),
    "json": lambda: Path("k.txt").write_text(json.dumps(MATRIX.tolist(), indent=2)),
    "csv with a BOM": lambda: save_as_csv(MATRIX, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "Unicode text": lambda: save_as_csv(MATRIX, "utf-16", delimiter="\t"),
    "big-endian": lambda: Path("k.txt").write_text(f"\ufeff{MATRIX}", "utf-16-be"),
    "decimal commas, semicolons": lambda: save_as_csv(DECIMAL_COMMAS, delimiter=";"),
    "decimal commas, tabs": lambda: save_as_csv(DECIMAL_COMMAS, delimiter="\t"),
    "decimal commas, quoted": lambda: save_as_csv(DECIMAL_COMMAS),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_saved_matrix_is_read_exactly(writer):
    WRITERS[writer]()
    assert np.array_equal(shown_matrix("k.txt"), MATRIX)


def test_a_large_saved_gaussian_runs_as_a_separable_blur():
    np.savetxt("k.csv", np.outer(model.bell(15), model.bell(20)), "%.5g", ",")
    picture = model.Picture(random_pixels(50, 40, 4))
    error = apply(picture.pixels, "-k", "k.csv") - picture.result(model.gauss(20, 15))
    assert abs(error).max() <= 1


@pytest.mark.parametrize(
    "text", ["gauss:1.5,7", "box:6", "sobel-x:abs,scale=-1/3,bias=200", "matrix:1,0;2,4"]
)
def test_show_gives_a_file_of_the_same_picture(text):
    Path("shown.kernel").write_text(shown(text))
    pixels = random_pixels(50, 40, 4)
    assert np.array_equal(apply(pixels, "-k", "shown.kernel"), apply(pixels, "-k", text))


def test_each_installed_example_is_its_built_in_filter():
    examples = list(SOURCE_ROOT.glob("filters/*.kernel"))
    assert examples
    for example in examples:
        assert shown(example) == shown(example.stem)


def test_a_pipe_is_a_kernel_file():
    reader, writer = os.pipe()
    os.write(writer, b"row 1 3\n")
    os.close(writer)
    assert shown(f"@/dev/fd/{reader}", pass_fds=[reader]) == shown("row:1,3")
    os.close(reader)


def test_modifiers_after_a_name_replace_those_in_the_file():
    Path("k.kernel").write_text("row -1 1\nscale 3\nbias 5\n")
    assert shown("k.kernel:abs,scale=0.5") == shown("row:-1,1,abs,scale=0.5,bias=5")
    Path("k.kernel:abs").write_text("row 1 3\n")
    assert shown("k.kernel:abs") == shown("row:1,3")


def test_signed_weights_with_an_odd_sum_warn():
    Path("k.kernel").write_text("-1 4 -1\n")
    warning = gpufilter("--show", "k.kernel").stderr
    assert b"k.kernel" in warning and b"warning" in warning and b"divisor=sum" in warning


@pytest.mark.parametrize(
    ("text", "contents", "message"),
    [
        ("@k", b"1 2\r\n\r\n3 x\r\n", "gpufilter: k:3: 'x' is not a number"),
        ("k", b"1", "write @k"),
        ("./k", "1\t2".encode("utf-16-le"), "byte order mark"),
        ("./k", "1\t2".encode("utf-16")[:-1], "cut short"),
        ("./k", "1 2\n3 é".encode("utf-16"), "k:2: 'é' is not a number"),
        ("./k", b"1\n" * 4098, "k:4098: too many weights; the limit is 4097"),
        ("./k", b"1" + b" " * 2**20, "the limit is 1 MiB"),
        ("./k:3", b"1", "no numbers"),
        ("missing.csv", b"", "missing.csv: cannot open the kernel file: No such file"),
        ("./", b"", "Is a directory"),
        ("/dev/zero", b"", "the limit is 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_a_usage_error_with_its_cause(text, contents, message):
    Path("k").write_bytes(contents)
    assert message in gpufilter("-k", text, "in.png", "out.png", status=2).stderr.decode()


@pytest.mark.parametrize(("lines", "modifiers"), [("scale 1/16", ""), ("", ":scale=0.0625")])
def test_a_scale_meant_as_the_divisor_gets_a_warning(lines, modifiers):
    Path("k.kernel").write_text(f"1 2 1\n2 4 2\n1 2 1\n{lines}")
    warning = gpufilter("--show", f"k.kernel{modifiers}").stderr
    assert b"k.kernel: warning" in warning and b"sum, 16" in warning and b"divisor" in warning

"""The examples of docs/datasets.md."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import (
    MEAN,
    PROGRAM,
    STD,
    assert_same,
    by_pillow,
    converted,
    encoded,
    examples_in,
    normalised,
    resized,
    scene,
    why_no_gpu,
)

PAGE = "docs/datasets.md"
# Upright sizes, and what smart_resize() of transformers 5.27 makes of them.
MODEL_SIZES = {
    (300, 400): (308, 392),
    (500, 375): (504, 364),
    (70, 98): (56, 112),  # halves go to the even multiple
    (30, 13): (112, 56),
    (1400, 900): (1232, 784),
}


@pytest.fixture
def photos():
    """In the order of their names. The second is stored on its side."""
    paths = [Path(f"photos/{'cat' if n < 2 else 'dog'}/{n}.jpg") for n in range(len(MODEL_SIZES))]
    for n, (path, size) in enumerate(zip(paths, MODEL_SIZES, strict=True)):
        path.parent.mkdir(parents=True, exist_ok=True)
        stored, orientation = (size[::-1], 6) if n == 1 else (size, None)
        path.write_bytes(encoded(scene(*stored, n), "JPEG", orientation))
    return paths


def run_page(on_gpu=False):
    """Its variables, with the arguments of each call of train() as `trained`."""
    trained = []
    variables = {"train": lambda *arguments: trained.append(arguments), "trained": trained}
    examples = examples_in(PAGE, "python")
    exec("".join(code for code in examples if on_gpu or "cuda" not in code), variables)
    return variables


def planes(image, mean=MEAN, std=STD):
    return normalised(image, mean, std).transpose(2, 0, 1)


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def check_training(photos, loader, trained, dtype):
    assert len(trained) == 2
    for epoch, (images, labels) in enumerate(trained):
        loader.set_epoch(epoch)
        [batch] = loader
        assert labels.tolist() == [int(index >= 2) for index in batch.indices]
        draws = zip(images, batch.indices, batch.crops, batch.flips, strict=True)
        for image, index, (x, y, width, height), flips in draws:
            part = by_pillow(photos[index]).crop((x, y, x + width, y + height))
            part = resized(part, 224, 224, Image.BILINEAR)
            assert_same_bits(image, planes(ImageOps.mirror(part) if flips else part).astype(dtype))


def test_training(photos):
    page = run_page()
    check_training(photos, page["training"], page["trained"], np.float32)


def test_training_as_one_of_two_ranks(photos, monkeypatch):
    if reason := why_no_gpu():
        pytest.skip(reason)
    pytest.importorskip("torch")
    for name, value in {"RANK": 1, "WORLD_SIZE": 2, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1}.items():
        monkeypatch.setenv(name, str(value))
    page = run_page(on_gpu=True)
    trained = [(images.cpu().numpy(), labels) for images, labels in page["trained"][2:]]
    assert [len(images) for images, _ in trained] == [3, 3]
    check_training(photos, page["loader"], trained, np.float16)


def test_validation_floats_and_pillow_13(photos):
    page, first = run_page(), by_pillow(photos[0])
    [batch] = page["validation"]
    centre = resized(first, 256, 341, Image.BILINEAR).crop((16, 58, 240, 282))
    assert_same_bits(batch.images[0], planes(centre))
    assert_same_bits(page["halves"], normalised(first, 0.5, 0.5).astype(np.float16))
    columns_first = first.resize((300, 56), Image.BILINEAR).resize((224, 56), Image.BILINEAR)
    assert_same(page["tall"], columns_first)


def test_a_vision_language_models_input(photos, device):
    page = run_page()
    inputs = page["inputs"] if device == "cpu" else page["model_inputs"](photos, device)
    for array, path, size in zip(inputs, photos, MODEL_SIZES.values(), strict=True):
        image = resized(by_pillow(path), *size, Image.BICUBIC)
        assert_same_bits(array, planes(image, page["CLIP_MEAN"], page["CLIP_STD"]))


def members_of(path):
    with tarfile.open(path) as archive:
        return [(one.name, archive.extractfile(one).read()) for one in archive]


def test_shards():
    file = encoded(scene(600, 300), "JPEG")
    Path("shards").mkdir()
    for n in range(2):
        with tarfile.open(f"shards/{n}.tar", "w") as archive:
            for name, data in (f"{n}.jpg", file), (f"{n}.cls", b"7"):
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    [commands] = examples_in(PAGE, "sh")
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", commands], env=environment, capture_output=True, text=True)
    if "built without" in done.stderr:
        pytest.skip(done.stderr)
    assert (done.returncode, done.stderr) == (0, "")
    square, small = converted(file, "-kcover:256", "-kcrop:256"), converted(file, "-kfit:512")
    assert members_of("small.tar") == [("0.jpg", square), ("0.cls", b"7")]
    assert members_of("web/1.tar")[0] == ("1.webp", converted(file, "-kfit:512", "-fwebp"))
    assert [data for _, data in members_of("joined.tar")] == [small, b"7"] * 2

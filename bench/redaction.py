#!/usr/bin/env python3
"""Times hiding two boxes in each of a batch of JPEGs, against an OpenCV script on all cores and
against passing the same files through unfiltered. Prints Markdown."""

import csv
import random
import resource
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Command, Failure, Options, row, table, verdict
from PIL import Image

WIDTH, HEIGHT, QUALITY = 1920, 1080, 85
LEAST_LEAD, MOST_OF_IDENTITY = 2, 1.25
Box = tuple[int, int, int, int]

# The arguments are the table, the two folders, and what is done to `part` of `image`.
OPENCV_SCRIPT = f"""
import collections, concurrent.futures, csv, os, sys
import cv2
cv2.setNumThreads(1)
table, source, result, work = sys.argv[1:]
work, boxes = compile(work, "work", "exec"), collections.defaultdict(list)
for box in csv.DictReader(open(table)):
    boxes[box["file"]].append([int(box[key]) for key in "xywh"])
def hide(name):
    image = cv2.imread(f"{{source}}/{{name}}")
    for x, y, w, h in boxes[name]:
        exec(work, {{"cv2": cv2, "part": image[y : y + h, x : x + w], "w": w, "h": h}})
    cv2.imwrite(f"{{result}}/{{name}}", image, [cv2.IMWRITE_JPEG_QUALITY, {QUALITY}])
with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(hide, os.listdir(source)))
"""
OPENCV_WORK = {
    "fill": "part[:] = 0",
    "pixelate:20%": "side = min(w, h) / 5; "
    "small = cv2.resize(part, (round(w / side), round(h / side)), interpolation=cv2.INTER_AREA); "
    "part[:] = cv2.resize(small, (w, h), interpolation=cv2.INTER_NEAREST)",
    "gauss:10%": "part[:] = cv2.GaussianBlur(part, (0, 0), min(w, h) / 10)",
}


def write_picture(photo: Path, folder: Path, index: int) -> list[Box]:
    """Returns its boxes: one of a face's shape and one of a number plate's, in different halves."""
    chance = random.Random(index)
    with Image.open(photo) as whole:
        left, top = chance.randint(0, whole.width - WIDTH), chance.randint(0, whole.height - HEIGHT)
        picture = whole.crop((left, top, left + WIDTH, top + HEIGHT))
    picture.save(folder / f"{index:05}.jpg", quality=QUALITY)
    face, plate = chance.randint(100, 300), chance.randint(30, 80)
    return [
        (half + chance.randint(0, WIDTH // 2 - w), chance.randint(0, HEIGHT - h), w, h)
        for half, w, h in ((0, face, face * 5 // 4), (WIDTH // 2, plate * 4, plate))
    ]


def write_batch(options: Options, folder: Path) -> list[list[Box]]:
    photo = folder / "photo.ppm"
    Image.open(options.png).convert("RGB").save(photo)
    (folder / "in").mkdir()
    with ProcessPoolExecutor() as pool:
        boxes = list(pool.map(partial(write_picture, photo, folder / "in"), range(options.count)))
    with (folder / "boxes.csv").open("w", newline="") as file:
        rows = [(f"{i:05}.jpg", *box) for i, pair in enumerate(boxes) for box in pair]
        csv.writer(file).writerows([("file", *"xywh"), *rows])
    return boxes


def check_pictures(folder: Path, boxes: list[list[Box]]) -> None:
    """Both have hidden the boxes alike, and we have changed nothing beyond their MCUs."""
    reach = 16 + 1
    for index in range(0, len(boxes), 20):
        given, ours, theirs = (
            np.asarray(Image.open(folder / part / f"{index:05}.jpg"), dtype=float)
            for part in ("in", "gpufilter", "OpenCV")
        )
        changed = ours != given
        for x, y, w, h in boxes[index]:
            box = np.s_[y : y + h, x : x + w]
            if not changed[box].any() or abs(ours[box].mean() - theirs[box].mean()) > 10:
                raise Failure(f"a box of picture {index} is not hidden as OpenCV hides it")
            changed[max(y - reach, 0) : y + h + reach, max(x - reach, 0) : x + w + reach] = False
        if changed.any():
            raise Failure(f"picture {index} has changed outside its boxes")


def race(step: str, options: Options, folder: Path, boxes: list[list[Box]]) -> None:
    source, regions = folder / "in", folder / "boxes.csv"
    ours = [options.gpufilter, "--device=cpu", "-r", source, "-d"]
    script = [sys.executable, "-c", OPENCV_SCRIPT, regions, source]
    commands: dict[str, Command] = {
        "gpufilter": [*ours, folder / "gpufilter", "-k", step, f"--regions={regions}"],
        "identity": [*ours, folder / "identity", "-k", "identity"],
        "OpenCV": [*script, folder / "OpenCV", OPENCV_WORK[step]],
    }
    busy: dict[str, list[float]] = {name: [] for name in commands}

    def measure(name: str) -> float:
        (folder / name).mkdir(exist_ok=True)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = harness.run_afresh(commands[name], folder / name).seconds
        busy[name].append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        return seconds

    wall = harness.medians({name: partial(measure, name) for name in commands}, options.runs, 60)
    check_pictures(folder, boxes)
    lead, share = wall["OpenCV"] / wall["gpufilter"], wall["gpufilter"] / wall["identity"]
    row(
        f"`{step}`",
        *(f"{wall[name]:.2f} ({statistics.median(busy[name]):.2f})" for name in commands),
        verdict(f"{lead:.1f}x", lead >= LEAST_LEAD),
        verdict(f"{share:.2f}", share <= MOST_OF_IDENTITY),
    )


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("steps", nargs="*", default=list(OPENCV_WORK), metavar="STEP", help="which to time")
    add("--folder", default="/dev/shm", help="where to work; needs 400 MB")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo")
    add("--count", type=int, default=200, help="of pictures")
    add("--runs", type=int, default=9, help="most runs of a command")
    harness.add_program(parser, "gpufilter")
    options = parser.parse_args()
    if not set(options.steps) <= OPENCV_WORK.keys():
        parser.error(f"the steps are {', '.join(OPENCV_WORK)}")
    opencv = harness.version(sys.executable, "-c", "import cv2; print(cv2.__version__)")
    table(
        "Hiding boxes in JPEGs",
        f"Seconds for {options.count} JPEGs of {WIDTH} x {HEIGHT} on {harness.processor()}, with "
        f"processor time in brackets: the median of up to {options.runs} runs. OpenCV {opencv}. "
        f"The targets are a lead of {LEAST_LEAD}x and a share of at most {MOST_OF_IDENTITY}.",
        *("step", "gpufilter", "`-k identity`", "OpenCV", "lead", "share of `identity`"),
    )
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        boxes = write_batch(options, Path(name))
        for step in options.steps:
            race(step, options, Path(name), boxes)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()

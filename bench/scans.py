#!/usr/bin/env python3
"""Scores chains that clean a scan by the words that tesseract then reads, on made-up pages that are
shaded, noisy and specked. Prints Markdown."""

import difflib
import os
import re
import statistics
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
from harness import Options, row, run, table
from PIL import Image, ImageDraw, ImageFilter, ImageFont

WIDTH, HEIGHT, MARGIN, PAPER = 1300, 400, 30, 235
CHAINS = [
    "-k identity",
    "-k threshold:127",
    "-k adaptive:51",
    "-k median:3 -k adaptive:51",
    "-k median:3 -k gauss:1 -k adaptive:51",
    "-k dog:1,15,scale=5,bias=255",
    "-k median:3 -k dog:1,15,scale=5,bias=255",
    "-k median:3 -k dog:1,15,scale=5,bias=255 -k threshold:210",
]


@dataclass(frozen=True)
class Damage:
    noise: float = 5  # its standard deviation, in levels
    specks: float = 0  # the share of pixels that are black, and of those that are white
    ink: float = 0.2  # its brightness, as a share of the paper's
    em: int = 40  # the size of the type, in pixels


KINDS = {
    "shaded": Damage(),
    "noisy": Damage(noise=22),
    "specked": Damage(specks=0.02),
    "faint": Damage(noise=8, ink=0.65),
    "small": Damage(noise=8, specks=0.002, em=20),
}


def shadings() -> list[np.ndarray]:
    """The light across a page: a slope, a book's gutter, and the edge of a shadow."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    shadow = 1 / (1 + np.exp((900 - x - y) / 25))
    return [1 - 0.7 * x / WIDTH, 1 - 0.7 * np.exp(-x / 260), 1 - 0.55 * shadow]


def words_of(text: str) -> list[str]:
    return re.findall(r"[A-Za-z]+", text)


def write_page(path: Path, text: str, font: Path, damage: Damage, light: np.ndarray) -> list[str]:
    """Returns the words that found room."""
    pitch = round(1.4 * damage.em)
    lines = textwrap.wrap(text, int(1.6 * WIDTH / damage.em))[: (HEIGHT - 2 * MARGIN) // pitch]
    page, face = Image.new("L", (WIDTH, HEIGHT), 255), ImageFont.truetype(str(font), damage.em)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((MARGIN, MARGIN + number * pitch), line, font=face, fill=0)
    blank = np.asarray(page.filter(ImageFilter.GaussianBlur(0.8))) / 255
    random = np.random.default_rng(list(text[:20].encode()))
    scan = PAPER * light * (damage.ink + (1 - damage.ink) * blank)
    scan += random.normal(0, damage.noise, scan.shape)
    chance = random.random(scan.shape)
    scan[chance < damage.specks], scan[chance > 1 - damage.specks] = 0, 255
    Image.fromarray(scan.clip(0, 255).astype(np.uint8)).save(path, dpi=(300, 300))
    return words_of(" ".join(lines))


def share_read(options: Options, chain: str, page: Path, words: list[str]) -> float:
    cleaned = page.with_suffix(".tif")
    harness.run_afresh([options.gpufilter, *chain.split(), page, cleaned], cleaned)
    read = words_of(run([options.tesseract, cleaned, "-", "--psm", "6"]).stdout)
    matches = difflib.SequenceMatcher(None, words, read, autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches) / len(words)


def score(options: Options, folder: Path) -> None:
    words = words_of(options.text.read_text())
    pages: dict[str, list[tuple[Path, list[str]]]] = {kind: [] for kind in KINDS}
    for kind, damage in KINDS.items():
        for number, light in enumerate(shadings()):
            path, text = folder / f"{kind}{number}.png", " ".join(words[100 + 400 * number :])
            pages[kind].append((path, write_page(path, text, options.font, damage, light)))
    table(
        "Cleaning scans",
        f"The share of words that tesseract {harness.version(options.tesseract, '--version')} "
        "reads rightly. Each column is three pages, shaded in different ways.",
        *("steps", *KINDS),
    )
    for chain in options.chains or CHAINS:
        shares = ([share_read(options, chain, *page) for page in pages[kind]] for kind in KINDS)
        row(f"`{chain}`", *(f"{statistics.mean(each):.0%}" for each in shares))


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("chains", nargs="*", metavar="CHAIN", help="options for gpufilter, as one word, after --")
    add("--font", type=Path, default="/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf")
    add("--text", type=Path, default="/usr/share/common-licenses/GPL-3", help="English prose")
    for name in "gpufilter", "tesseract":
        harness.add_program(parser, name)
    os.environ["OMP_THREAD_LIMIT"] = "1"  # tesseract's threads only slow it on a small page
    with tempfile.TemporaryDirectory() as folder:
        score(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()

#!/usr/bin/env python3
"""Draws the pictures in this folder. They use no font and no random numbers, so never change."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Plane: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Colour = tuple[int, ...]

OVERSAMPLING = 4
INK, PAPER = (24, 26, 44), (246, 242, 232)
SWATCHES = [
    (226, 58, 62),
    (248, 152, 40),
    (250, 218, 60),
    (52, 178, 96),
    (36, 150, 226),
    (132, 78, 206),
]

# Letters of 5 x 7 dots, a row to each number.
LETTERS = {
    "G": (14, 17, 16, 23, 17, 17, 14),
    "P": (30, 17, 17, 30, 16, 16, 16),
    "U": (17, 17, 17, 17, 17, 17, 14),
    "F": (31, 16, 16, 30, 16, 16, 16),
    "I": (14, 4, 4, 4, 4, 4, 14),
    "L": (16, 16, 16, 16, 16, 16, 31),
    "T": (31, 4, 4, 4, 4, 4, 4),
    "E": (31, 16, 16, 30, 16, 16, 31),
    "R": (30, 17, 17, 30, 20, 18, 17),
}


class Canvas:
    """Shapes are masks over `x` and `y`, which are in pixels and finer than them."""

    def __init__(self, width: int, height: int, background: Colour) -> None:
        places = np.indices((height * OVERSAMPLING, width * OVERSAMPLING))
        self.y: Plane = (places[0] + 0.5) / OVERSAMPLING
        self.x: Plane = (places[1] + 0.5) / OVERSAMPLING
        self.samples: Plane = np.full((*self.x.shape, len(background)), background, np.float64)

    def box(self, left: float, top: float, width: float, height: float) -> Mask:
        return (
            (self.x >= left) & (self.x < left + width) & (self.y >= top) & (self.y < top + height)
        )

    def distance(self, x: float, y: float) -> Plane:
        return np.asarray(np.hypot(self.x - x, self.y - y))

    def paint(self, shape: Mask, colour: Colour) -> None:
        self.samples[shape] = colour

    def shade(self, shape: Mask, position: Plane, *colours: Colour) -> None:
        """Runs through the colours as `position` goes from 0 to 1."""
        stops = np.linspace(0, 1, len(colours))
        for channel, levels in enumerate(zip(*colours, strict=True)):
            self.samples[shape, channel] = np.interp(position[shape], stops, levels)

    def write(self, text: str, left: int, top: int, dot: int, colour: Colour) -> None:
        rows = np.array([LETTERS[letter] for letter in text]).T
        dots = (rows[:, :, None] >> np.arange(5, -1, -1) & 1).reshape(7, -1).astype(bool)
        shape = dots.repeat(dot * OVERSAMPLING, 0).repeat(dot * OVERSAMPLING, 1)
        corner = self.samples[top * OVERSAMPLING :, left * OVERSAMPLING :]
        corner[: shape.shape[0], : shape.shape[1]][shape] = colour

    def pixels(self) -> NDArray[np.uint8]:
        height, width, channels = self.samples.shape
        blocks = self.samples.reshape(
            height // OVERSAMPLING, OVERSAMPLING, width // OVERSAMPLING, OVERSAMPLING, channels
        )
        return np.asarray(blocks.mean(axis=(1, 3)).round(), np.uint8)


def draw_landscape(canvas: Canvas) -> None:
    x, y = canvas.x, canvas.y
    canvas.shade(y < 200, y / 170, (28, 36, 98), (140, 62, 142), (244, 116, 92), (254, 208, 122))
    canvas.shade(canvas.distance(236, 124) < 42, (y - 82) / 84, (255, 246, 190), (255, 176, 72))
    ridges = [(142, 97, (116, 62, 128)), (160, 71, (66, 48, 108)), (180, 53, (30, 34, 72))]
    for level, period, colour in ridges:
        peaks = 34 * abs(x / period % 1 - 0.5) + 12 * abs(x * 2.7 / period % 1 - 0.5)
        canvas.paint((y > level - 12 + peaks) & (y < 200), colour)
    canvas.write("GPUFILTER", 12, 16, 5, PAPER)
    canvas.write("GPUFILTER", 15, 60, 2, SWATCHES[2])
    canvas.write("GPUFILTER", 16, 82, 1, PAPER)


def draw_patterns(canvas: Canvas) -> None:
    x, y = canvas.x, canvas.y
    star = canvas.distance(400, 100) < 70
    canvas.paint(canvas.box(320, 0, 160, 200), PAPER)
    canvas.paint(star & (np.sin(24 * np.arctan2(y - 100, x - 400)) > 0), INK)
    canvas.paint(abs(canvas.distance(400, 100) - 73) < 1.5, SWATCHES[0])

    for i, colour in enumerate(SWATCHES):
        canvas.paint(canvas.box(8 + 52 * i, 208, 44, 44), colour)
    canvas.shade(canvas.box(8, 260, 304, 22), (x - 8) / 304, (0, 0, 0), (255, 255, 255))
    for i, period in enumerate((16, 12, 8, 6, 4, 2)):
        canvas.paint(
            canvas.box(8 + 52 * i, 290, 44, 22) & ((x - 52 * i) % period < period / 2), PAPER
        )

    rings = 0.5 + 0.5 * np.cos(canvas.distance(400, 260) ** 2 / 110)
    canvas.shade(canvas.box(320, 208, 152, 104), rings, (10, 60, 96), (120, 236, 220))


def chart() -> NDArray[np.uint8]:
    """Edges at every angle, lettering, gradients, and bars down to one pixel."""
    canvas = Canvas(480, 320, INK)
    draw_landscape(canvas)
    draw_patterns(canvas)
    return canvas.pixels()


def logo() -> NDArray[np.uint8]:
    """A badge whose transparent pixels are bright green, which a careless blur lets out."""
    canvas = Canvas(160, 160, (*SWATCHES[0], 0))
    radius = canvas.distance(80, 80)
    badge = (radius < 46) | (abs(radius - 57) < 4)
    canvas.shade(badge, (canvas.y - 20) / 120, (*SWATCHES[0], 255), (*SWATCHES[5], 255))
    canvas.write("GPU", 42, 66, 4, (*PAPER, 255))
    pixels = canvas.pixels()
    pixels[pixels[:, :, 3] == 0] = (0, 255, 0, 0)
    return pixels


if __name__ == "__main__":
    for draw in chart, logo:
        Image.fromarray(draw()).save(
            Path(__file__).with_name(f"{draw.__name__}.png"), optimize=True
        )

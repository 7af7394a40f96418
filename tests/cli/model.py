"""What the manual says that a step computes, in float64, sharing nothing with the program.

A filter here is a function from a Picture to its unrounded value, before the modifiers.
"""

import math

import numpy as np


def source_index(border, size, before, after):
    """For each place of the extended axis, the index that it repeats; `size` for the constant."""
    place = np.arange(-before, size + after)
    forward = np.arange(size)
    cycles = {
        "wrap": forward,
        "reflect": np.concatenate([forward, forward[::-1]]),
        "reflect101": np.concatenate([forward, forward[-2:0:-1]]),
    }
    if border in cycles:
        return cycles[border][place % len(cycles[border])]
    if border == "replicate":
        return place.clip(0, size - 1)
    return np.where((place >= 0) & (place < size), place, size)


def correlate_axis(samples, taps, axis, border, outside):
    samples = np.moveaxis(samples, axis, 0)
    size = len(samples)
    with_constant = np.concatenate([samples, np.broadcast_to(outside, samples[:1].shape)])
    extended = with_constant[source_index(border, size, len(taps) // 2, (len(taps) - 1) // 2)]
    result = sum(tap * extended[i : i + size] for i, tap in enumerate(taps))
    return np.moveaxis(result, 0, axis)


def to_light(levels):
    return np.where(levels <= 10.31475, levels / 12.92, 255 * ((levels + 14.025) / 269.025) ** 2.4)


def from_light(light):
    return np.where(light <= 0.798354, light * 12.92, 269.025 * (light / 255) ** (1 / 2.4) - 14.025)


class Picture:
    """Pixels, with the options that say how to read them and what lies beyond them."""

    def __init__(self, pixels, border="replicate", alpha="weighted", linear=False):
        self.options = [f"--border={border}", f"--alpha={alpha}"] + ["--linear"] * linear
        self.pixels, self.linear = pixels, linear
        self.border, _, level = border.partition(":")
        self.alpha = alpha if pixels.shape[2] % 2 == 0 else None
        self.is_colour = np.arange(pixels.shape[2]) < pixels.shape[2] - bool(self.alpha)
        self.samples = self.light(pixels)
        opacity = 0 if border == "transparent" else 255
        self.outside = self.light(np.where(self.is_colour, int(level or 0), opacity))

    def light(self, levels):
        return np.where(self.is_colour & self.linear, to_light(levels * 1.0), levels)

    def correlate(self, terms, premultiply=False):
        """The sum of (row taps, column taps) terms."""
        samples, outside = (
            v * np.where(self.is_colour, v[..., -1:] / 255, 1) if premultiply else v
            for v in (self.samples, self.outside)
        )
        total = 0
        for row, column in terms:
            across = correlate_axis(samples, row, 1, self.border, outside)
            total = total + correlate_axis(across, column, 0, self.border, outside * sum(row))
        return total

    def blur(self, terms):
        if self.alpha != "weighted":
            return self.correlate(terms)
        total = self.correlate(terms, premultiply=True)
        alpha = total[..., -1:]
        return np.where(self.is_colour, (alpha >= 0.5) * total * 255 / alpha.clip(0.5), alpha)

    def result(self, filter, absolute=False, scale=1, bias=0):
        """Clamped but not rounded, and in linear light if that is where the work was done."""
        value = filter(self)
        value = bias + scale * (abs(value) if absolute else value)
        blurs_alpha = self.alpha == "weighted" and isinstance(filter, Blur)
        if self.alpha != "straight" and not blurs_alpha:
            value = np.where(self.is_colour, value, self.samples)
        return value.clip(0, 255)

    def levels(self, light):
        return np.where(self.is_colour & self.linear, from_light(light), light)


class Weights:
    def __init__(self, *terms):
        self.terms = terms

    def __call__(self, picture):
        return picture.correlate(self.terms)


class Blur(Weights):
    def __call__(self, picture):
        return picture.blur(self.terms)


def rows_of(matrix):
    """A matrix as one term a row."""
    return list(zip(np.array(matrix), np.eye(len(matrix)), strict=True))


def separable_blur(row, column=None):
    return Blur(
        [np.divide(taps, np.sum(taps)) for taps in (row, row if column is None else column)]
    )


def bell(sigma):
    radius = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    return taps / taps.sum()


def gauss(sigma, sigma_y=None):
    return separable_blur(bell(sigma), bell(sigma if sigma_y is None else sigma_y))


def binomial(taps):
    return separable_blur([math.comb(taps - 1, i) for i in range(taps)])


def box(width, height):
    return separable_blur(np.ones(width), np.ones(height))


def dog(first, second):
    return Weights((bell(first), bell(first)), (bell(second), -bell(second)))


def derivatives(across):
    return Weights(([-1, 0, 1], across)), Weights((across, [-1, 0, 1]))


def edge_strength(across):
    x, y = derivatives(across)
    return lambda picture: np.hypot(x(picture), y(picture))


def unsharp(sigma, amount, threshold=0):
    def sharpened(picture):
        detail = picture.samples - gauss(sigma)(picture)
        return picture.samples + np.where(abs(detail) >= threshold, amount * detail, 0)

    return sharpened

"""Rendered swimmers. The real ones are a few people in wetsuits; these add skin, clothes, postures and views."""

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from aeroact.detectors.randomness import sample_direction, sample_log_uniform, sample_noise, sample_view
from aeroact.detectors.sprites import Sprite
from aeroact.skeleton.poses import Array

_SIDE, _PIXELS_PER_METRE = 128, 44
_PALE_SKIN, _DARK_SKIN = np.array([240, 195, 170]), np.array([85, 55, 40])
LIFE_JACKET_COLOURS = np.array([[240, 90, 30], [215, 35, 40], [245, 200, 40], [250, 130, 30]])
_MIN_VISIBLE_ALPHA = 0.22
_PIECE_COUNT = 3  # per limb segment, each with the opacity of its own depth

type _Capsule = tuple[Array, Array, float, Array]  # both ends and the radius in metres, and the RGB colour


def render_swimmer(rng: np.random.Generator, is_sunlit: bool = False) -> Sprite:
    """Return a random person in the water, seen from an elevation of 15 to 90 degrees.

    With `is_sunlit`, the body is at the surface, and its skin is overexposed and as bright as a boat.
    """
    right, down, towards_camera = sample_view(rng, 15)
    visibility = sample_log_uniform(rng, *((0.4, 3) if is_sunlit else (0.08, 0.7))) * towards_camera[2]
    pieces = [
        (first, second, radius, colour)
        for start, end, radius, colour in _create_body(rng, is_sunlit)
        for first, second in pairwise(np.linspace(start, end, _PIECE_COUNT + 1))
    ]
    canvas = np.zeros((_SIDE, _SIDE, 4), np.uint8)
    for start, end, radius, colour in sorted(pieces, key=lambda x: (x[0] + x[1]) @ towards_camera + 2 * x[2]):
        alpha = math.exp(min((start[2] + end[2]) / 2 + radius / 2, 0) / visibility)
        ends = np.array([start, end])
        ends[:, 2] *= np.where(ends[:, 2] < 0, 0.5, 1)  # refraction reduces the apparent depth
        points = (ends @ np.array([right, down]).T * _PIXELS_PER_METRE + _SIDE / 2).round().astype(int).tolist()
        rgba = [*(colour * alpha ** np.array([1.3, 1, 1]) * rng.uniform(0.85, 1)), 255 * alpha]  # red is absorbed first
        cv2.line(canvas, points[0], points[1], rgba, max(round(2 * radius * _PIXELS_PER_METRE), 2))
    brightness = rng.uniform(1, 1.3) if is_sunlit else rng.uniform(0.6, 1.05)
    return _finish_sprite(canvas.astype(np.float32) / np.array([1, 1, 1, 255], np.float32), brightness, rng)


def sample_skin_colour(rng: np.random.Generator) -> Array:
    """Return the RGB colour of a person's skin."""
    return _PALE_SKIN + (_DARK_SKIN - _PALE_SKIN) * rng.random() ** 2


def _create_body(rng: np.random.Generator, is_sunlit: bool) -> Iterator[_Capsule]:
    """Yield the parts of a person who treads water, swims or floats. The surface is at z = 0."""
    skin = sample_skin_colour(rng) * (rng.uniform(1.1, 1.6) if is_sunlit else 1)
    dark, bright = rng.uniform(10, 45) * rng.uniform(0.8, 1.2, 3), rng.uniform(20, 240, 3)
    shirt, sleeves, trousers = [(skin, skin, skin), (dark, dark, dark), (bright, skin, skin), (bright, bright, dark)][
        rng.choice(4, p=[0.85, 0, 0.15, 0] if is_sunlit else [0.4, 0.35, 0.15, 0.1])
    ]
    has_life_jacket = rng.random() < 0.25
    pitch = rng.uniform(0.8, 1.5) if rng.random() < (0.2 if is_sunlit else 0.45) else rng.uniform(0.03, 0.45)
    spine, side = np.array([0, math.cos(pitch), math.sin(pitch)]), np.array([1.0, 0, 0])
    neck = 0.4 * spine * (1, 1, 0) + (0, 0, rng.uniform(-0.06, 0.06) + 0.06 * has_life_jacket)
    pelvis, head = neck - 0.52 * spine, neck + 0.12 * spine + (0, 0, 0.07)
    hair = [dark, dark, skin * rng.uniform(0.3, 0.8), bright][rng.choice(4, p=[0.4, 0.25, 0.25, 0.1])]
    yield head, head + 0.02 * spine, 0.09, skin
    yield head + rng.normal(0, 0.04, 3), head + np.array([0, 0, 0.03]), rng.uniform(0.07, 0.1), hair
    for sign in side, -side:
        shoulder, hip = neck + 0.17 * sign - 0.05 * spine, pelvis + 0.08 * sign
        torso_colour = LIFE_JACKET_COLOURS[int(bright[0]) % 4] if has_life_jacket else shirt
        yield shoulder - 0.08 * sign, hip + 0.12 * spine, 0.13 if has_life_jacket else 0.1, torso_colour
        yield hip + 0.05 * spine, hip - 0.15 * spine, 0.09, dark if bright[1] < 150 else bright
        elbow = shoulder + 0.29 * sample_direction(rng, sign - (0, 0, 0.15), (0.5, 0.9, 0.35))
        wrist = elbow + 0.27 * sample_direction(rng, (elbow - shoulder) / 0.29 + 0.4 * spine, (0.5, 0.5, 0.35))
        knee = hip + 0.43 * sample_direction(rng, 0.25 * sign - spine, (0.25, 0.2, 0.15))
        ankle = knee + 0.45 * sample_direction(rng, 0.1 * sign - spine, (0.3, 0.3, 0.25))
        yield from [(shoulder, elbow, 0.048, sleeves), (elbow, wrist, 0.04, sleeves), (hip, knee, 0.075, trousers)]
        yield from [(knee, ankle, 0.05, trousers), (wrist, wrist + 0.4 * (wrist - elbow), 0.04, skin)]


def _finish_sprite(pixels: Array, brightness: float, rng: np.random.Generator) -> Sprite:
    """Return `pixels` with shading around `brightness`, waves and spray, centred on their visible part."""
    pixels[..., :3] *= (brightness + 0.15 * sample_noise(rng, _SIDE, 5, 5))[..., None]
    rows, columns = np.mgrid[:_SIDE, :_SIDE].astype(np.float32)
    amplitude = rng.uniform(0.3, 2) * (1.3 - cv2.blur(pixels[..., 3], (7, 7)))
    shifted = [x + amplitude * sample_noise(rng, _SIDE, 7, 5) for x in (columns, rows)]
    pixels = cv2.GaussianBlur(
        cv2.remap(pixels, shifted[0], shifted[1], cv2.INTER_LINEAR), (0, 0), rng.uniform(0.4, 1.1)
    )
    left, top, width, height = cv2.boundingRect((pixels[..., 3] > _MIN_VISIBLE_ALPHA).astype(np.uint8))
    proximity = cv2.blur(pixels[..., 3], (17, 17))
    spray = sample_noise(rng, _SIDE, 2, 2) + sample_noise(rng, _SIDE, 9, 9) + rng.uniform(-6, -1)
    spray = (np.clip(spray, 0, 0.8) * np.clip(6 * proximity, 0, 1) * (1 - 0.7 * pixels[..., 3]))[..., None]
    pixels += spray * (np.array([235, 240, 240, 1], np.float32) - pixels)
    side = round(1.4 * max(width, height))
    shift = np.array([[1, 0, (side - width) / 2 - left], [0, 1, (side - height) / 2 - top]])
    return Sprite(cv2.warpAffine(pixels, shift, (side, side)), np.array([width, height]) + 2.0)

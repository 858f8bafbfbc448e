"""Augmentation of water: other colours, waves, whitecaps and sun glints."""

import cv2
import numpy as np

from aeroact.detectors.randomness import sample_log_uniform, sample_noise
from aeroact.skeleton.poses import Array

# Open sea, coastal water, a lake, shallows, silt, overcast sky and a pool.
_WATER_COLOURS = np.array(
    [[25, 55, 90], [55, 90, 95], [50, 85, 70], [60, 150, 150], [120, 115, 85], [120, 135, 150], [70, 160, 205]]
)
_WAVE_PROBABILITY, _FOAM_PROBABILITY, _GLINT_PROBABILITY = 0.45, 0.15, 0.3
_OCTAVES = (0.5, 0.35), (1, 0.8), (3, 0.5)  # relative size and weight


def recolour_water(image: Array, rng: np.random.Generator) -> Array:
    """Return the uint8 `image` with the mean colour of other water, and with other contrast."""
    colour = _WATER_COLOURS[rng.integers(len(_WATER_COLOURS), size=2)].T @ rng.dirichlet([1, 1])
    gain = sample_log_uniform(rng, 0.7, 2.2)
    offset = colour * sample_log_uniform(rng, 0.55, 1.4) - gain * np.array(cv2.mean(image)[:3])
    return cv2.transform(image, np.column_stack([gain * np.eye(3), offset]))


def add_waves(image: Array, rng: np.random.Generator) -> None:
    """Randomly add reflections of the sky, dark troughs and whitecaps to the float32 `image`, in place."""
    if rng.random() < _WAVE_PROBABILITY:
        height, aspect = sample_log_uniform(rng, 2, 16), sample_log_uniform(rng, 1, 5)
        slope = sum(weight * sample_noise(rng, len(image), height * x * aspect, height * x) for x, weight in _OCTAVES)
        mask = np.clip((slope - rng.uniform(-1, 2)) * sample_log_uniform(rng, 0.3, 2), 0, 1)
        colour = rng.uniform(150, 230) * np.array([0.85, 0.95, 1.05]) if rng.random() < 0.5 else np.array([8, 20, 22])
        _blend_colour(image, mask * rng.uniform(0.1, 0.55), colour)
    if rng.random() < _FOAM_PROBABILITY:
        size = sample_log_uniform(rng, 6, 40)
        density = sample_noise(rng, len(image), size * rng.uniform(1, 2.5), size) - rng.uniform(0.8, 2)
        density += 0.3 * sample_noise(rng, len(image), 2, 1.5) + 0.3 * sample_noise(rng, len(image), size / 3, size / 4)
        _blend_colour(image, np.clip(1.5 * density, 0, 1), np.full(3, rng.uniform(170, 250)))


def add_glints(image: Array, rng: np.random.Generator) -> None:
    """Randomly add specular reflections of the sun to the float32 `image`, in place."""
    if rng.random() < _GLINT_PROBABILITY:
        height = sample_log_uniform(rng, 1.2, 6)
        slope = sample_noise(rng, len(image), height * rng.uniform(1, 3), height)
        slope += rng.uniform(0, 0.7) * sample_noise(rng, len(image), 14 * height, 5 * height)
        mask = np.clip((slope - rng.uniform(1.8, 3.2)) * sample_log_uniform(rng, 1.5, 8), 0, 1)
        _blend_colour(image, mask, np.array([255, rng.uniform(235, 255), rng.uniform(205, 255)]))


def _blend_colour(image: Array, mask: Array, colour: Array) -> None:
    mask = mask.astype(np.float32)
    solid = cv2.merge([np.full_like(mask, value) for value in colour])
    cv2.blendLinear(solid, image, mask, 1 - mask, image)

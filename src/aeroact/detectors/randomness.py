"""Random values and noise fields for augmentation."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from aeroact.perception.camera_motion import create_rotation_matrix
from aeroact.skeleton.poses import Array


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Return a value between `low` and `high` whose logarithm is uniform."""
    return low * (high / low) ** rng.random()


def sample_item[T](rng: np.random.Generator, items: Sequence[T]) -> T:
    """Return one of `items`. Unlike `rng.choice`, it does not convert them to an array."""
    return items[int(rng.random() * len(items))]


def sample_direction(rng: np.random.Generator, mean: Array, deviations: tuple[float, float, float]) -> Array:
    """Return the unit vector of a normal draw around `mean` with standard `deviations`."""
    direction = rng.normal(mean, deviations)
    return direction / np.linalg.norm(direction)


def sample_view(rng: np.random.Generator, min_elevation: float, exponent: float = 1) -> Array:
    """Return the axes [3, 3] of a random camera above `min_elevation` degrees: right, down, towards the camera.

    An `exponent` above 1 favours low elevations.
    """
    heading = rng.uniform(0, 2 * math.pi)
    angle = math.radians(min_elevation + (90 - min_elevation) * rng.random() ** exponent)
    right, ahead = np.array([[math.cos(heading), math.sin(heading), 0], [-math.sin(heading), math.cos(heading), 0]])
    down = -math.sin(angle) * ahead - (0, 0, math.cos(angle))
    return np.array([right, down, np.cross(down, right)])


def sample_rotation(rng: np.random.Generator, level_probability: float) -> Array:
    """Return a linear map [2, 2]: a flip, a slight stretch, and a rotation that is small with `level_probability`."""
    max_angle = math.pi if rng.random() < 1 - level_probability else 0.2
    stretch = np.array([1 if rng.random() < 0.5 else -1, sample_log_uniform(rng, 0.85, 1.15)])
    return stretch[:, None] * create_rotation_matrix(rng.uniform(-max_angle, max_angle))


def sample_noise(rng: np.random.Generator, side: int, cell_width: float, cell_height: float) -> Array:
    """Return smooth noise [side, side] of about unit variance, whose features have the given cell size in pixels."""
    grid = rng.standard_normal((math.ceil(side / cell_height) + 2, math.ceil(side / cell_width) + 2), np.float32)
    noise = cv2.resize(grid, None, fx=cell_width, fy=cell_height, interpolation=cv2.INTER_CUBIC)
    top, left = int(rng.random() * cell_height), int(rng.random() * cell_width)
    return noise[top : top + side, left : left + side]


def sample_colour_matrix(rng: np.random.Generator, max_hue_angle: float, max_saturation: float) -> Array:
    """Return an RGB matrix that changes white balance, and hue and saturation up to the given limits."""
    grey, angle = np.full((3, 3), 1 / 3), rng.uniform(-max_hue_angle, max_hue_angle)
    cross = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
    chroma = math.cos(angle) * (np.eye(3) - grey) + math.sin(angle) * cross
    return (grey + rng.uniform(0.45, max_saturation) * chroma) * rng.uniform(0.93, 1.07, (3, 1))

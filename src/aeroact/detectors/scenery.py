"""Rendered boats with their crews, and shores. The real photos show six boats and almost no land."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from aeroact.detectors.randomness import sample_direction, sample_log_uniform, sample_noise, sample_view
from aeroact.detectors.swimmers import LIFE_JACKET_COLOURS, sample_skin_colour
from aeroact.skeleton.poses import Array

_SUPERSAMPLING = 2
_MAST_RADIUS = 0.06
_UP = np.array([0, 0, 1.0])
_UNIT_BOX = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
_HULL_POSITIONS = np.array([-0.5, -0.2, 0.1, 0.3, 0.42, 0.5])  # from stern to bow, in lengths
_HULL_HALF_WIDTHS = np.array([0.44, 0.5, 0.47, 0.34, 0.18, 0.02])  # in beams
_LAND_COLOURS = np.array([[40, 65, 35], [90, 115, 60], [195, 180, 145], [125, 120, 115], [150, 100, 75]])


class Shape(NamedTuple):
    """The convex hull of `points` dilated by `radius`, in metres, with an RGB `colour` and an opacity `alpha`."""

    points: Array
    radius: float
    colour: Array
    alpha: float = 1


class Scenery(NamedTuple):
    """Two-dimensional `shapes` from back to front, the `box` of the object, and `details` [N, 2] to view closely."""

    shapes: list[Shape]
    box: Array
    details: Array


def create_boat(rng: np.random.Generator) -> Scenery:
    """Return a random motorboat, inflatable or yacht with its crew, seen from an elevation of 5 to 90 degrees."""
    view, length = sample_view(rng, 5, 1.5), rng.uniform(3.5, 9)
    beam, freeboard = length**0.5 * rng.uniform(0.75, 1.05), rng.uniform(0.3, 0.9)
    starboard = np.column_stack([_HULL_HALF_WIDTHS * beam, _HULL_POSITIONS * length, _HULL_POSITIONS * 0.3 + freeboard])
    gunwale = np.vstack([starboard, starboard[::-1] * (-1, 1, 1)])
    hull = list(_create_hull(gunwale, rng))
    seats = rng.uniform((-0.4, -0.48, 1), (0.4, 0.35, 1), (rng.integers(1, 5), 3)) * (beam, length, freeboard)
    crew = [list(_create_crew_member(seat, rng)) for seat in seats]
    groups = [*crew, *_create_fittings(np.array([beam, length, freeboard]), rng)]
    parts = [x for group in sorted(groups, key=lambda group: group[0].points.mean(0) @ view[2]) for x in group]
    shapes = [x._replace(points=x.points @ view[:2].T) for x in hull + parts]
    outline = np.vstack([x.points for x in shapes if x.alpha == 1 and x.radius != _MAST_RADIUS])
    heads = np.array([person[-1].points[0] for person in crew])
    details = np.vstack([heads, heads, gunwale[rng.integers(len(gunwale), size=len(heads))]]) @ view[:2].T
    return Scenery(shapes, np.hstack([outline.min(0), outline.max(0)]), details)


def _sample_paint(rng: np.random.Generator) -> Array:
    """Return the RGB colour of a part of a boat: usually white, or else dark or any colour."""
    low, high, deviation = [(200, 255, 5), (15, 90, 8), (90, 170, 60)][rng.choice(3, p=[0.55, 0.25, 0.2])]
    return rng.normal(rng.uniform(low, high), deviation, 3).clip(0, 255)


def _create_hull(gunwale: Array, rng: np.random.Generator) -> Iterator[Shape]:
    """Yield the reflection, sides and deck of a hull whose upper edge is `gunwale` [N, 3]."""
    waterline, paint = gunwale * (0.85, 0.92, 0), _sample_paint(rng)
    yield Shape(np.vstack([waterline, gunwale * (1, 1, -1)]), 0.1, _sample_paint(rng) * 0.4, rng.uniform(0.1, 0.7))
    yield Shape(np.vstack([waterline, gunwale * (0.9, 0.95, 0.3)]), 0, _sample_paint(rng) * rng.uniform(0.2, 0.8))
    yield Shape(np.vstack([gunwale * (0.9, 0.95, 0.3), gunwale]), 0, paint * rng.uniform(0.5, 1))
    yield Shape(gunwale, 0.03, paint if rng.random() < 0.6 else _sample_paint(rng))
    is_inflatable = rng.random() < 0.25
    cockpit = gunwale.clip(max=(np.inf, gunwale[:, 1].max() * rng.uniform(0, 1), np.inf)) * (0.75, 0.88, 1)
    yield Shape(cockpit, 0, _sample_paint(rng) * rng.uniform(0.5, 1))
    for index in range(len(gunwale) - 1 if is_inflatable else 0):
        yield Shape(gunwale[index : index + 2] * (0.9, 0.95, 0.8), 0.22, paint)


def _create_fittings(size: Array, rng: np.random.Generator) -> Iterator[list[Shape]]:
    """Yield the shapes of each fitting of a boat whose `size` is its beam, length and freeboard."""

    def create_box(position: Array, dimensions: Array) -> list[Shape]:
        corners, paint = position * size + _UNIT_BOX * dimensions, _sample_paint(rng)
        return [Shape(corners, 0.04, paint * rng.uniform(0.4, 0.9)), Shape(corners[1::2], 0.04, paint)]

    yield create_box(np.array([0, -0.52, 0.5]), rng.uniform(0.25, 0.6, 3))  # the outboard engine
    for _ in range(rng.integers(1, 6)):  # seats and luggage
        yield create_box(rng.uniform((-0.25, -0.4, 0.8), (0.25, 0.25, 1)), rng.uniform(0.1, (0.8, 0.8, 0.4)))
    if rng.random() < 0.5:  # a console or cabin
        yield create_box(np.array([0, 0.1, 1]), rng.uniform((0.3, 0.1, 0.6), (0.7, 0.35, 1.5)) * (*size[:2], 1))
    if rng.random() < 0.2:  # a canopy
        yield create_box(np.array([0, -0.15, 1 + 1.3 / size[2]]), np.array([0.8, 0.3, 0.1]) * size)
    if rng.random() < 0.2:
        mast = np.array([[0, 0.1, 0], [0, 0.1, rng.uniform(0.5, 1.3)]]) * size[1] + size[2] * _UP
        sail = np.vstack([mast + 0.6 * _UP, mast[0] + (rng.normal(0, 0.6), -0.45 * size[1], 0.6)])
        yield [Shape(mast, _MAST_RADIUS, _sample_paint(rng)), Shape(sail, 0, _sample_paint(rng))][: rng.integers(1, 3)]


def _create_crew_member(seat: Array, rng: np.random.Generator) -> Iterator[Shape]:
    """Yield the parts of a person who sits or stands at `seat`. The last one is on the head."""
    skin, shirt, trousers = sample_skin_colour(rng), *rng.uniform(10, 240, (2, 3)) * rng.uniform(0.15, 1, (2, 1))
    shirt = [shirt, shirt, skin, rng.choice(LIFE_JACKET_COLOURS)][rng.integers(4)]
    spine, side = sample_direction(rng, _UP, (0.2, 0.2, 0)), sample_direction(rng, np.zeros(3), (1, 1, 0))
    pelvis = seat + _UP * (rng.uniform(0.4, 0.8) if rng.random() < 0.4 else rng.uniform(-0.1, 0.2))
    neck = pelvis + 0.52 * spine
    for sign in side, -side:
        yield Shape(np.array([pelvis, seat + rng.normal(0, (0.2, 0.2, 0))]) + 0.09 * sign, 0.075, trousers)
    torso = np.array([pelvis, pelvis, neck, neck]) + np.outer([-0.07, 0.07, -0.1, 0.1], side) - 0.07 * spine
    yield Shape(torso, 0.1, shirt)
    for sign in side, -side:
        shoulder = neck + 0.19 * sign - 0.06 * spine
        elbow = shoulder + 0.29 * sample_direction(rng, 0.4 * sign - _UP, (0.5, 0.5, 0.4))
        yield Shape(np.array([shoulder, elbow]), 0.048, shirt if rng.random() < 0.5 else skin)
        yield Shape(np.array([elbow, elbow + 0.33 * sample_direction(rng, -0.3 * _UP, (1, 1, 0.6))]), 0.04, skin)
    yield Shape(neck + np.outer([0.1, 0.15], spine), 0.08, skin)
    hair = skin * rng.uniform(0.05, 0.7) if rng.random() < 0.7 else _sample_paint(rng)
    yield Shape(neck + 0.19 * spine + rng.normal(0, 0.025, (2, 3)), rng.uniform(0.07, 0.1), hair)


def create_shore(rng: np.random.Generator) -> Scenery:
    """Return random land above y = 0: rocks, vegetation and buildings, as overlapping shapes of all sizes."""
    colours = _LAND_COLOURS[rng.integers(len(_LAND_COLOURS), size=3)]
    corners = np.array([[-30, -30], [30, -30], [30, -0.5], [-30, -0.5]])
    shapes = [Shape(corners, 0, colours[0])]
    for size in np.sort(0.25 / rng.uniform(0.01, 1, 120) ** 0.5)[::-1].tolist():
        points = rng.uniform((-5, -7), (5, -size / 2)) + rng.uniform(-size, size, (rng.integers(2, 6), 2))
        colour = _sample_paint(rng) if rng.random() < 0.15 else rng.choice(colours) * rng.uniform(0.3, 1.3)
        shapes.append(Shape(points, size * rng.uniform(0, 0.4), colour))
    return Scenery(shapes, np.array([-5, -7, 5, 0]), np.array([[0, 0], [0, -3]]))


def draw_scenery(image: Array, scenery: Scenery, matrix: Array, rng: np.random.Generator) -> Array:
    """Draw `scenery` on the square float32 `image` in place, and return its opacity.

    `matrix` [2, 3] maps metres to pixels.
    """
    side, scale = len(image), math.hypot(*matrix[0, :2])
    canvas = np.zeros((_SUPERSAMPLING * side, _SUPERSAMPLING * side, 4), np.uint8)
    for points, radius, colour, alpha in scenery.shapes:
        polygon = cv2.convexHull((_SUPERSAMPLING * (points @ matrix[:, :2].T + matrix[:, 2])).astype(np.int32))
        rgba = [*(alpha * colour).tolist(), 255 * alpha]
        cv2.fillConvexPoly(canvas, polygon, rgba)
        if (thickness := round(2 * _SUPERSAMPLING * radius * scale)) > 1:
            cv2.polylines(canvas, [polygon.repeat(2, 0)], True, rgba, thickness)
    sharp_layer = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    layer = cv2.GaussianBlur(sharp_layer, (0, 0), rng.uniform(0.3, 1.2))
    cell_size = sample_log_uniform(rng, 2, 16)
    shading = rng.uniform(0.6, 1.1) + rng.uniform(0.02, 0.1) * sample_noise(rng, side, cell_size, cell_size)
    opacity = min(rng.uniform(0.4, 2.5), 1)  # haze
    image += opacity * (layer[..., :3] * shading[..., None] - image * layer[..., 3:] / 255)
    return np.asarray(layer[..., 3] / 255)

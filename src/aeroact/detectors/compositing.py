"""The content that is added to a patch of sea: other water, rendered scenery, and real and rendered sprites."""

import math

import cv2
import numpy as np

from aeroact.detectors import water
from aeroact.detectors.annotations import Category
from aeroact.detectors.randomness import sample_colour_matrix, sample_item, sample_log_uniform, sample_rotation
from aeroact.detectors.scenery import create_boat, create_shore, draw_scenery
from aeroact.detectors.sprites import Sprite, composite_sprite
from aeroact.detectors.swimmers import render_swimmer
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array

MAX_SCALE = 2.2  # patch pixels per image pixel
LENGTH_RANGES = {Category.PERSON: (13, 84), Category.BOAT: (18, 110), Category.OTHER: (16, 60)}  # in a patch
_SWIMMER_COUNT, _SUNLIT_COUNT, _BOAT_COUNT, _SHORE_COUNT = 160, 50, 150, 20  # rendered per compositor
_SPRITE_WEIGHTS = {"person": 0.3, "rendered": 0.24, "object": 0.14, "clutter": 0.32}
_SCENERY_SPRITE_WEIGHTS = {"person": 0.3, "rendered": 0.22, "sunlit": 0.06, "object": 0.1, "clutter": 0.32}
_SUNLIT_LENGTHS = 26, 84  # a shorter one is indistinguishable from a glint
_BOAT_PROBABILITY, _SHORE_PROBABILITY = 0.4, 0.06  # in a patch without objects
_BOAT_LENGTHS, _SHORE_LENGTHS = (11, 900), (100, 400)  # patch pixels
# The mean opacity of the scenery under a sprite. Between the two, a person is neither in the water nor on board.
_MAX_WATER_OPACITY, _MIN_DECK_OPACITY = 0.35, 0.9


class SeaCompositor:
    """Adds content from `rng` to patches. `people` and `objects` are real sprites, each with its category.

    With `has_scenery`, it also renders boats, shores, and sunlit swimmers, who resemble boats.
    """

    def __init__(
        self,
        people: list[tuple[Sprite, int]],
        objects: list[tuple[Sprite, int]],
        has_scenery: bool,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._weights = rng, _SCENERY_SPRITE_WEIGHTS if has_scenery else _SPRITE_WEIGHTS
        self._sprites = {"person": people, "object": objects, "clutter": []}
        for kind, count in {"rendered": _SWIMMER_COUNT, "sunlit": _SUNLIT_COUNT * has_scenery}.items():
            self._sprites[kind] = [(render_swimmer(rng, kind == "sunlit"), Category.PERSON) for _ in range(count)]
        self._boats = [create_boat(rng) for _ in range(_BOAT_COUNT * has_scenery)]
        self._shores = [create_shore(rng) for _ in range(_SHORE_COUNT * has_scenery)]

    def set_clutter(self, sprites: list[Sprite]) -> None:
        """Add `sprites` to later patches as background."""
        self._sprites["clutter"] = [(sprite, int(Category.OTHER)) for sprite in sprites]

    def add_content(self, image: Array, real_boxes: Array, real_categories: Array) -> tuple[Array, Array, Array]:
        """Return the square uint8 `image` with more content outside `real_boxes`, and all boxes and categories."""
        rng, is_empty = self._rng, not len(real_boxes)
        if is_empty and rng.random() < 0.5:
            image = water.recolour_water(image, rng)
        image = image.astype(np.float32)
        opacity, objects = np.zeros(image.shape[:2]), list(zip(real_boxes, real_categories.tolist(), strict=True))
        if is_empty:
            water.add_waves(image, rng)
            opacity, objects = self._add_scenery(image)
        occupied = [box for box, _ in objects if not is_empty or boxes.compute_lengths(box) < len(image)]
        for _ in range(rng.integers(5)):
            if added := self._add_sprite(image, np.reshape(occupied, (-1, 4)), opacity):
                objects.append(added)
                occupied.append(added[0])
        water.add_glints(image, rng)
        all_boxes, categories = np.reshape([x for x, _ in objects], (-1, 4)), np.array([x for _, x in objects], int)
        return cv2.convertScaleAbs(np.maximum(image, 0)), all_boxes, categories

    def _add_scenery(self, image: Array) -> tuple[Array, list[tuple[Array, int]]]:
        """Randomly draw a boat or a shore on `image`. Return its opacity, and the box and category of a boat."""
        rng, side = self._rng, len(image)
        if not self._boats or (draw := rng.random()) > _BOAT_PROBABILITY + _SHORE_PROBABILITY:
            return np.zeros((side, side)), []
        is_boat = draw < _BOAT_PROBABILITY
        scenery = sample_item(rng, self._boats if is_boat else self._shores)
        length = sample_log_uniform(rng, *(_BOAT_LENGTHS if is_boat else _SHORE_LENGTHS))
        linear = sample_rotation(rng, 0.85) * length / boxes.compute_lengths(scenery.box)
        centre = boxes.compute_centres(scenery.box)
        offset = rng.uniform(0.2, 0.8, 2) * side - linear @ (rng.choice(scenery.details) if length > side else centre)
        opacity = draw_scenery(image, scenery, np.column_stack([linear, offset]), rng)
        box = create_ellipse_boxes(linear @ centre + offset, boxes.compute_sizes(scenery.box), linear)
        return opacity, [(box, int(Category.BOAT))] if is_boat else []

    def _add_sprite(self, image: Array, occupied: Array, opacity: Array) -> tuple[Array, int] | None:
        """Draw a sprite on `image` unless it intersects the `occupied` boxes, and return its box and category.

        A person on scenery, whose `opacity` covers the image, is background.
        """
        rng = self._rng
        kind = str(rng.choice(list(self._weights), p=list(self._weights.values())))
        if not (sprites := self._sprites[kind]):
            return None
        (sprite, category), rotation = sample_item(rng, sprites), sample_rotation(rng, 0.5)
        length = sample_log_uniform(rng, *(_SUNLIT_LENGTHS if kind == "sunlit" else LENGTH_RANGES[Category(category)]))
        scale = min(length / sprite.size.max(), MAX_SCALE)
        centre = rng.uniform(0.06, 0.94, 2) * len(image)
        box = create_ellipse_boxes(centre, sprite.size, scale * rotation)
        left, top, right, bottom = box.clip(0).astype(int).tolist()
        coverage = opacity[top : bottom + 1, left : right + 1].mean()
        is_ambiguous = _MAX_WATER_OPACITY < coverage < _MIN_DECK_OPACITY
        if is_ambiguous or boxes.compute_intersections(box[None], occupied).any():
            return None
        colours = np.eye(4)
        colours[:3, :3] = sample_colour_matrix(rng, 0.15 if rng.random() < 0.8 else math.pi, 1.2)
        colours[:3] *= sample_log_uniform(rng, 0.65, 1.15)
        colours *= min(rng.uniform(0.55, 2), 1)  # haze
        sprite = sprite._replace(pixels=cv2.transform(sprite.pixels, colours))
        is_visible = composite_sprite(image, sprite, centre, scale, rotation)
        if category == Category.OTHER or coverage >= _MIN_DECK_OPACITY:
            return box, Category.OTHER
        return box, category if is_visible else Category.IGNORED


def create_ellipse_boxes(centres: Array, sizes: Array, linear: Array) -> Array:
    """Return the boxes at `centres` that enclose ellipses of `sizes` after the `linear` map [2, 2]."""
    radii = np.sqrt(sizes**2 @ linear.T**2) / 2
    return np.hstack([centres - radii, centres + radii])
